"""Which holds keep which runs. A hold on any run of a family keeps all of it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from audit.keys.keyed_hashes import keyed_hash
from audit.models import Log
from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import Hold, Job, JobItem, Run, RunTag, SearchTerm
from checkpoints.search.queries.references import filed_under, runs_masking
from checkpoints.visibility.masking import fetch_secrets_of_holds
from tenants.access import Caller
from tenants.models import Tenant

_TAGS = (Hold.Scope.CASE, Hold.Scope.CUSTOMER)
REFERENCES = (*_TAGS, Hold.Scope.USER)
_REFERENCE_IS_LOST = Q(run=None, reference="")


def root_of(run: Run) -> UUID:
    return run.origin_id or run.id


def with_families(among: QuerySet[Run], runs: QuerySet[Run]) -> QuerySet[Run]:
    roots = runs.values(root=Coalesce("origin", "id"))
    return among.filter(Q(id__in=roots) | Q(origin__in=roots))


def filings_of(runs: QuerySet[Run]) -> set[tuple[UUID, str, str]]:
    """Each case, customer and user of these runs, as (the run's root, scope, reference)."""
    # Naming the tags in the query would make the database start from all runs' tags.
    tags = RunTag.objects.filter(run__in=runs.values("id")).values_list(
        Coalesce("run__origin", "run"), "name", "value"
    )
    users = runs.exclude(user_id="").values_list(Coalesce("origin", "id"), "user_id")
    filings = {(root, name, value) for root, name, value in tags if name in _TAGS}
    return filings | {(root, Hold.Scope.USER.value, user_id) for root, user_id in users}


@dataclass
class Filing:
    """A case, a customer or a user, with the runs that are filed under it."""

    scope: str
    spellings: set[str] = field(default_factory=set)
    run_ids: set[UUID] = field(default_factory=set)

    @property
    def reference(self) -> str:
        return min(self.spellings)

    def is_of(self, scope: str, reference: str) -> bool:
        own = _identity(self.scope, self.reference)
        return scope == self.scope and _identity(scope, reference) == own


def filings_by_run(runs: Collection[Run]) -> list[Filing]:
    tags = RunTag.objects.filter(run__in={run.id for run in runs}).values_list(
        "run", "name", "value"
    )
    users = [(run.id, Hold.Scope.USER.value, run.user_id) for run in runs if run.user_id]
    filings: dict[tuple[str, bytes], Filing] = {}
    for run_id, scope, value in [*(tag for tag in tags if tag[1] in _TAGS), *users]:
        filing = filings.setdefault((scope, _identity(scope, value)), Filing(scope))
        filing.spellings.add(value)
        filing.run_ids.add(run_id)
    return [filings[key] for key in sorted(filings)]


def _identity(scope: str, reference: str) -> bytes:
    """The same for all spellings of a case or a customer. A user has only one spelling."""
    return b" " + reference.encode() if scope == Hold.Scope.USER else whole(reference)


def _identity_of(hold: Hold) -> bytes:
    if hold.scope == Hold.Scope.USER and not hold.reference_is_lost:
        return _identity(hold.scope, hold.reference)
    return bytes(hold.term)


def hashed_term(log: Log, scope: str, reference: str) -> bytes:
    """The `term` of a hold whose reference is lost. No other starts with two spaces."""
    return b"  " + keyed_hash(log, str(scope), _identity(scope, reference).hex()).encode()


def find_lost_references(hold: Hold) -> Iterator[str]:
    """Find a lost reference by hashing those of all runs, which no index can speed up."""
    log, term = hold.stream.log, bytes(hold.term)
    values: QuerySet[Run | RunTag, str]
    if hold.scope == Hold.Scope.USER:
        values = Run.objects.filter(tenant=hold.tenant_id).values_list("user_id", flat=True)
    else:
        tags = RunTag.objects.filter(run__tenant=hold.tenant_id, name=hold.scope)
        values = tags.values_list("value", flat=True)
    each_once = values.distinct().iterator()
    return (value for value in each_once if hashed_term(log, hold.scope, value) == term)


def holds_on(tenant_id: UUID, runs: Iterable[Run]) -> dict[UUID, list[Hold]]:
    """The holds in force, by the root of each family that has any."""
    roots = {root_of(run) for run in runs}
    members = Run.objects.filter(Q(id__in=roots) | Q(origin__in=roots))
    references = filings_of(members)
    filed: dict[tuple[str, bytes], set[UUID]] = defaultdict(set)
    for root, name, value in references:
        filed[name, _identity(name, value)].add(root)
    terms = {whole(value) for _, _, value in references}
    holds = Hold.objects.in_force().filter(
        Q(run__in=members.values("id")) | Q(term__in=terms) | _REFERENCE_IS_LOST, tenant=tenant_id
    )
    holds = holds.select_related("run", "stream", "placed_by").order_by("placed_at")
    if log := next((hold.stream.log for hold in holds if hold.reference_is_lost), None):
        for root, name, value in references:
            filed[name, hashed_term(log, name, value)].add(root)
    fetch_secrets_of_holds(holds, beside_runs=True)
    found: dict[UUID, list[Hold]] = defaultdict(list)
    for hold in holds:
        for root in [root_of(hold.run)] if hold.run else filed[hold.scope, _identity_of(hold)]:
            found[root].append(hold)
    return dict(found)


def held_roots(tenant: Tenant) -> set[UUID]:
    """The root of each held family in the tenant, found by starting from its holds."""
    holds = tenant.holds.in_force()
    lost = [
        whole(each)
        for hold in holds.filter(_REFERENCE_IS_LOST)
        for each in find_lost_references(hold)
    ]
    named = SearchTerm.objects.filter(
        Q(term__in=holds.filter(run=None).values("term")) | Q(term__in=lost)
    )
    runs = tenant.runs.filter(Q(id__in=named.values("run")) | Q(id__in=holds.values("run")))
    candidates = list(runs.only("id", "tenant", "origin"))
    batches = (candidates[start : start + 1000] for start in range(0, len(candidates), 1000))
    return {root for batch in batches for root in holds_on(tenant.id, batch)}


def holds_ever_naming(tenant_id: UUID, scope: str, reference: str) -> QuerySet[Hold]:
    terms = [whole(reference), hashed_term(Log.objects.get(tenant=tenant_id), scope, reference)]
    holds = Hold.objects.filter(tenant=tenant_id, scope=scope, term__in=terms)
    return holds.filter(reference__in=[reference, ""]) if scope == Hold.Scope.USER else holds


def holds_naming(tenant_id: UUID, scope: str, reference: str) -> QuerySet[Hold]:
    return holds_ever_naming(tenant_id, scope, reference).filter(released_at=None)


def holds_being_released(tenant: Tenant) -> list[Hold]:
    """Those that a job under way has yet to reach."""
    jobs = tenant.jobs.filter(kind=Job.Kind.RELEASE, status__in=Job.ACTIVE)
    items = JobItem.objects.filter(job__in=jobs, outcome=JobItem.Outcome.PENDING)
    placing = [json.loads(job.request)["placed_by_job"] for job in jobs]
    return list(Hold.objects.in_force().filter(job__in=placing, run__in=items.values("run")))


def covered_by(
    hold: Hold, among: QuerySet[Run], *, found_in: QuerySet[Run] | None = None
) -> QuerySet[Run]:
    runs = Run.objects.filter(tenant=hold.tenant_id) if found_in is None else found_in
    if hold.run_id:
        return with_families(among, runs.filter(id=hold.run_id))
    if not (reference := hold.reference or next(find_lost_references(hold), "")):
        return among.none()
    return with_families(among, filed_under(runs, hold.scope, reference))


def shown_as_covered(hold: Hold, among: QuerySet[Run], actor: Caller) -> QuerySet[Run]:
    """The hold keeps the runs that mask its reference too, but a guess does not list them."""
    if not hold.was_guessed_by(actor):
        return covered_by(hold, among)
    runs = among.filter(tenant=hold.tenant_id)
    masking = [run.id for run in runs_masking(runs, hold.reference)]
    return covered_by(hold, among, found_in=runs.exclude(id__in=masking))
