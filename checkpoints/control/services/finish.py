"""End a run, and bring a failed or quiet one back."""

from audit.recording import record
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.content.masking.secret_search import find_secrets
from checkpoints.events import Event
from checkpoints.gate.services.replay_cases import judge_case
from checkpoints.gate.services.reviews import void_open_reviews
from checkpoints.models import Run
from checkpoints.runs.services import guards
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.secrets import remember_secrets
from tenants import text
from tenants.access import Caller, Right
from tenants.models import AgentKey

AGENT_RETRIES = 3


@service
def finish_run(
    run: Run, *, actor: Caller, outcome: str, error: str = "", lease: str | None = None
) -> Run:
    run = lock_run_for(run, actor, Right.SAVE)
    failed = outcome == Run.Status.FAILED
    if error and not failed:
        raise Invalid.field("error", "Only the outcome “failed” takes an error.")
    error = text.prose("error", error)
    guards.require_current_lease(run, lease)
    guards.require_named_run(run)
    void_open_reviews(run, actor=actor, why="the run ended")
    remember_secrets(run, find_secrets(error))
    run.end(failed=failed, error=error)
    event = Event.RUN_FAILED if failed else Event.RUN_FINISHED
    record(run.stream, event, actor=actor, subject=run.id, content={"error": error})
    if run.replay_id:
        judge_case(run, actor=actor)
    return run


@service
def retry_run(run: Run, *, actor: Caller, reason: str = "") -> Run:
    run = lock_run_for(run, actor, Right.RETRY)
    require_failed(run)
    by_agent = isinstance(actor, AgentKey)
    if by_agent and run.agent_retries >= AGENT_RETRIES:
        detail = f"The agent has retried this run {AGENT_RETRIES} times. Now only a person can."
        raise Refusal("retries_exhausted", detail, stream=run.stream)
    run.retry(by_agent=by_agent)
    content: dict[str, object] = {"seq": run.head_seq}
    if reason := text.prose("reason", reason):
        content["reason"] = reason
    record(run.stream, Event.RUN_RETRIED, actor=actor, subject=run.id, content=content)
    return run


@service
def dismiss_failure(run: Run, *, actor: Caller, reason: str) -> Run:
    """Take a failed run out of the queue. It stays failed, and can still be retried."""
    run = lock_run_for(run, actor, Right.DECIDE)
    content = {"reason": text.prose("reason", reason, required=True)}
    require_failed(run)
    run.change(failure_dismissed=True)
    record(run.stream, Event.FAILURE_DISMISSED, actor=actor, subject=run.id, content=content)
    return run


@service
def wake_run(run: Run, *, actor: Caller) -> Run:
    """Offer a run to the workers. A person does this, since a silent step may just be long."""
    run = lock_run_for(run, actor, Right.DECIDE)
    guards.require_running(run)
    run.wake()
    record(run.stream, Event.RUN_WOKEN, actor=actor, subject=run.id)
    return run


def require_failed(run: Run) -> None:
    guards.refuse_if_stopped(run)
    if run.status != Run.Status.FAILED:
        detail = f"This run is {run.status}, not failed."
        raise Refusal("not_failed", detail, stream=run.stream)
