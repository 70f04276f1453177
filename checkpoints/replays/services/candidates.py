"""What a candidate may do with its replay, beyond resuming, claiming and finishing."""

import json

from audit.columns import save_columns
from audit.recording import record
from audit.refusals import Forbidden, Invalid, Refusal
from audit.transactions import service
from checkpoints.content.parsing.values import load
from checkpoints.events import Event
from checkpoints.gate.queries.replay_cases import case_of
from checkpoints.models import Replay, ReplayCase
from checkpoints.replays.queries.cases import Recorded, recorded_lookup
from checkpoints.runs.services import guards, json_limits
from checkpoints.runs.services.locks import lock_run
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import AgentKey

MOST_LIVE_CALLS = 200


@service
def name_version(replay: Replay, *, actor: Caller, version: str) -> Replay:
    """One replay is one version, or a sign-off would cover verdicts that another one earned."""
    _require_candidate(actor)
    version = text.reference("version", version)
    locked = Replay.objects.select_for_update(no_key=True).get(id=replay.id)
    if not locked.version:
        content = {"row": save_columns(locked, version=version)}
        stream = replay.tenant.stream
        record(stream, Event.VERSION_NAMED, actor=actor, subject=replay.id, content=content)
    elif locked.version != version:
        detail = "This replay tests another version. Start a new replay for this one."
        raise Refusal("version_differs", detail, subject=replay.id, version=locked.version)
    replay.version = version
    return replay


def look_up(
    case: ReplayCase, *, actor: Caller, name: str, arguments: bytes, occurrence: int = 1
) -> Recorded | None:
    """It is no `@service`, since reading the transcript needs neither a lock nor a transaction."""
    _require_open(case, actor)
    name, asked = text.reference("name", name), json_limits.document("arguments", arguments)
    if found := recorded_lookup(case, name, load(asked), occurrence):
        _log_lookup(case, name, actor=actor)
    return found


@service
def _log_lookup(case: ReplayCase, name: str, *, actor: Caller) -> None:
    """In the source's log, since that is whose content was read."""
    content = {"name": name}
    record(case.source.stream, Event.LOOKUP_READ, actor=actor, subject=case.id, content=content)


@service
def note_live_call(
    case: ReplayCase, *, actor: Caller, name: str, lease: str | None = None
) -> ReplayCase:
    """Record that a tool or a step runs for real, since the candidate's user allowed it."""
    _require_open(case, actor)
    name, fork = text.reference("name", name), lock_run(case.run)
    guards.require_current_lease(fork, lease)
    case = case_of(fork)
    if name not in (names := case.live_calls):
        if len(names) >= MOST_LIVE_CALLS:
            raise Invalid.field("name", f"A case takes up to {MOST_LIVE_CALLS} names.")
        case.live_call_list = json.dumps([*names, name]).encode()
        case.save(update_fields=["encrypted_live_call_list"])
        content = {"name": name}
        record(fork.stream, Event.CASE_LIVE_CALL, actor=actor, subject=case.id, content=content)
    return case


def _require_candidate(actor: Caller) -> None:
    if not isinstance(actor, AgentKey):
        raise Forbidden("forbidden", "Only the replay’s own key can do this.")


def _require_open(case: ReplayCase, actor: Caller) -> None:
    _require_candidate(actor)
    require(actor, Right.RESUME, case.source.tenant_id)
    if case.verdict:
        raise Refusal("run_finished", "This case has its verdict already.", stream=case.stream)
