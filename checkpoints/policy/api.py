from typing import Any

from rest_framework.serializers import IntegerField

from checkpoints.jobs.presenters import JobData
from checkpoints.policy.presenters import PolicyData, PolicyEffectData
from checkpoints.policy.services import policy
from checkpoints.policy.services.policy import view_policy
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Flag, Json, Text, shape
from checkpoints.web.api.paging import list_filters, paged
from tenants.access import find_tenant

_RULES_HELP = '[{"name", "action", "approvals", "deadline_minutes"?, "when"?}]'


class Policy(Endpoint):
    @route(answers={200: PolicyData})
    def get(self, slug: str) -> Answer:
        """Read the policy in force"""
        return Answer(view_policy(find_tenant(self.actor, slug), actor=self.actor))

    @route(
        body=shape(
            "Proposal",
            "rules",
            rules=Json(help_text=_RULES_HELP),
            reason=Text(),
            based_on=IntegerField(min_value=0, help_text="Refused unless this version is in force"),
        ),
        answers={202: JobData},
    )
    def put(self, slug: str, **body: Any) -> Answer:
        """Propose a new version of the policy"""
        tenant = find_tenant(self.actor, slug)
        return Answer(policy.propose_policy(tenant, actor=self.actor, **body), 202)


class PolicyVersions(Endpoint):
    @route(filters=list_filters("PolicyFilters"), answers={200: list[PolicyData]})
    def get(self, slug: str, **paging: Any) -> Answer:
        """List every version of the policy, newest first"""
        tenant = find_tenant(self.actor, slug)
        view_policy(tenant, actor=self.actor)
        versions = tenant.policies.select_related("proposed_by", "approved_by")
        return Answer(paged(self.request, versions, "-version", **paging))


class PolicyPreviews(Endpoint):
    @route(
        body=shape("Draft", "rules", rules=Json(help_text=_RULES_HELP)),
        answers={200: PolicyEffectData},
        only_reads=True,
    )
    def post(self, slug: str, rules: bytes) -> Answer:
        """Count what a draft would have changed in the last 30 days"""
        effect = policy.preview_policy(find_tenant(self.actor, slug), actor=self.actor, rules=rules)
        counts = PolicyEffectData(
            days=policy.PREVIEW_DAYS,
            actions=effect.total,
            stricter=effect.stricter,
            looser=effect.looser,
            freed=effect.freed,
            unclear=effect.unclear,
            by_rule=dict(effect.by_rule),
        )
        return Answer(counts)


class FourEyes(Endpoint):
    @route(body=shape("FourEyes", "on", on=Flag(), reason=Text()), answers={202: JobData})
    def put(self, slug: str, **body: Any) -> Answer:
        """Propose to turn four eyes on or off"""
        tenant = find_tenant(self.actor, slug)
        return Answer(policy.propose_four_eyes(tenant, actor=self.actor, **body), 202)
