"""Replays and their cases, as far as the reader may see the runs that they came from."""

from collections import Counter
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, QuerySet

from audit.refusals import find_one
from checkpoints.content.diffs.actions import Reading
from checkpoints.models import Job, Replay, ReplayCase
from checkpoints.models.replay import ReplayCaseQuerySet
from tenants.access import Caller


@dataclass(frozen=True)
class Progress:
    status: Replay.Status
    # Cases by verdict, and by each reading that they have.
    counts: dict[str, int]
    readings: dict[str, int]
    cases: int
    pending: int


def replays_for(actor: Caller) -> QuerySet[Replay]:
    jobs = [f"{job}__{part}" for job in ("job", "sign_off") for part in ("asked_by", "own_stream")]
    return Replay.objects.visible_to(actor).select_related("tenant__stream", "agent", "key", *jobs)


def find_replay(actor: Caller, replay_id: UUID) -> Replay:
    return find_one(replays_for(actor).filter(id=replay_id), "replay")


def cases_of(replay: Replay, actor: Caller) -> ReplayCaseQuerySet:
    cases = replay.cases.visible_to(actor)
    cases = cases.select_related("source__stream", "fork__stream", "fork__origin__stream", "start")
    return cases.defer("start__encrypted_state")


def find_case(actor: Caller, replay: Replay, case_id: UUID) -> ReplayCase:
    return find_one(cases_of(replay, actor).filter(id=case_id), "case")


def progress_of(replay: Replay, actor: Caller) -> Progress:
    verdicts: Counter[str] = Counter()
    readings: Counter[str] = Counter()
    groups = replay.cases.visible_to(actor).values_list("verdict", "reading_names")
    for verdict, names, count in groups.annotate(Count("id")):
        verdicts[verdict] += count
        readings.update(dict.fromkeys(names.split(), count))
    return Progress(
        _status(replay, has_pending=bool(verdicts[""])),
        {verdict: verdicts[verdict] for verdict in ReplayCase.Verdict.values},
        {reading.value: readings[reading] for reading in Reading},
        verdicts.total(),
        verdicts[""],
    )


def _status(replay: Replay, *, has_pending: bool) -> Replay.Status:
    """The job was read before the cases were counted, so `done` never misses a late case."""
    job, key = replay.job, replay.key
    if job.status == Job.Status.FAILED:
        return Replay.Status.FAILED
    if job.status == Job.Status.DONE and not has_pending:
        return Replay.Status.DONE
    if key.revoked_at:
        return Replay.Status.CANCELLED
    if key.has_expired:
        return Replay.Status.EXPIRED
    return Replay.Status.PREPARING if job.is_active else Replay.Status.RUNNING
