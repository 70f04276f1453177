"""Which holds keep which runs. A hold on any run of a family keeps all of it."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from checkpoints.models import Hold, Run, RunTag, SearchTerm
from checkpoints.queries.references import filed_under
from checkpoints.reading.terms import whole
from tenants.models import Tenant

REFERENCES = (Hold.Scope.CASE, Hold.Scope.CUSTOMER)


def root_of(run: Run) -> UUID:
    return run.origin_id or run.id


def with_families(among: QuerySet[Run], runs: QuerySet[Run]) -> QuerySet[Run]:
    roots = runs.values(root=Coalesce("origin", "id"))
    return among.filter(Q(id__in=roots) | Q(origin__in=roots))


def holds_on(tenant_id: UUID, runs: Iterable[Run]) -> dict[UUID, list[Hold]]:
    """The holds in force, by the root of each family that has any."""
    roots = {root_of(run) for run in runs}
    members = Run.objects.filter(Q(id__in=roots) | Q(origin__in=roots)).values("id")
    # Naming the tags in the query would make the database start from all runs' tags.
    tags = RunTag.objects.filter(run__in=members).values_list(
        Coalesce("run__origin", "run"), "name", "value"
    )
    filed: dict[tuple[str, bytes], set[UUID]] = defaultdict(set)
    for root, name, value in tags:
        if name in REFERENCES:
            filed[name, whole(value)].add(root)
    holds = Hold.objects.in_force().filter(
        Q(run__in=members) | Q(term__in={term for _, term in filed}), tenant=tenant_id
    )
    found: dict[UUID, list[Hold]] = defaultdict(list)
    for hold in holds.select_related("run", "stream", "placed_by").order_by("placed_at"):
        for root in [root_of(hold.run)] if hold.run else filed[hold.scope, bytes(hold.term)]:
            found[root].append(hold)
    return dict(found)


def held_roots(tenant: Tenant) -> set[UUID]:
    """The same for a whole tenant, starting from its holds."""
    holds = tenant.holds.in_force()
    named = SearchTerm.objects.filter(term__in=holds.filter(run=None).values("term"))
    runs = tenant.runs.filter(Q(id__in=named.values("run")) | Q(id__in=holds.values("run")))
    candidates = list(runs.only("id", "tenant", "origin"))
    batches = (candidates[start : start + 1000] for start in range(0, len(candidates), 1000))
    return {root for batch in batches for root in holds_on(tenant.id, batch)}


def holds_naming(tenant_id: UUID, scope: str, reference: str) -> QuerySet[Hold]:
    return Hold.objects.in_force().filter(tenant=tenant_id, scope=scope, term=whole(reference))


def covered_by(hold: Hold, among: QuerySet[Run]) -> QuerySet[Run]:
    runs = Run.objects.filter(tenant=hold.tenant_id)
    if hold.run_id:
        return with_families(among, runs.filter(id=hold.run_id))
    return with_families(among, filed_under(runs, hold.scope, hold.reference))
