"""Quality samples as a person may see them: a run restricted since the draw drops out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from audit.refusals import find_one
from checkpoints.models import QualityMark, Run, Sample, SampledRun
from checkpoints.models.run import permitted_runs, visible_runs
from tenants.access import Right, tenant_ids_with
from tenants.models import Person


@dataclass(frozen=True)
class Score:
    passed: int
    failed: int
    unmarked: int

    @property
    def size(self) -> int:
        return self.passed + self.failed + self.unmarked


def samples_for(person: Person) -> QuerySet[Sample]:
    samples = Sample.objects.filter(tenant__in=tenant_ids_with(person, Right.READ))
    return samples.select_related("drawn_by", "agent").defer("population").order_by("-created_at")


def find_sample(person: Person, sample_id: UUID) -> Sample:
    return find_one(samples_for(person).filter(id=sample_id), "sample")


def drawn_runs(person: Person, sample: Sample) -> QuerySet[SampledRun]:
    drawn = sample.drawn.filter(visible_runs(person, "run__")).order_by("position")
    return drawn.select_related("run__agent", "run__stream").prefetch_related("marks__person")


def drawn_ids(person: Person, sample: Sample) -> list[str]:
    """The drawn runs' ids, including runs erased since, so that the draw can be repeated."""
    drawn = sample.drawn.filter(permitted_runs(person, "run__")).order_by("position")
    return [str(run_id) for run_id in drawn.values_list("run", flat=True)]


def population_of(person: Person, sample: Sample) -> list[str]:
    restricted = Run.objects.filter(tenant=sample.tenant_id, restricted=True)
    hidden = set(map(str, restricted.exclude(permitted_runs(person)).values_list("id", flat=True)))
    return [run_id for run_id in sample.population.split() if run_id not in hidden]


def scores(person: Person, samples: Sequence[Sample]) -> list[Score]:
    last_mark = QualityMark.objects.filter(sampled=OuterRef("pk")).order_by("-position")
    drawn = SampledRun.objects.filter(visible_runs(person, "run__"), sample__in=samples)
    marks: dict[UUID, Counter[bool | None]] = defaultdict(Counter)
    for sample_id, passed in drawn.values_list("sample", Subquery(last_mark.values("passed")[:1])):
        marks[sample_id][passed] += 1
    return [Score(*(marks[each.id][mark] for mark in (True, False, None))) for each in samples]
