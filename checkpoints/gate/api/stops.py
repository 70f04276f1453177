"""Stop a run, or suspend an agent."""

from uuid import UUID

from checkpoints.gate.api.presenters import AgentData
from checkpoints.gate.services.stops import stop_run
from checkpoints.runs.api.presenters import RunData
from checkpoints.visibility.lookups import find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from tenants.access import find_tenant
from tenants.services.agents import set_suspended


class Stop(Endpoint):
    @route(body="Reason", answers={200: RunData})
    def post(self, run_id: UUID, *, reason: str) -> Answer:
        """Stop a run"""
        return Answer(stop_run(find_run(self.actor, run_id), actor=self.actor, reason=reason))


class Suspension(Endpoint):
    @route(body="Reason", answers={200: AgentData})
    def post(self, slug: str, name: str, *, reason: str) -> Answer:
        """Suspend an agent at once"""
        tenant = find_tenant(self.actor, slug)
        return Answer(set_suspended(tenant, name, True, actor=self.actor, reason=reason))


class Reinstatement(Endpoint):
    @route(body="Reason", answers={200: AgentData})
    def post(self, slug: str, name: str, *, reason: str) -> Answer:
        """Lift an agent's suspension"""
        tenant = find_tenant(self.actor, slug)
        return Answer(set_suspended(tenant, name, False, actor=self.actor, reason=reason))
