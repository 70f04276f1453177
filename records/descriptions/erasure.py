"""What an erasure will destroy. The preview, the job's page and the API all give these words."""

from collections.abc import Iterator

from django.db.models import QuerySet

from checkpoints.content.display.descriptions import Description, Point
from checkpoints.content.display.phrases import count
from checkpoints.models import Hold, JobItem, Run
from checkpoints.models.run import permitted_runs
from checkpoints.search.queries.references import noun_of
from checkpoints.visibility.lookups import runs_for
from records.descriptions.copies import copy_points, stored
from records.descriptions.references import (
    family_points,
    mix_up_points,
    named_by,
    naming,
    spelling_points,
)
from records.descriptions.words import Quoter, agreeing, runs_or_none
from records.models import Pack
from records.queries import related_data
from records.queries.erasure import Plan, Scope
from records.queries.holds import Filing, filings_by_run
from records.queries.packs import packs_quoting, packs_quoting_reason_of
from tenants.access import Caller

_WHY_KEPT = {
    JobItem.Outcome.HELD: "because of a hold",
    JobItem.Outcome.RESTRICTED: "because of a restriction since the request",
    JobItem.Outcome.GROWN: "because of a fork, customer or case that was added since",
}


def describe_erasure(plan: Plan, actor: Caller, *, typed: str = "") -> Description:
    """`plan` holds only runs that the actor may see. `typed` is how they wrote the reference."""
    scope, reference = plan.subject.scope, plan.subject.reference
    listed, going = _as_query(plan.runs), _as_query(plan.going)
    quote = Quoter(listed)
    hints: list[Point] = []
    if scope != Scope.RUN:
        visible = runs_for(actor).filter(tenant=plan.tenant)
        hints += spelling_points(scope, typed or reference, reference, listed, quote)
        hints += mix_up_points(visible, scope, reference, listed, verb="erase")
    headline = _headline(plan, quote)
    others = [each for each in filings_by_run(plan.going) if not each.is_of(scope, reference)]
    points = [
        *_kept(plan),
        *family_points(going, named_by(scope, reference, going), quote, done="erased"),
        *_others_records(others, quote),
        *_related_data(plan, actor),
    ]
    # The hints and the agents' progress change nothing about what goes.
    facts = [*(run.id for run in plan.going), *(point.text for point in [headline, *points])]
    rest = sorted([*hints, *points, *_unfinished(plan.going)], key=lambda each: not each.is_warning)
    return Description.of([headline, *rest], facts=facts)


def _as_query(runs: list[Run]) -> QuerySet[Run]:
    return Run.objects.filter(id__in=[run.id for run in runs])


def _headline(plan: Plan, quote: Quoter) -> Point:
    subject, number = plan.subject, len(plan.going)
    whom = naming(subject.scope, subject.reference, _as_query(plan.runs), quote)
    if subject.agent:
        whom += f" at the agent {quote(subject.agent)}"
    if plan.runs and not number:
        return Point("runs", 0, f"For {whom}, no run would be erased.")
    return Point("runs", number, f"For {whom}, {runs_or_none(number)} would be erased.")


def _others_records(filings: list[Filing], quote: Quoter) -> Iterator[Point]:
    for scope, kind in [("customer", "customers"), ("case", "cases"), ("user_id", "users")]:
        if not (others := [each for each in filings if each.scope == scope]):
            continue
        whose = f"{noun_of(scope)}{'s' * (len(others) != 1)}"
        names = quote(*sorted(each.reference for each in others))
        runs = count(len({run_id for each in others for run_id in each.run_ids}), "run")
        if scope == Hold.Scope.CUSTOMER:
            text = (
                f"The record of the {whose} {names} in {runs} goes too, since a run is erased "
                "whole. Any other runs of theirs stay."
            )
        else:
            text = f"The {whose} {names} would lose {runs}."
        yield Point(kind, len(others), text, is_warning=scope == Hold.Scope.CUSTOMER)


def _related_data(plan: Plan, actor: Caller) -> Iterator[Point]:
    going, seen = plan.going, permitted_runs(actor, "run__")
    runs = _as_query(going)
    yield from copy_points(runs, seen)
    holds = related_data.released_holds_going(plan.tenant, going)
    if not plan.kept:
        scope, reference = plan.subject.scope, plan.subject.reference
        holds.update(
            related_data.spent_holds(plan.tenant, scope, reference, without=going, asker=plan.asker)
        )
    if number := len(holds) + Hold.objects.filter(run__in=runs).count():
        text = f"{count(number, 'released hold')} would be destroyed, with the reasons."
        yield Point("released_holds", number, text)
    jobs = list(
        related_data.jobs_sharing_a_reason(plan.tenant, JobItem.objects.filter(run__in=runs))
    )
    if number := len(related_data.seen_jobs(jobs, actor)):
        text = (
            f"The reason that was typed for {count(number, 'job')} on several runs would be "
            "destroyed, in the other runs’ logs too, once none of those is on hold."
        )
        yield Point("shared_reasons", number, text)
    quoting = [*map(packs_quoting, holds), *map(packs_quoting_reason_of, jobs)]
    ids = {each for packs in quoting for each in stored(packs, seen).values_list("id", flat=True)}
    if number := len(ids - set(Pack.objects.covering(runs).values_list("id", flat=True))):
        text = f"{count(number, 'stored evidence pack')} of other runs would go with such reasons."
        yield Point("quoting_packs", number, text)
    if not plan.kept and (number := plan.subject.pinned_keys(plan.tenant).count()):
        text = f"{count(number, 'key')} pinned to this user would stop working."
        yield Point("pinned_keys", number, text, is_warning=True)


def _kept(plan: Plan) -> Iterator[Point]:
    for outcome, why in _WHY_KEPT.items():
        if number := sum(plan.outcome_of(run) == outcome for run in plan.runs):
            again = f"To erase {agreeing(number, 'it', 'them')} later, ask again."
            yield Point(
                outcome.value, number, f"{count(number, 'run')} would be kept {why}. {again}"
            )


def _unfinished(going: list[Run]) -> Iterator[Point]:
    if number := sum(run.ended_at is None and not run.replay_id for run in going):
        text = (
            f"{count(number, 'run')} {agreeing(number, 'has', 'have')} not ended. Open reviews go "
            "undecided, and what the agent saves until the job runs goes too."
        )
        yield Point("unfinished", number, text)
