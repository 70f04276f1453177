"""Quality checks: draw runs at random, and mark each pass or fail."""

import secrets
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from audit.columns import columns
from audit.recording import record
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.quality_checks import next_position, save_mark
from checkpoints.models import QualityMark, Run, Sample, SampledRun
from checkpoints.oversight.random_draw import draw
from checkpoints.runs.services import json_limits
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.search.queries.selections import Selection, nothing_selected
from tenants.access import Caller, Right, require
from tenants.models import Agent, Person, Tenant

LARGEST_SAMPLE = 500
LARGEST_POPULATION = 100_000
# Restricted runs stay out, since all who read the tenant's runs see a sample and its entry.
_MAY_BE_DRAWN = Q(restricted=False, forked_from=None) & ~Q(status=Run.Status.ERASED)


@service
def draw_sample(
    tenant: Tenant,
    *,
    actor: Person,
    first_day: date,
    last_day: date,
    size: int,
    agent: Agent | None = None,
) -> Sample:
    """Draw from the runs that started on these days."""
    require(actor, Right.CHECK_QUALITY, tenant.id)
    start, end = (
        timezone.make_aware(datetime.combine(day, time()))
        for day in (first_day, last_day + timedelta(days=1))
    )
    runs = tenant.runs.filter(_MAY_BE_DRAWN, created_at__gte=start, created_at__lt=end)
    ids = (runs.filter(agent=agent) if agent else runs).values_list("id", flat=True)
    population = list(ids[: LARGEST_POPULATION + 1])
    if len(population) > LARGEST_POPULATION:
        limit = f"A sample is drawn from up to {LARGEST_POPULATION:,} runs."
        raise Invalid.field("since", f"{limit} Choose fewer days, or one agent.")
    _check_size(size)
    if not population:
        raise Refusal("nothing_selected", "No run started on these days. Choose other days.")
    sample = Sample(tenant=tenant, first_day=first_day, last_day=last_day, agent=agent)
    return _draw(sample, population, size, actor)


@service
def sample_selection(selection: Selection, *, actor: Caller, size: int) -> Sample:
    require(actor, Right.CHECK_QUALITY, selection.tenant.id)
    assert isinstance(actor, Person)
    _check_size(size)
    started = dict(selection.runs(actor).filter(_MAY_BE_DRAWN).values_list("id", "created_at"))
    if not started:
        raise nothing_selected()
    sample = Sample(
        tenant=selection.tenant,
        source=selection.scope.kind,
        first_day=timezone.localdate(min(started.values())),
        last_day=timezone.localdate(max(started.values())),
    )
    return _draw(sample, started, size, actor)


def _check_size(size: int) -> None:
    if not 1 <= size <= LARGEST_SAMPLE:
        raise Invalid.field("size", f"A sample takes from 1 to {LARGEST_SAMPLE} runs.")


def _draw(sample: Sample, run_ids: Iterable[UUID], size: int, actor: Person) -> Sample:
    """Waypost picks the seed and keeps every draw, so that nobody can shop for an easy sample."""
    population = sorted(map(str, run_ids))
    sample.drawn_by, sample.time_zone = actor, timezone.get_current_timezone_name()
    sample.seed = secrets.token_hex(16)
    sample.population = "".join(f"{run_id}\n" for run_id in population)
    sample.save(force_insert=True)
    drawn = draw(sample.seed, population, size)
    SampledRun.objects.bulk_create(
        SampledRun(sample=sample, position=position, run_id=run_id)
        for position, run_id in enumerate(drawn, 1)
    )
    content = {
        "seed": sample.seed,
        "size": len(drawn),
        "population": len(population),
        "population_sha256": json_limits.sha256(sample.population.encode()),
        "row": columns(
            sample, "first_day", "last_day", "time_zone", "agent_id", "source", "created_at"
        ),
    }
    record(
        sample.tenant.stream, Event.SAMPLE_DRAWN, actor=actor, subject=sample.id, content=content
    )
    return sample


@service
def mark_run(
    sampled: SampledRun, *, actor: Person, passed: bool, reason: str, marks_seen: int | None = None
) -> QualityMark:
    lock_run_for(sampled.run, actor, Right.CHECK_QUALITY)
    position = next_position(QualityMark.objects.filter(sampled=sampled), marks_seen)
    mark = QualityMark(sampled=sampled, position=position, person=actor, passed=passed)
    save_mark(mark, Event.QUALITY_MARKED, reason, sample=sampled.sample_id)
    return mark
