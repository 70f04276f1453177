from audit.actors import Actor
from audit.recording import record
from audit.refusals import Refusal
from audit.transactions import service
from checkpoints.content.masking.secret_search import find_secrets
from checkpoints.events import Event
from checkpoints.gate.services.reviews import void_open_reviews
from checkpoints.models import Run
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.secrets import remember_secrets
from checkpoints.runs.services.webhook_events import announce_run
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Topic


@service
def stop_run(run: Run, *, actor: Caller, reason: str) -> Run:
    run = lock_run_for(run, actor, Right.STOP)
    reason = text.prose("reason", reason, required=True)
    require_stoppable(run)
    stop_locked_run(run, actor=actor, reason=reason)
    return run


def require_stoppable(run: Run) -> None:
    if run.status == Run.Status.FINISHED:
        detail = "This run has finished, so there is nothing to stop. It can be rolled back."
        raise Refusal("run_finished", detail, stream=run.stream)


def stop_locked_run(run: Run, *, actor: Actor, reason: str, for_rollback: bool = False) -> None:
    """Lock the agent out of a locked run until a person approves a resume."""
    content = {"seq": run.head_seq, "reason": reason, "for_rollback": for_rollback}
    record(run.stream, Event.RUN_STOPPED, actor=actor, subject=run.id, content=content)
    remember_secrets(run, find_secrets(reason))
    announce_run(run, Topic.RUN_STOPPED)
    void_open_reviews(run, actor=actor, why="the run was stopped")
    run.stop()
