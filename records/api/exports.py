"""Evidence packs."""

from typing import Annotated
from uuid import UUID

from audit.refusals import Invalid
from checkpoints.jobs.presenters import JobData
from checkpoints.search.queries import selections
from checkpoints.visibility.lookups import find_job, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import UserId
from records.downloads import ZIP, pack_response
from records.services import exports
from tenants import text
from tenants.access import Right, find_tenant, require

Reveal = Annotated[bool, "Include exact content. It takes the reveal role and a reason"]


class RunExports(Endpoint):
    @route(body="RunExport", answers={202: JobData})
    def post(self, run_id: UUID, *, reveal: Reveal = False, reason: str = "") -> Answer:
        """Make an evidence pack of a run

        When the job is done, it has `download_url`.
        """
        selection = selections.select_run(find_run(self.actor, run_id))
        job = exports.request_export(selection, actor=self.actor, reveal=reveal, reason=reason)
        return Answer(job, 202)


class Exports(Endpoint):
    @route(body="Export", answers={202: JobData})
    def post(
        self,
        slug: str,
        *,
        case: str | None = None,
        customer: str | None = None,
        user_id: UserId | None = None,
        references: Annotated[str | None, "A list, as pasted from a spreadsheet"] = None,
        run_ids: list[UUID] | None = None,
        reveal: Reveal = False,
        reason: str = "",
    ) -> Answer:
        """Make an evidence pack of a case, a customer, a user, a pasted list or some runs

        The report names the references that found no run.
        """
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.EXPORT, tenant.id)
        subjects = {
            "case": case,
            "customer": customer,
            "user_id": user_id,
            "references": references,
        }
        which = {subject: given for subject, given in subjects.items() if given is not None}
        if len(which) + (run_ids is not None) != 1:
            detail = "Send exactly one of case, customer, user_id, references and run_ids."
            raise Invalid.field("case", detail)
        if run_ids is not None:
            selection = selections.select_ids(tenant, self.actor, run_ids)
        elif references is not None:
            selection = selections.select_pasted(
                tenant, self.actor, references, reveal_reason=reason if reveal else ""
            )
        else:
            [(subject, given)] = which.items()
            if masked_too := reveal and bool(text.prose("reason", reason)):
                require(self.actor, Right.REVEAL, tenant.id)
            selection = selections.select_filed(
                tenant, self.actor, subject, given, masked_too=masked_too
            )
        job = exports.request_export(selection, actor=self.actor, reveal=reveal, reason=reason)
        return Answer(job, 202)


class Download(Endpoint):
    @route(answers={(200, ZIP): bytes})
    def get(self, job_id: UUID) -> Answer:
        """Download a job's evidence pack"""
        return Answer(pack_response(find_job(self.actor, job_id), self.actor))
