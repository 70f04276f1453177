from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from audit.refusals import why_not
from checkpoints.models import Job, JobItem, JobKind
from checkpoints.policy.job_kinds import SettingJob
from checkpoints.policy.services.policy import do_change_job
from checkpoints.search.queries.selections import Scope
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from records.models import Pack
from records.pages.bulk_holds import holds_job_context, holds_job_csv
from records.queries.erasure import Subject, left_out_for, tombstones_for
from records.queries.holds import holds_on, root_of
from records.queries.packs import runs_in
from records.queries.retention import Periods
from records.services.bulk_holds import do_holds_job
from records.services.erasure import do_erasure_job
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
        shown = runs[:_PACK_RUNS_SHOWN]
        log_listing(shown, "the runs of an evidence pack", actor=person)
        context = {"pack": pack, "scope": Scope.load(pack.scope), "total": len(runs), "runs": shown}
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

    def delayed_because(self) -> str | None:
        return (self.job.tenant.log.erasure_trouble or None) if self.job.is_active else None

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        job = self.job
        page = slice_of(request, job.items_for(person).select_related("run__agent"))
        runs = [item.run for item in page.rows]
        log_listing(runs, "the runs of an erasure", actor=person)
        held = holds_on(job.tenant_id, runs)
        kept = job.items_for(person).filter(
            outcome__in=[JobItem.Outcome.HELD, JobItem.Outcome.RESTRICTED]
        )
        return {
            "subject": Subject.of(job),
            "page": page,
            "rows": [(item, held.get(root_of(item.run), [])) for item in page.rows],
            "erased": tombstones_for(person, job.tenant).filter(job=job).count(),
            "kept": kept.count(),
            "left_out": left_out_for(person, job.tenant).filter(job=job)[:100],
        }


class RetentionJob(SettingJob):
    name = Job.Kind.RETENTION
    task = "records.tasks.change_retention"

    def run(self) -> None:
        do_change_job(self.job, add_version)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        tenant, periods = self.job.tenant, Periods.from_request(self.job.request)
        agents = tenant.agents.filter(id__in=list(periods.overrides)).order_by("name")
        is_open = not self.job.ended_at and may(person, self.right_to_approve, tenant.id)
        return {
            "days": periods.days,
            "overrides": [(agent, periods.days_for(agent.id)) for agent in agents],
            "effects": preview_retention(tenant, periods, actor=person) if is_open else None,
        }
