from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from audit.refusals import why_not
from checkpoints.content.display.descriptions import Description
from checkpoints.models import Job, JobItem, JobKind
from checkpoints.policy.job_kinds import SettingJob
from checkpoints.policy.services.policy import do_change_job
from checkpoints.search.queries.selections import Scope
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from records.descriptions.erasure import describe_erasure
from records.descriptions.retention import retention_digest
from records.models import Pack
from records.pages.bulk_holds import holds_job_context, holds_job_csv
from records.queries.erasure import Subject, left_out_for, tombstones_for
from records.queries.holds import holds_on, root_of
from records.queries.packs import runs_in
from records.queries.retention import AgentEffect, Periods
from records.services.bulk_holds import do_holds_job
from records.services.erasure import do_erasure_job, plan_of, settle_what_is_kept
from records.services.exports import require_access
from records.services.pack_job import do_export_job
from records.services.retention import add_version, preview_retention
from tenants.access import Caller, Right, may
from tenants.models import Person

_PACK_RUNS_SHOWN = 50


class ExportJob(JobKind):
    name = Job.Kind.EXPORT
    task = "records.tasks.make_pack"
    shares_reason = True
    is_indivisible = True

    def run(self) -> None:
        do_export_job(self.job)

    def right_to_cancel(self, actor: Caller) -> Right:
        return Right.EXPORT if self.job.asked_by_id == actor.id else self.right_to_approve

    def download_url(self) -> str | None:
        is_done = self.job.status == Job.Status.DONE
        return f"{settings.WAYPOST_URL}/api/v1/jobs/{self.job.id}/pack" if is_done else None

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        pack = Pack.objects.get(job=self.job)
        if pack.gone:
            return {"pack": pack}
        runs = list(
            runs_in(self.job).with_status_flags().select_related("agent").order_by("created_at")
        )
        permitted = set(self.job.items_for(person).values_list("run", flat=True))
        seen = [run for run in runs if run.id in permitted]
        shown = seen[:_PACK_RUNS_SHOWN]
        log_listing(shown, "the runs of an evidence pack", actor=person)
        context = {"pack": pack, "scope": Scope.load(pack.scope), "total": len(seen), "runs": shown}
        return context | {"why_not_download": why_not(require_access, pack, runs, person)}


class HoldsJob(JobKind):
    task = "records.tasks.work_through_holds"
    right_to_approve = Right.HOLD
    shares_reason = True

    def run(self) -> None:
        do_holds_job(self.job)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        return holds_job_context(request, self.job, person)

    def report_csv(self, person: Person) -> HttpResponse:
        return holds_job_csv(self.job, person)


class HoldJob(HoldsJob):
    name = Job.Kind.HOLD
    is_safe_to_finish = True


class ReleaseJob(HoldsJob):
    name = Job.Kind.RELEASE


class ErasureJob(JobKind):
    name = Job.Kind.ERASURE
    task = "records.tasks.erase"
    right_to_approve = Right.ERASE

    def run(self) -> None:
        do_erasure_job(self.job)

    def describe(self, actor: Caller) -> Description | None:
        plan = plan_of(self.job, actor)
        return describe_erasure(plan, actor) if plan else None

    def note_approval(self) -> None:
        settle_what_is_kept(self.job)

    def delayed_because(self) -> str | None:
        return (self.job.tenant.log.erasure_trouble or None) if self.job.is_active else None

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        job = self.job
        page = slice_of(request, job.items_for(person).select_related("run__agent"))
        runs = [item.run for item in page.rows]
        log_listing(runs, "the runs of an erasure", actor=person)
        held = holds_on(job.tenant_id, runs)
        kept = job.items_for(person).filter(
            outcome__in=[JobItem.Outcome.HELD, JobItem.Outcome.RESTRICTED, JobItem.Outcome.GROWN]
        )
        plan = plan_of(job, person)
        return {
            "subject": Subject.of(job),
            "page": page,
            "description": describe_erasure(plan, person) if plan else None,
            "rows": [
                (item, plan and plan.kept.get(root_of(item.run)), held.get(root_of(item.run), []))
                for item in page.rows
            ],
            "erased": tombstones_for(person, job.tenant).filter(job=job).count(),
            "kept": kept.count(),
            "left_out": left_out_for(person, job.tenant).filter(job=job)[:100],
        }


class RetentionJob(SettingJob):
    name = Job.Kind.RETENTION
    task = "records.tasks.change_retention"

    def run(self) -> None:
        do_change_job(self.job, add_version)

    def describe(self, actor: Caller) -> Description | None:
        return self._preview(actor)[1]

    def digest(self, actor: Caller) -> str:
        return retention_digest(self.job.tenant, Periods.from_request(self.job.request))

    def _preview(self, actor: Caller) -> tuple[list[AgentEffect], Description | None]:
        job = self.job
        if job.ended_at or not may(actor, self.right_to_approve, job.tenant_id):
            return [], None
        return preview_retention(job.tenant, Periods.from_request(job.request), actor=actor)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        tenant, periods = self.job.tenant, Periods.from_request(self.job.request)
        agents = tenant.agents.filter(id__in=list(periods.overrides)).order_by("name")
        effects, description = self._preview(person)
        return {
            "days": periods.days,
            "overrides": [(agent, periods.days_for(agent.id)) for agent in agents],
            "effects": effects,
            "description": description,
        }
