"""Merge two accounts. Past work keeps its username, and four eyes count both as one person."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from audit.actors import Actor
from audit.chains import is_erased
from audit.columns import save_columns
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.services.after_recovery import reopen, reopen_unused_approvals
from checkpoints.gate.services.reviews import log_review
from checkpoints.jobs.services.jobs import end_job
from checkpoints.models import Decision, Job, Review, Run
from checkpoints.runs.services.locks import lock_runs
from checkpoints.runs.services.restrictions import restrict_and_grant
from tenants.access import Right
from tenants.models import Person, Tenant
from tenants.queries.teams import teams_by_hand, teams_of
from tenants.services.agent_setup import name_readers
from tenants.services.flags import flag_lone_reader, raise_flag
from tenants.services.linking import lock_accounts, merge_credentials, merge_roles
from tenants.services.roles import set_roles
from tenants.services.single_sign_on import PROVIDER
from tenants.services.teams import join_team

_WHY = "one person had approved it alone, with two accounts"


@service
def merge_accounts(kept: Person, closed: Person, *, actor: Actor) -> None:
    tenants = lock_accounts(kept, closed)
    ones, others = kept.account_ids, closed.account_ids
    reviews = _reviews_approved_by_both(ones, others)
    jobs = Job.objects.filter(
        Q(asked_by__in=ones, approved_by__in=others) | Q(asked_by__in=others, approved_by__in=ones)
    )
    granted = set(Run.objects.filter(grants__user__in=[kept, closed]).values_list("id", flat=True))
    taken = Review.objects.pending().filter(assignee=closed)
    # Runs are locked before jobs, and both before the first entry locks a stream.
    concerned = Q(id__in=granted) | Q(id__in=taken.values("run"))
    concerned |= Q(id__in=Review.objects.filter(id__in=reviews).values("run"))
    runs = [run for run in lock_runs(Run.objects.filter(concerned)) if not is_erased(run.stream)]
    open_jobs = Job.objects.filter(asked_by__in=ones | others, ended_at=None).order_by("id")
    list(open_jobs.select_for_update(no_key=True))

    merge_credentials(kept, closed, actor=actor)
    for review in taken:
        save_columns(review, assignee=None)
        log_review(review, Event.REVIEW_RETURNED, actor=actor, before=closed.username)
    for tenant in tenants:
        its_runs = [run for run in runs if run.tenant_id == tenant.id]
        its_jobs = jobs.filter(tenant=tenant)
        # Raised before the roles move, so that the person does not count as an auditor of this
        # flag.
        raise_flag(tenant, _what_happened(kept, closed, tenant, reviews, its_jobs), actor=actor)
        merge_roles(kept, closed, tenant)
        if not kept.granted_in(tenant).isdisjoint(Right.READ.roles):
            _transfer_run_grants(
                kept, closed, tenant, [run for run in its_runs if run.id in granted], actor
            )
        if kept.granted_in(tenant):
            _transfer_teams(kept, closed, tenant, actor)
        set_roles(closed, tenant, [], actor=actor)
        if tenant.four_eyes:
            _ask_a_second_person(its_runs, reviews, its_jobs, actor)


def _reviews_approved_by_both(ones: Collection[UUID], others: Collection[UUID]) -> set[UUID]:
    def involving(ids: Collection[UUID]) -> Q:
        return Q(asked_by__in=ids) | Q(
            id__in=Decision.objects.filter(person__in=ids).values("review")
        )

    reviews = Review.objects.filter(
        involving(ones),
        involving(others),
        status__in=[Review.Status.APPROVED, Review.Status.PENDING],
    )
    return {
        review.id
        for review in reviews.prefetch_related("decisions")
        if not review.involved.isdisjoint(ones) and not review.involved.isdisjoint(others)
    }


def _what_happened(
    kept: Person, closed: Person, tenant: Tenant, review_ids: set[UUID], jobs: QuerySet[Job]
) -> str:
    """What concerns a restricted run is not counted, since auditors must not learn of it."""
    reviews = Review.objects.filter(id__in=review_ids, run__tenant=tenant, run__restricted=False)
    jobs = jobs.exclude(run__restricted=True).exclude(items__run__restricted=True)
    counts = {"review": reviews.count(), "job": jobs.count()}
    cases = " and ".join(f"{n} {noun}{pluralize(n)}" for noun, n in counts.items() if n)
    what = f"merged the account {closed.username} into {kept.username}"
    return f"{what}. One had been the second person for the other in {cases}" if cases else what


def _transfer_run_grants(
    kept: Person, closed: Person, tenant: Tenant, runs: list[Run], actor: Actor
) -> None:
    for run in runs:
        if not run.grants.filter(user=kept).exists():
            restrict_and_grant(run, [kept], actor=actor)
    for agent in tenant.agents.filter(restricts_to=closed):
        readers = {kept, *agent.restricts_to.exclude(id=closed.id)}
        name_readers(agent, readers, restricts=True, actor=actor)
        flag_lone_reader(agent, actor=actor)


def _transfer_teams(kept: Person, closed: Person, tenant: Tenant, actor: Actor) -> None:
    """A membership that a group gave must still end when the person leaves the group."""
    by_hand = teams_by_hand(closed, tenant)
    for team in teams_of(closed, tenant):
        join_team(kept, team, actor=actor if team in by_hand else PROVIDER)


def _ask_a_second_person(
    runs: list[Run], review_ids: set[UUID], jobs: QuerySet[Job], actor: Actor
) -> None:
    """Reopen or cancel unfinished work that one person approved alone. Bulk stops may finish."""
    for run in runs:
        reopen_unused_approvals(run, why=_WHY, actor=actor, only=lambda each: each.id in review_ids)
        # One that still waits for a team must not count the two accounts as two approvers.
        for review in run.reviews.pending().filter(id__in=review_ids):
            if len(review.approvals) > 1:
                reopen(review, _WHY, actor)
    for job in jobs.filter(status__in=Job.ACTIVE):
        if not job.definition.is_safe_to_finish and not is_erased(job.stream):
            error = "One person asked for this and approved it, with two accounts. Ask again."
            end_job(job, Job.Status.CANCELLED, error=error)
