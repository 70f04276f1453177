"""How long runs are kept."""

from typing import Annotated, TypedDict

from audit.refusals import Invalid
from checkpoints.content.parsing.values import Number, load
from checkpoints.jobs.presenters import DescriptionData, Digest, JobData, description_data
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json
from records.queries.retention import Periods
from records.services import retention
from tenants.access import Right, find_tenant, require
from tenants.models import Tenant


class RetentionData(TypedDict):
    version: int
    days: int | None
    overrides: dict[str, int | None]


class AgentEffectData(TypedDict):
    agent: str
    days: int | None
    removed: int
    unfinished: int
    held: int


class RetentionPreviewData(TypedDict):
    agents: list[AgentEffectData]
    description: DescriptionData


Days = Annotated[Json, "Days after a run's last activity. Null keeps runs for ever."]
Overrides = Annotated[Json | None, "The same by agent name, for the agents that differ"]


def _periods(tenant: Tenant, days: bytes, overrides: bytes | None) -> Periods:
    if not isinstance(by_agent := load(overrides or b"{}"), dict):
        raise Invalid.field("overrides", "Give an object from agents' names to days.")
    checked = {name: _days("overrides", each) for name, each in by_agent.items()}
    return retention.checked_periods(tenant, _days("days", load(days)), checked)


def _days(field: str, value: object) -> int | None:
    if isinstance(value, Number) and value.text.isdecimal() and len(value.text) < 10:
        return int(value.text)
    if value is not None:
        raise Invalid.field(field, f"{retention.DAYS_WANTED}, or null to keep runs for ever.")
    return None


class Retention(Endpoint):
    @route(answers={200: RetentionData})
    def get(self, slug: str) -> Answer:
        """Read how long runs are kept"""
        tenant = find_tenant(self.actor, slug)
        current = retention.view_retention(tenant, actor=self.actor)
        periods = Periods.of(current)
        agents = tenant.agents.filter(id__in=list(periods.overrides))
        overrides = {agent.name: periods.days_for(agent.id) for agent in agents}
        version = current.version if current else 0
        return Answer(RetentionData(version=version, days=periods.days, overrides=overrides))

    @route(body="NewRetention", answers={202: JobData})
    def put(
        self,
        slug: str,
        *,
        reason: str = "",
        digest: Digest = "",
        days: Days,
        overrides: Overrides = None,
    ) -> Answer:
        """Change how long runs are kept, once a second person approves"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.ADMINISTER, tenant.id)
        periods = _periods(tenant, days, overrides)
        job = retention.propose_retention(
            tenant, periods, actor=self.actor, reason=reason, digest=digest
        )
        return Answer(job, 202)


class RetentionPreviews(Endpoint):
    @route(body="DraftRetention", answers={200: RetentionPreviewData})
    def post(self, slug: str, *, days: Days, overrides: Overrides = None) -> Answer:
        """Count the runs that a retention would remove now, leaving out restricted ones"""
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.APPROVE_CHANGE, tenant.id)
        effects, description = retention.preview_retention(
            tenant, _periods(tenant, days, overrides), actor=self.actor
        )
        agents = [
            AgentEffectData(
                agent=each.agent.name,
                days=each.days,
                removed=each.removed,
                unfinished=each.unfinished,
                held=each.held,
            )
            for each in effects
        ]
        return Answer(
            RetentionPreviewData(agents=agents, description=description_data(description))
        )
