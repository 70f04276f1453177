"""Refuse what a run's status or its lease does not allow."""

from audit.refusals import Invalid, Refusal
from checkpoints.models import Checkpoint, Run
from checkpoints.models.run import DEFAULT_RUN


def refuse_if_damaged(run: Run) -> None:
    """What a person would approve, or is said to have approved, may be forged in such a run."""
    if run.damaged_at:
        detail = (
            "Verification found that this run differs from its log, so no approval in it can be "
            "given or used. Ask an operator to put it right and verify again, or use a new run."
        )
        raise Refusal("run_damaged", detail, stream=run.stream)


def refuse_if_stopped(run: Run) -> None:
    if run.status == Run.Status.STOPPED:
        detail = "A person stopped this run. It goes on once a reviewer approves a resume."
        # A run that a recovery lost may start as stopped. It must stay, for a person to resume.
        raise Refusal("run_stopped", detail, stream=run.stream, keep_changes=run.just_started)


def require_running(run: Run) -> None:
    refuse_if_stopped(run)
    if run.has_ended:
        advice = "Retry it" if run.status == Run.Status.FAILED else "Fork it"
        detail = f"This run has {run.status}. {advice}, or use another run name."
        raise Refusal("run_finished", detail, stream=run.stream)


def require_current_lease(run: Run, lease: str | None) -> None:
    """Refuse unless the run is running, the lease (if given) is current and no resume is due."""
    require_running(run)
    if lease is not None and (run.lease is None or lease != str(run.lease)):
        detail = "This lease has ended. Stop working on the run, or resume it to get a new lease."
        raise Refusal("lease_lost", detail, stream=run.stream)
    if run.resume_required:
        detail = "This run was stopped and may have been rolled back. Resume it to get its state."
        raise Refusal("resume_required", detail, stream=run.stream)


def require_named_run(run: Run) -> None:
    if run.name == DEFAULT_RUN:
        detail = "The default run never finishes and takes no actions. Give the run a name."
        raise Refusal("name_required", detail, stream=run.stream)


def require_root_graph(checkpoint: Checkpoint) -> None:
    """A subgraph cannot run without the graph around it."""
    if checkpoint.namespace:
        around = checkpoint.run.checkpoints.filter(namespace="", seq__lt=checkpoint.seq)
        before = around.order_by("-seq").first()
        advice = f", such as checkpoint {before.seq}" if before else ""
        message = f"This step is inside a subgraph. Choose one of the main graph{advice}."
        raise Invalid.field("checkpoint_id", message)


def refuse_if_superseded(checkpoint: Checkpoint) -> None:
    if rollback := checkpoint.superseded_by:
        raise Refusal(
            "rolled_back",
            "A person rolled the run back past this checkpoint. Resume from the head.",
            stream=checkpoint.run.stream,
            head_id=str(checkpoint.run.head_id),
            reason=rollback.reason,
        )
