from typing import Any
from uuid import UUID

from django.http import HttpRequest

from checkpoints.content.parsing.values import load
from checkpoints.models import Job, JobKind
from checkpoints.policy.pages.effect import effect_context
from checkpoints.policy.queries import proposal_of
from checkpoints.policy.services.counting import lock_policy
from checkpoints.policy.services.policy import add_policy_version, do_change_job
from checkpoints.policy.services.preview import do_preview_job
from checkpoints.policy.services.tallies import prepare_tallies
from tenants.access import Right, may
from tenants.models import Person, Tenant
from tenants.services.tenants import set_four_eyes


class SettingJob(JobKind):
    """A change to one of the tenant's settings, as `propose_change` asks for it."""

    task = "checkpoints.tasks.change_tenant"
    right_to_approve = Right.APPROVE_CHANGE
    is_administrative = True


class PolicyJob(SettingJob):
    name = Job.Kind.POLICY

    def run(self) -> None:
        prepare_tallies(self.job.tenant)
        do_change_job(self.job, self._put_in_force)

    @staticmethod
    def _put_in_force(tenant: Tenant, change: Job) -> None:
        lock_policy(tenant.id, to_change=True)
        add_policy_version(tenant, change)

    def author_ids(self) -> list[UUID]:
        drafts = self.job.tenant.policy_drafts.filter(job=self.job)
        return [*super().author_ids(), *drafts.values_list("author", flat=True)]

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        job = self.job
        context = {"proposal": proposal_of(job)}
        awaits = job.status == Job.Status.AWAITING_APPROVAL
        if awaits and may(person, self.right_to_approve, job.tenant_id):
            return context | effect_context(request, job.tenant, job.request)
        return context


class PreviewJob(JobKind):
    name = Job.Kind.PREVIEW
    task = "checkpoints.tasks.preview_policy"
    right_to_approve = Right.DRAFT_POLICY

    def run(self) -> None:
        do_preview_job(self.job)


class FourEyesJob(SettingJob):
    name = Job.Kind.FOUR_EYES

    def run(self) -> None:
        do_change_job(self.job, self._put_in_force)

    @staticmethod
    def _put_in_force(tenant: Tenant, change: Job) -> None:
        set_four_eyes(tenant, load(change.request) is True, actor=change.asked_by)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        return {"turn_on": load(self.job.request) is True}
