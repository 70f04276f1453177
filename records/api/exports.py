"""Evidence packs."""

from typing import Any
from uuid import UUID

from rest_framework.request import Request

from audit.refusals import Invalid
from checkpoints.content.parsing.values import Raw
from checkpoints.jobs.presenters import JobData
from checkpoints.visibility.lookups import find_job, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Flag, Shape, Text, shape
from records.queries import packs
from records.services import exports
from tenants.access import Right, find_tenant, require

ZIP = "application/zip"


def _export(name: str, **more: Text) -> Shape:
    reveal = Flag(help_text="Include exact content. It takes the reveal role and a reason")
    return shape(name, **more, reveal=reveal, reason=Text())


class RunExports(Endpoint):
    @route(body=_export("RunExport"), answers={202: JobData})
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Make an evidence pack of a run

        When the job is done, it has `download_url`.
        """
        selection = packs.select_run(find_run(self.actor, run_id))
        return Answer(exports.request_export(selection, actor=self.actor, **body), 202)


class Exports(Endpoint):
    @route(
        body=_export(
            "Export",
            case=Text(),
            customer=Text(),
            references=Text(help_text="A list, as pasted from a spreadsheet"),
        ),
        answers={202: JobData},
    )
    def post(self, slug: str, reveal: bool = False, reason: str = "", **which: str) -> Answer:
        """Make an evidence pack of a case, a customer or a list

        The report names the references that found no run.
        """
        tenant = find_tenant(self.actor, slug)
        require(self.actor, Right.EXPORT, tenant.id)
        if len(which) != 1:
            raise Invalid.field("case", "Send exactly one of case, customer and references.")
        [(subject, given)] = which.items()
        if subject == "references":
            selection = packs.select_pasted(tenant, self.actor, given)
        else:
            selection = packs.select_filed(tenant, self.actor, subject, given)
        job = exports.request_export(selection, actor=self.actor, reveal=reveal, reason=reason)
        return Answer(job, 202)


class Download(Endpoint):
    @route(answers={(200, ZIP): bytes})
    def get(self, job_id: UUID) -> Answer:
        """Download a job's evidence pack"""
        job = find_job(self.actor, job_id)
        self.file_name = exports.file_name(job)
        return Answer(Raw(exports.download_pack(job, actor=self.actor)))

    def finalize_response(self, request: Request, response: Any, *args: Any, **path: Any) -> Any:
        if response.status_code == 200:
            response["Content-Type"] = ZIP
            response["Content-Disposition"] = f'attachment; filename="{self.file_name}"'
        return super().finalize_response(request, response, *args, **path)
