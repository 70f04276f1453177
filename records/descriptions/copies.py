"""What is kept elsewhere of runs, and goes with them. Counts only, so admins may read them."""

from collections.abc import Iterator

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from checkpoints.content.display.descriptions import Point
from checkpoints.content.display.phrases import count
from checkpoints.models import ActionMark, JobItem, QualityMark, ReplayCase, Run, SampledRun
from records.descriptions.words import agreeing
from records.models.pack import Pack, PackQuerySet


def stored(packs: PackQuerySet, seen: Q) -> PackQuerySet:
    """Those that can be downloaded. One with a run that is not `seen` would give that run away."""
    hidden = JobItem.objects.filter(job=OuterRef("job")).exclude(seen)
    return packs.filter(~Exists(hidden), removed="", expires_at__gt=timezone.now())


def copy_points(runs: QuerySet[Run], seen: Q) -> Iterator[Point]:
    """`seen` is a condition on `run__` for the runs that the reader may learn of."""
    packs = stored(Pack.objects.covering(runs), seen)
    if number := packs.count():
        others = JobItem.objects.filter(job__in=packs.values("job")).exclude(run__in=runs)
        text = f"{count(number, 'stored evidence pack')} would be destroyed."
        if shared := _runs_in(others):
            text += (
                f" {agreeing(number, 'It also holds', 'They also hold')} "
                f"{count(shared, 'other run')}, which can be exported again."
            )
        yield Point("packs", number, text, is_warning=bool(shared))
    if number := ReplayCase.objects.filter(source__in=runs).count():
        text = f"{count(number, 'replayed decision')} would drop out of the reports of replays."
        yield Point("replay_cases", number, text)
    if number := _runs_in(SampledRun.objects.filter(run__in=runs)):
        text = f"{count(number, 'run')} drawn for a quality sample could no longer be checked."
        yield Point("sampled_runs", number, text)
    marks = QualityMark.objects.filter(sampled__run__in=runs).count()
    if number := marks + ActionMark.objects.filter(draw__run__in=runs).count():
        yield Point("quality_marks", number, f"{count(number, 'quality mark')} would be destroyed.")


def _runs_in(rows: QuerySet[JobItem] | QuerySet[SampledRun]) -> int:
    return int(rows.aggregate(runs=Count("run", distinct=True))["runs"])
