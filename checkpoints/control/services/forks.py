from django.db.models import Max

from audit.recording import record
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.control.services.resume import awaits_resume_review
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Run
from checkpoints.models.run import DEFAULT_RUN
from checkpoints.runs.services import guards
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.saving import append_checkpoint_copy, index_tags
from checkpoints.runs.services.starting import start_run
from tenants import text
from tenants.access import Caller, Right
from tenants.models import AgentKey


@service
def fork_run(checkpoint: Checkpoint, *, actor: Caller, run: str) -> Run:
    """Start the run named `run` from a copy of the checkpoint. A fork releases no actions."""
    source = lock_run_for(checkpoint.run, actor, Right.FORK)
    checkpoint = source.checkpoints.get(id=checkpoint.id)
    guards.require_root_graph(checkpoint)
    if text.reference("run", run) == DEFAULT_RUN:
        raise Invalid.field("run", f"A fork cannot be called {DEFAULT_RUN}.")
    if isinstance(actor, AgentKey):
        guards.refuse_if_stopped(source)
        if awaits_resume_review(source):
            detail = "This run waits for a resume review. Fork it once that is decided."
            raise Refusal("review_pending", detail, stream=source.stream)
        guards.refuse_if_superseded(checkpoint)

    of_that_name = Run.objects.filter(agent=source.agent, user_id=source.user_id, name=run)
    if of_that_name.visible_to(actor).exists():
        raise _name_is_taken(source)
    # Any other run of this name is restricted, and a refusal would reveal that it exists.
    last = of_that_name.aggregate(last=Max("namesake"))["last"]
    fork = start_run(
        source.agent,
        source.user_id,
        run,
        actor=actor,
        forked_from=checkpoint,
        origin_id=source.origin_id or source.id,
        expects_finish=source.expects_finish,
        woken=True,
        namesake=0 if last is None else last + 1,
    )
    if fork is None:
        raise _name_is_taken(source)
    fork.change(**index_tags(fork, source.filings(), 1))
    label = f"Forked from checkpoint {checkpoint.seq}"
    append_checkpoint_copy(fork, checkpoint, actor=actor, kind=Checkpoint.Kind.FORKED, label=label)
    content = {"seq": checkpoint.seq}
    record(source.stream, Event.RUN_FORKED, actor=actor, subject=fork.id, content=content)
    return fork


def _name_is_taken(source: Run) -> Refusal:
    detail = "This user has a run of that name already. Choose another."
    return Refusal("run_exists", detail, stream=source.stream)
