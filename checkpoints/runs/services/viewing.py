"""Check the right to read a run, and log the read. Call these before showing anything."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Entry
from audit.recording import record
from audit.refusals import Forbidden
from audit.transactions import service
from checkpoints.content.masking.masker import mask_text
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Run
from checkpoints.models.run import shared_runs
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.runs.services.guards import refuse_if_stopped
from checkpoints.visibility.lookups import checkpoints_for, peers_checkpoints
from checkpoints.visibility.masking import showing
from checkpoints.visibility.read_log import in_words, log_listing
from tenants import text
from tenants.access import Caller, Right, require, require_somewhere
from tenants.models import AgentKey, Tenant

OPENED = "opened the run"


@service
def view_run(run: Run, *, actor: Caller, right: Right = Right.READ, did: str = "") -> None:
    """Log a read of the run's status, which an agent may see even while the run is stopped.

    `did` follows the actor's name on the Log page, such as "opened the form to place a hold".
    """
    require(actor, right, run.tenant_id, stream=run.stream)
    event = Event.RUN_READ if did == OPENED else Event.PART_READ
    record(run.stream, event, actor=actor, subject=run.id, content={"did": did} if did else {})


@service
def view_content(run: Run, *, actor: Caller, right: Right = Right.READ, did: str = "") -> None:
    """Log a read of the run's plan or actions. An agent is refused while the run is stopped."""
    require_readable(run, actor, right)
    view_run(run, actor=actor, right=right, did=did)


@service
def view_log(run: Run, *, actor: Caller, did: str = "read the run’s log") -> None:
    """An erased run's stream takes no more entries, so that read goes in the reader's own."""
    if run.status != Run.Status.ERASED:
        return view_run(run, actor=actor, right=Right.READ_LOG, did=did)
    require(actor, Right.READ_LOG, run.tenant_id)
    # Everyone who reads the log sees this entry, so it must not tell of a restricted run.
    what = "the log" if run.restricted else f"the log of the erased run {run.id}"
    return log_listing([run], what + ", as CSV" * did.endswith("as CSV"), actor=actor)


@service
def view_checkpoint(checkpoint: Checkpoint, *, actor: Caller, did: str = "") -> None:
    require_readable(checkpoint.run, actor)
    content = {"seq": checkpoint.seq, **in_words(did, f"checkpoint {checkpoint.seq}")}
    record(
        checkpoint.stream,
        Event.CHECKPOINT_READ,
        actor=actor,
        subject=checkpoint.id,
        content=content,
    )


@service
def view_comparison(
    base: Checkpoint, checkpoint: Checkpoint, *, actor: Caller, did: str = ""
) -> None:
    runs = {base.run.stream_id: base.run, checkpoint.run.stream_id: checkpoint.run}
    content = {"base": base.id, "base_seq": base.seq, "seq": checkpoint.seq}
    for _, run in sorted(runs.items()):
        require_readable(run, actor)
        said = content | in_words(did or "compared", _pair_in_words(base, checkpoint, run))
        event = Event.CHECKPOINTS_COMPARED
        record(run.stream, event, actor=actor, subject=checkpoint.id, content=said)


def _pair_in_words(base: Checkpoint, checkpoint: Checkpoint, logged_in: Run) -> str:
    if base == checkpoint:
        return f"checkpoint {checkpoint.seq} and an empty state"
    if base.run_id == checkpoint.run_id:
        return f"checkpoints {base.seq} and {checkpoint.seq}"
    own = base if base.run_id == logged_in.id else checkpoint
    return f"checkpoint {own.seq} and a checkpoint of another run"


@service
def reveal(
    run: Run, what: str, *, actor: Caller, subject: UUID, reason: str, did: str = ""
) -> Entry:
    """Let a person see `what`, such as "checkpoint 3", without masking."""
    require(actor, Right.REVEAL, run.tenant_id, stream=run.stream)
    content = {"what": what, "reason": text.prose("reason", reason, required=True)}
    content |= in_words(did, f"{what} without masking")
    return record(run.stream, Event.CONTENT_REVEALED, actor=actor, subject=subject, content=content)


@service
def reveal_found(
    tenant: Tenant, runs: Iterable[Run], what: str, *, actor: Caller, reason: str
) -> None:
    """Log that masked values were looked for. That none was found tells something too."""
    require(actor, Right.REVEAL, tenant.id)
    # A reason may name a customer, and no erasure reaches the reader's own stream.
    content = {"what": what, "reason": "It is logged with each run that was found."}
    content["did"] = f"asked for {what} without masking"
    record(actor.stream_in(tenant), Event.CONTENT_REVEALED, actor=actor, content=content)
    for run in sorted(runs, key=lambda run: run.stream_id):
        reveal(run, what, actor=actor, subject=run.id, reason=reason)


def readable_checkpoints(
    actor: Caller,
    user_id: str | None,
    run: str | None,
    run_id: UUID | None,
    label: str | None,
    agent: str | None = None,
) -> QuerySet[Checkpoint]:
    """None means "any". An agent gets none of a stopped run's, and is told so if it names one."""
    require_somewhere(actor, Right.READ)
    runs: QuerySet[Run] = Run.objects.visible_to(actor, with_replays=bool(run_id))
    checkpoints = checkpoints_for(actor, with_replays=bool(run_id))
    # Only on request: a worker that looks for its own last step must never get a peer's.
    if isinstance(actor, AgentKey) and agent not in (None, actor.agent.name):
        runs, checkpoints = Run.objects.filter(shared_runs(actor)), peers_checkpoints(actor)
    runs = filter_runs(runs, actor, run=run, user_id=user_id, agent=agent)
    if run_id:
        runs = runs.filter(id=run_id)
    if isinstance(actor, AgentKey):
        if (run_id or (user_id and run)) and (asked_for := runs.first()):
            refuse_if_stopped(asked_for)
        runs = runs.exclude(status=Run.Status.STOPPED)
    checkpoints = checkpoints.filter(run__in=runs)
    if label is None:
        return checkpoints
    # Old labels may hold unmasked secrets, which a person could guess by filtering on them.
    shown = mask_text(label.strip())
    if isinstance(actor, AgentKey):
        return checkpoints.filter(label__in=[shown, label.strip()])
    labelled = checkpoints.filter(label=shown)
    return labelled.filter(run__in=showing(runs.filter(id__in=labelled.values("run")), shown))


def require_readable(run: Run, actor: Caller, right: Right = Right.READ) -> None:
    require(actor, right, run.tenant_id, stream=run.stream)
    if isinstance(actor, AgentKey):
        refuse_if_stopped(run)


@service
def view_own_key(*, actor: Caller) -> AgentKey:
    """This needs no tool and works while suspended, since it is how an agent learns of both."""
    if not isinstance(actor, AgentKey):
        raise Forbidden("forbidden", "Only an agent can read what its key stands for.")
    log_listing([], "its own tools", actor=actor)
    return actor
