"""The released holds and shared reasons that go with erased runs.

Both the erasure and its description ask here, so that they cannot disagree.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import JOB_KINDS, Hold, Job, JobItem, Run
from checkpoints.search.queries.references import filed_under, runs_masking
from records.queries.holds import filings_by_run, holds_ever_naming, holds_on, root_of
from tenants.access import Caller
from tenants.models import Tenant


def spent_holds(
    tenant: Tenant,
    scope: str,
    reference: str,
    *,
    without: Collection[Run] = (),
    asker: Caller | None = None,
) -> list[Hold]:
    """The released holds on a reference that no run has. Restricted runs must not affect this.

    Nor must runs that mask the reference, where the `asker` of an erasure had only guessed it.
    """
    released = list(holds_ever_naming(tenant.id, scope, reference).exclude(released_at=None))
    if not released:
        return []
    having = filed_under(_unrestricted(tenant, without), scope, reference)
    if not having.exists():
        return released
    guessed = [hold for hold in released if hold.was_guessed_by(asker)]
    return guessed if guessed and len(runs_masking(having, reference)) == having.count() else []


def released_holds_going(tenant: Tenant, runs: Collection[Run]) -> set[Hold]:
    """The released holds on references that go when these runs are erased on request.

    One on a case may name any of the case's customers, so it goes with the last run that a customer
    has in the case, unless another run of the case is on hold.
    """
    filings, going = filings_by_run(runs), set()
    terms = {whole(filing.reference) for filing in filings}
    named = tenant.holds.filter(Q(term__in=terms) | Q(run=None, reference=""))
    released = list(named.exclude(released_at=None))
    has_lost_one = any(hold.reference_is_lost for hold in released)
    found = {bytes(hold.term) for hold in released}
    for filing in filings:
        if not has_lost_one and whole(filing.reference) not in found:
            continue
        going.update(spent_holds(tenant, filing.scope, filing.reference, without=runs))
        if filing.scope == Hold.Scope.CASE:
            # Erasing a hold together with a restricted run would reveal that the run existed.
            roots = {
                root_of(run) for run in runs if run.id in filing.run_ids and not run.restricted
            }
            if roots and _a_customer_leaves(tenant, filing.reference, roots, runs):
                holds = holds_ever_naming(tenant.id, filing.scope, filing.reference)
                going.update(holds.exclude(released_at=None))
    return going


def _a_customer_leaves(tenant: Tenant, case: str, roots: set[UUID], runs: Collection[Run]) -> bool:
    others = list(filed_under(_unrestricted(tenant, runs), Hold.Scope.CASE, case))
    staying = {(run.user_id, run.customer) for run in others}
    leaving = defaultdict(set)
    for run in runs:
        leaving[root_of(run)].add((run.user_id, run.customer))
    leaves = any(staying.isdisjoint(leaving[root]) for root in roots)
    return leaves and not holds_on(tenant.id, others)


def _unrestricted(tenant: Tenant, without: Collection[Run]) -> QuerySet[Run]:
    return tenant.runs.filter(restricted=False).exclude(id__in=[run.id for run in without])


def jobs_sharing_a_reason(tenant: Tenant, items: QuerySet[JobItem]) -> QuerySet[Job]:
    """The jobs with one of these items, whose reason for all their runs is not yet erased."""
    kinds = [name for name, kind in JOB_KINDS.items() if kind.shares_reason]
    jobs = tenant.jobs.filter(kind__in=kinds, own_stream__isnull=False)
    return jobs.filter(Exists(items.filter(job=OuterRef("pk")))).order_by("id")


def seen_jobs(jobs: Iterable[Job], actor: Caller) -> list[Job]:
    """Those that the actor may see, and that were given a reason."""
    ids = [job.id for job in jobs]
    return [job for job in Job.objects.visible_to(actor).filter(id__in=ids) if job.reason]
