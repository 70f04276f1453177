from typing import Any

from django.http import HttpRequest, HttpResponse

from checkpoints.control.pages.bulk_reports import report_csv
from checkpoints.control.queries import bulk_reports
from checkpoints.control.services.bulk import do_bulk_job
from checkpoints.control.services.lifting import approvers_of, do_lift_job
from checkpoints.control.services.rollback import do_rollback_job, picked_up_since
from checkpoints.models import Job, JobKind
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.pages.paging import slice_of
from tenants.access import Right
from tenants.models import Person


class RollbackJob(JobKind):
    name = Job.Kind.ROLLBACK
    task = "checkpoints.tasks.roll_back"
    why_not_cancellable = (
        "One run's rollback cannot be cancelled. Roll back again, to where you want it."
    )

    def run(self) -> None:
        do_rollback_job(self.job)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        rollback = self.job.rollbacks.get()
        stay_done = picked_up_since(rollback.target).filter(released_at__lte=rollback.created_at)
        return {"rollback": rollback, "page": slice_of(request, stay_done)}


class LiftJob(JobKind):
    name = Job.Kind.LIFT
    task = "checkpoints.tasks.lift_restriction"
    right_to_approve = Right.RESTRICT

    def run(self) -> None:
        do_lift_job(self.job)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        assert self.job.run is not None
        awaits = self.job.status == Job.Status.AWAITING_APPROVAL
        return {
            "forks": self.job.run.visible_family(person).count() - 1,
            "approvers": [each.username for each in approvers_of(self.job)] if awaits else [],
        }


class BulkJob(JobKind):
    task = "checkpoints.tasks.work_through_runs"
    shares_reason = True

    def run(self) -> None:
        do_bulk_job(self.job)

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        job = self.job
        page = slice_of(request, bulk_reports.items_of(job, person))
        log_listing([item.run for item in page.rows], "the runs of a bulk job", actor=person)
        filters, source = bulk_reports.request_of(job)
        return {
            "filters": filters,
            "source": source,
            "totals": bulk_reports.totals_of_job(job, person),
            "outcomes": bulk_reports.outcomes_of(job, person) if job.approved_at else [],
            "page": page,
            "rows": bulk_reports.planned_changes(job, page.rows),
        }

    def report_csv(self, person: Person) -> HttpResponse:
        items = list(bulk_reports.items_of(self.job, person))
        log_listing([item.run for item in items], "the runs of a bulk job, as CSV", actor=person)
        return report_csv("job", bulk_reports.planned_changes(self.job, items))


class BulkStopJob(BulkJob):
    name = Job.Kind.BULK_STOP
    is_safe_to_finish = True


class BulkRollbackJob(BulkJob):
    name = Job.Kind.BULK_ROLLBACK
    has_resumes = True
