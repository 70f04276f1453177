"""What a person can choose from when they select many runs or suspend an agent."""

from django.db.models import OuterRef, QuerySet, Subquery

from audit.models import Entry
from checkpoints.models import Run, RunTag
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.search.queries.search import suggestions
from tenants.events import Event
from tenants.models import Agent, Person, Tenant

TAGS = ("model", "version", "rule")


def recent_tag_values(person: Person, tenant: Tenant) -> dict[str, list[str]]:
    return suggestions(_runs(person, tenant))


def spellings(person: Person, tenant: Tenant, tag: str, typed: str) -> set[str]:
    """The values of a tag that differ from `typed` at most in their capitals."""
    tags = RunTag.objects.filter(run__in=_runs(person, tenant), name=tag)
    values = tags.values_list("value", flat=True).distinct()
    alike = {value for value in values if value.lower() == typed.lower()}
    runs = _runs(person, tenant)
    return {each for each in alike if filter_runs(runs, person, **{tag: each}).exists()}  # type: ignore[arg-type]


def suspensions(tenant: Tenant) -> list[tuple[Agent, Entry | None]]:
    """Each suspended agent, with the entry that says who suspended it and why."""
    said = Entry.objects.filter(stream=OuterRef("stream"), event=Event.AGENT_SUSPENDED)
    agents = tenant.agents.filter(suspended_at__isnull=False).order_by("name")
    found = list(agents.annotate(entry=Subquery(said.order_by("-seq").values("id")[:1])))
    entries = Entry.objects.select_related("stream").in_bulk([agent.entry for agent in found])
    return [(agent, entries.get(agent.entry)) for agent in found]


def _runs(person: Person, tenant: Tenant) -> QuerySet[Run]:
    return Run.objects.visible_to(person).filter(tenant=tenant)
