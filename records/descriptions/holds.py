"""What a hold keeps, and what retention will destroy once it is released."""

from collections.abc import Iterator, Sequence

from django.db.models import QuerySet

from checkpoints.content.display.descriptions import Description, Point
from checkpoints.content.display.phrases import count
from checkpoints.models import Hold, Job, JobItem, Run, Tombstone
from checkpoints.models.run import permitted_runs
from checkpoints.policy.queries import open_changes
from checkpoints.search.queries.references import noun_of
from checkpoints.visibility.lookups import runs_for
from records.descriptions.copies import copy_points
from records.descriptions.references import (
    family_points,
    mix_up_points,
    named_by,
    naming,
    spelling_points,
)
from records.descriptions.retention import when_removed
from records.descriptions.words import Quoter, agreeing, runs_or_none
from records.queries import related_data
from records.queries.holds import (
    covered_by,
    holds_being_released,
    holds_on,
    root_of,
    shown_as_covered,
    with_families,
)
from records.queries.retention import Periods, current_retention, due_roots
from tenants.access import Caller
from tenants.models import Tenant


def describe_hold(
    hold: Hold,
    actor: Caller,
    *,
    typed: str = "",
    among: QuerySet[Run] | None = None,
    is_picked: bool = False,
) -> Description:
    """The hold need not be saved. With `among`, only those runs are found by its reference.

    A reference that `is_picked` from a run was not typed, so it needs no hints.
    """
    visible = runs_for(actor).filter(tenant=hold.tenant_id)
    if among is None:
        runs = shown_as_covered(hold, visible, actor)
    else:
        runs = covered_by(hold, visible, found_in=among)
    scope, reference = hold.scope, str(hold.run_id or hold.reference)
    quote, number = Quoter(runs), runs.count()
    whom = hold.what if hold.reference_is_lost else naming(scope, reference, runs, quote)
    tense = "would be" if hold._state.adding else "are" if number > 1 else "is"
    points = [Point("runs", number, f"For {whom}, {runs_or_none(number)} {tense} on hold.")]
    if hold.reference and not is_picked:
        points += spelling_points(scope, typed or reference, reference, runs, quote)
        points += mix_up_points(visible, scope, reference, runs, verb="hold")
    if not hold.reference_is_lost:
        points += family_points(runs, named_by(scope, reference, runs), quote, done="held")
    if not hold.run_id:
        noun = noun_of(scope)
        text = f"It also keeps every later run of this {noun}, and any restricted one."
        if not number:
            text = f"It keeps only later or restricted runs of this {noun}, or any that masks it."
            text += " Check the reference."
        points.append(Point("later_runs", 0, text, is_warning=not number))
    # A busy customer gains runs all the time, and the hold covers those anyway.
    return Description.of(
        points, facts=[whom, bool(number), *(p.text for p in points if p.is_warning)]
    )


def describe_holds(selected: QuerySet[Run], actor: Caller) -> Description:
    """For a hold on each of the runs."""
    runs = with_families(runs_for(actor), selected.order_by())
    number = runs.count()
    points = [Point("runs", number, f"{runs_or_none(number).capitalize()} would be on hold.")]
    points += family_points(runs, selected.order_by(), Quoter(runs), done="held")
    text = "Later forks are held too. Other runs of the same customers, cases and users are not."
    facts = selected.values_list("id", flat=True)
    return Description.of([*points, Point("later_runs", 0, text)], facts=facts)


def describe_release(tenant: Tenant, holds: Sequence[Hold], actor: Caller) -> Description:
    """`holds` is one hold on a reference, or any number on runs."""
    visible = runs_for(actor).filter(tenant=tenant)
    if holds[0].run_id:
        runs = with_families(visible, Run.objects.filter(id__in=[hold.run_id for hold in holds]))
    else:
        runs = shown_as_covered(holds[0], visible, actor)
    leaving = {*holds, *holds_being_released(tenant)}
    due = _due_among(runs, tenant, Periods.of(current_retention(tenant)))
    freed = _freed(tenant, due, leaving)
    going = [run for run in freed if not run.restricted]
    points = list(_removed(tenant, going, actor))
    if change := open_changes(tenant, Job.Kind.RETENTION).last():
        proposed = _due_among(runs, tenant, Periods.from_request(change.request))
        further = _freed(tenant, list(set(proposed) - set(due)), leaving)
        if number := sum(not run.restricted for run in further):
            text = f"A change of retention is proposed, which would destroy {count(number, 'run')}."
            points.append(Point("proposed_retention", number, text, is_warning=True))
    points += _kept_reasons(tenant, runs, actor)
    facts = [*(run.id for run in going), *(point.text for point in points)]
    if number := len(freed) - len(going):
        text = f"{count(number, 'restricted run')} past the period would wait for a reader."
        points.append(Point("restricted", number, text))
    if number := len(due) - len(freed):
        text = f"Another hold still keeps {count(number, 'run')} past the period."
        points.append(Point("held", number, text))
    if number := runs.count() - len(due):
        text = f"{count(number, 'run')} {agreeing(number, 'is', 'are')} not due, and would stay."
        points.append(Point("not_due", number, text))
    if holds[0].was_guessed_by(actor):
        text = "Any run that masks this reference is counted only for your colleagues."
        points.append(Point("masked", 0, text))
    return Description.of(points, facts=facts)


def _due_among(runs: QuerySet[Run], tenant: Tenant, periods: Periods) -> list[Run]:
    roots = due_roots(tenant, periods).filter(id__in=runs.values("id"))
    return sorted(with_families(runs, roots), key=lambda run: run.created_at)


def _freed(tenant: Tenant, runs: list[Run], leaving: set[Hold]) -> list[Run]:
    held = holds_on(tenant.id, runs)
    return [run for run in runs if leaving.issuperset(held.get(root_of(run), ()))]


def _removed(tenant: Tenant, going: list[Run], actor: Caller) -> Iterator[Point]:
    if not (number := len(going)):
        yield Point("runs", 0, "Retention would destroy no run now.")
        return
    text = f"Retention would destroy {count(number, 'run')} for good {when_removed(tenant)}."
    yield Point("runs", number, text, is_warning=True)
    named = Run.objects.filter(id__in=[run.id for run in going])
    names = Quoter(named)(*(run.name for run in going))
    text = f"{names} {agreeing(number, 'is', 'are')} past the period."
    yield Point("past_retention", number, text)
    yield from copy_points(with_families(Run.objects.all(), named), permitted_runs(actor, "run__"))


def _kept_reasons(tenant: Tenant, runs: QuerySet[Run], actor: Caller) -> Iterator[Point]:
    """An erasure leaves a shared reason for as long as one of the job's other runs is on hold."""
    erased = JobItem.objects.filter(
        permitted_runs(actor, "run__"),
        job__in=JobItem.objects.filter(run__in=runs.values("id")).values("job"),
        run__tombstone__cause=Tombstone.Cause.ERASURE,
    )
    jobs = related_data.jobs_sharing_a_reason(tenant, erased)
    if number := len(related_data.seen_jobs(jobs, actor)):
        text = (
            f"The reason that was typed for {count(number, 'job')} outlived an erasure because of "
            "a hold. It would be destroyed once none of the job’s runs is on hold."
        )
        yield Point("shared_reasons", number, text)
