"""A replay's job: make the cases of one source run after another, each with its fork."""

from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from audit.columns import columns
from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased
from audit.transactions import service
from checkpoints.control.services.bulk import RUNS_PER_TASK, go_on_or_end, tick_off
from checkpoints.events import Event
from checkpoints.jobs.services.jobs import lock_job
from checkpoints.models import Checkpoint, Job, JobItem, Replay, ReplayCase, Run
from checkpoints.replays.queries.planning import PlannedCase, plan_cases, unreadable_case
from checkpoints.runs.services.locks import lock_run_even_if_erased
from checkpoints.runs.services.saving import append_checkpoint, append_checkpoint_copy, index_tags
from checkpoints.runs.services.starting import start_run

Outcome = JobItem.Outcome
_PLANNED = (
    *("replay_id", "source_id", "start_id", "fork_id", "kind", "is_cut", "turn", "last_seq"),
    *("action_ids", "created_at", "verdict", "judged_at"),
)


def do_replay_job(job: Job) -> None:
    replay = job.replay
    pending = job.items.filter(outcome=Outcome.PENDING).select_related("run__stream")
    for item in pending.order_by("id")[:RUNS_PER_TASK]:
        selected, planned = [*map(UUID, item.acknowledged)], []
        # Reading a long run takes time, so it is done before the run is locked.
        with suppress(Erased):
            planned = plan_cases(
                item.run, selected, step=replay.step, every_turn=replay.takes_every_turn
            )
        try:
            _make_cases(replay, item, planned)
        except Damaged:
            _make_cases(replay, item, [unreadable_case(item.run, selected)])
    go_on_or_end(job)


@service
def _make_cases(replay: Replay, item: JobItem, planned: list[PlannedCase]) -> None:
    """One transaction makes a run's cases and ticks it off, so that no crash makes them twice."""
    source = lock_run_even_if_erased(item.run)
    job = lock_job(replay.job)
    item = job.items.get(id=item.id)
    if not job.is_active or item.outcome != Outcome.PENDING:
        return
    if source.status == Run.Status.ERASED:
        tick_off(item, Outcome.GONE)
    elif job.is_locked_out_of(source):
        tick_off(item, Outcome.RESTRICTED)
    else:
        content = {"what": "the run", "did": "let a replay’s key read the run without masking"}
        content["reason"] = job.reason
        event = Event.CONTENT_REVEALED
        record(source.stream, event, actor=job.asked_by, subject=source.id, content=content)
        for each in planned:
            _make_case(replay, source, each)
        tick_off(item, Outcome.REPLAYED)


def _make_case(replay: Replay, source: Run, planned: PlannedCase) -> None:
    start, actor = planned.start, replay.job.asked_by
    case = ReplayCase(
        replay=replay,
        source=source,
        start=start.checkpoint,
        kind=start.kind,
        is_cut=bool(start.cut_state),
        turn=start.turn,
        last_seq=planned.last_seq,
        action_ids=[str(each) for each in planned.action_ids],
    )
    if start.checkpoint:
        # The locked copy says whether the run is restricted now, and the fork must be so too.
        start.checkpoint.run = source
        case.fork = _fork(case, start.checkpoint, start.cut_state)
    else:
        case.verdict, case.judged_at = ReplayCase.Verdict.NOT_RUN, timezone.now()
        case.why_not_run = start.why_not
    case.save(force_insert=True)
    content = {"why_not_run": start.why_not, "row": columns(case, *_PLANNED)}
    record(case.stream, Event.CASE_MADE, actor=actor, subject=case.id, content=content)


def _fork(case: ReplayCase, start: Checkpoint, cut_state: bytes) -> Run:
    source, actor = case.source, case.replay.job.asked_by
    fork = start_run(
        source.agent,
        source.user_id,
        f"replay-{case.id}",
        actor=actor,
        forked_from=start,
        origin=source,
        replay=case.replay,
        woken=True,
        # A fork that nobody has resumed must not be finished, and so count as dropped.
        resume_required=True,
    )
    assert fork, "The name is new."
    fork.change(**index_tags(fork, source.filings(), 1))
    kind, label = Checkpoint.Kind.FORKED, f"Forked from checkpoint {start.seq}"
    if cut_state:
        label += ", cut after the user’s message"
        append_checkpoint(fork, cut_state, actor=actor, kind=kind, label=label)
    else:
        append_checkpoint_copy(fork, start, actor=actor, kind=kind, label=label)
    return fork
