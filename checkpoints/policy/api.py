from typing import Annotated, NotRequired, TypedDict, Unpack

from checkpoints.jobs.presenters import JobData
from checkpoints.models import Job
from checkpoints.policy.presenters import PolicyData, PolicyEffectData, effect_data
from checkpoints.policy.services import policy
from checkpoints.policy.services.policy import view_policy
from checkpoints.policy.services.preview import preview_policy, show_overruled
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, Limits
from tenants.access import find_tenant

Rules = Annotated[Json, '[{"name", "action", "approvals", "deadline_minutes"?, "when"?}]']


class ProposalBody(TypedDict):
    rules: Rules
    reason: NotRequired[str]
    based_on: NotRequired[Annotated[int, Limits(0), "Refused unless this version is in force"]]


class Policy(Endpoint):
    @route(answers={200: PolicyData})
    def get(self, slug: str) -> Answer:
        """Read the policy in force"""
        return Answer(view_policy(find_tenant(self.actor, slug), actor=self.actor))

    @route(body="Proposal", answers={202: JobData})
    def put(self, slug: str, **body: Unpack[ProposalBody]) -> Answer:
        """Propose a new version of the policy"""
        tenant = find_tenant(self.actor, slug)
        return Answer(policy.propose_policy(tenant, actor=self.actor, **body), 202)


class PolicyVersions(Endpoint):
    @route(answers={200: list[PolicyData]})
    def get(self, slug: str) -> Answer:
        """List every version of the policy, newest first"""
        tenant = find_tenant(self.actor, slug)
        view_policy(tenant, actor=self.actor)
        versions = tenant.policies.select_related("proposed_by", "approved_by")
        return Answer(self.paged(versions, "-version"))


class PolicyPreviews(Endpoint):
    @route(body="Draft", answers={200: PolicyEffectData, 202: JobData}, only_reads=True)
    def post(self, slug: str, *, rules: Rules) -> Answer:
        """Replay the last 30 days under a draft, or start the job that does"""
        tenant = find_tenant(self.actor, slug)
        found = preview_policy(tenant, actor=self.actor, rules=rules)
        if isinstance(found, Job):
            return Answer(found, 202)
        return Answer(effect_data(found, show_overruled(tenant, found.overruled, actor=self.actor)))


class FourEyes(Endpoint):
    @route(body="FourEyes", answers={202: JobData})
    def put(self, slug: str, *, on: bool, reason: str = "") -> Answer:
        """Propose to turn four eyes on or off"""
        tenant = find_tenant(self.actor, slug)
        return Answer(policy.propose_four_eyes(tenant, actor=self.actor, on=on, reason=reason), 202)
