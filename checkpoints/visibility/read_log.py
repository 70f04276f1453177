"""Log that a person or an agent was shown a list, or a repeated answer."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Action, Checkpoint, Hold, Job, Note, Review, Run
from checkpoints.visibility.request_reads import reads_so_far
from tenants.access import Caller, agent_suspended, tenants_of
from tenants.models import AgentKey

_POLLS_REMEMBERED = 20


def in_words(did: str, what: str) -> dict[str, str]:
    """Content by which a read says what was done, where its event's own sentence would mislead."""
    return {"did": f"{did} {what}"} if did else {}


@service
def log_listing(
    rows: Iterable[Run | Checkpoint | Action | Review | Job | Hold], what: str, *, actor: Caller
) -> None:
    """One entry in the reader's stream, with ids and never the text searched for."""
    ids: dict[UUID, list[UUID]] = {}
    for row in rows:
        tenant_id = row.tenant_id if isinstance(row, Run | Job | Hold) else row.run.tenant_id
        ids.setdefault(tenant_id, []).append(row.id)
    streams = [
        (actor.stream_in(tenant), ids[tenant.id]) for tenant in tenants_of(actor).filter(id__in=ids)
    ]
    if not streams and (own := actor.own_stream()):
        streams = [(own, [])]
    for stream, shown in sorted(streams, key=lambda pair: pair[0].id):
        record(stream, Event.LISTED, actor=actor, content={"what": what, "ids": shown})


def log_csv_download(name: str) -> None:
    """Most files are logged as the page that offers them. Add that a copy was taken away."""
    person, reads = reads_so_far()
    said = [entry.content.get("did") or entry.content.get("what", "") for entry in reads]
    if person and reads and not any("CSV" in words or "download" in words for words in said):
        content = {"what": f"the file “{name}”, as CSV", "ids": []}
        record(reads[-1].stream, Event.LISTED, actor=person, content=content)


def log_poll(rows: Sequence[Run | Review], what: str, *, actor: Caller) -> None:
    """A worker asks every few seconds, so a list is logged only if it shows something new.

    It is not a `@service`, since on SQLite every service waits for the write lock.
    """
    unseen = {str(row.id) for row in rows}
    if unseen and isinstance(actor, AgentKey):
        for entry in actor.agent.stream.entries.order_by("-seq")[:_POLLS_REMEMBERED]:
            if (entry.event, entry.actor_id) == (Event.LISTED, actor.identity.id):
                unseen -= set(entry.content["ids"])
    if unseen:
        log_listing(rows, what, actor=actor)


def log_repeat(
    row: Run | Checkpoint | Action | Review | Job | Note | Hold, *, actor: Caller
) -> None:
    """Log a repeated request. It shows current data, so a suspended agent gets only actions."""
    if isinstance(actor, AgentKey) and actor.is_suspended and not isinstance(row, Action):
        raise agent_suspended(row.stream)
    record(row.stream, Event.REQUEST_REPEATED, actor=actor, subject=row.id)
