"""Cancel a replay, or accept or refuse its version. Either ends its key."""

from audit.columns import save_columns
from audit.recording import open_stream, record
from audit.refusals import Forbidden, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.jobs.services.jobs import end_job, lock_job, start_job
from checkpoints.models import Job, JobItem, Replay
from checkpoints.replays.queries.replays import progress_of
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person
from tenants.services.keys import end_key


@service
def cancel_replay(replay: Replay, *, actor: Caller) -> Replay:
    """The verdicts so far stay. For a replay that is done, this only ends the key."""
    require(actor, Right.REPLAY, replay.tenant_id)
    assert isinstance(actor, Person)
    replay = _lock(replay)
    if replay.key.revoked_at:
        detail = "This replay has been cancelled or signed off already."
        raise Refusal("replay_closed", detail, subject=replay.id)
    if replay.job.is_active:
        end_job(replay.job, Job.Status.CANCELLED, actor=actor)
    end_key(replay.key, actor=actor, reason="Its replay was cancelled.")
    _log(replay, Event.REPLAY_CANCELLED, actor)
    return replay


def require_may_sign_off(replay: Replay, actor: Caller) -> None:
    require(actor, Right.REPLAY, replay.tenant_id)
    progress = progress_of(replay, actor)
    if replay.sign_off_id:
        detail = "This replay has been signed off already. Start another to decide again."
        raise Refusal("replay_closed", detail, subject=replay.id)
    if progress.status != Replay.Status.DONE:
        detail = f"This replay is {progress.status}. It can be signed off once it is done."
        raise Refusal("replay_not_done", detail, subject=replay.id)
    if progress.cases != replay.cases.count():
        detail = "A sign-off covers every case, so it takes someone who may see them all."
        raise Forbidden("forbidden", detail)
    if not progress.cases:
        raise Refusal("replay_empty", "This replay has no case left.", subject=replay.id)


@service
def sign_off(replay: Replay, *, actor: Caller, accepted: bool, reason: str) -> Replay:
    replay = _lock(replay)
    require_may_sign_off(replay, actor)
    assert isinstance(actor, Person)
    sources = set(replay.cases.values_list("source", flat=True))
    job = Job(tenant=replay.tenant, kind=Job.Kind.SIGN_OFF, asked_by=actor, steps=len(sources))
    job.own_stream = open_stream(replay.tenant.log_id, "job", id=job.id)
    job.reason = text.prose("reason", reason, required=True)
    items = [JobItem(job=job, run_id=each, outcome=JobItem.Outcome.REPLAYED) for each in sources]
    start_job(job, awaits_approval=False, items=items)
    end_job(job, Job.Status.DONE, actor=actor)
    end_key(replay.key, actor=actor, reason="Its replay was signed off.")
    replay.sign_off = job
    row = save_columns(replay, sign_off_id=job.id, accepted=accepted)
    _log(replay, Event.VERSION_ACCEPTED if accepted else Event.VERSION_REFUSED, actor, row=row)
    return replay


def _lock(replay: Replay) -> Replay:
    """The job's lock also keeps out a second cancellation or sign-off."""
    lock_job(replay.job)
    return Replay.objects.select_related("tenant", "agent", "key", "job").get(id=replay.id)


def _log(replay: Replay, event: Event, actor: Person, **content: object) -> None:
    content = {"agent": replay.agent.name, **content}
    record(replay.tenant.stream, event, actor=actor, subject=replay.id, content=content)
