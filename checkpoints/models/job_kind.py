from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from audit.refusals import NotFound
from checkpoints.content.display.descriptions import Description
from tenants.access import Caller, Right
from tenants.models import Person

if TYPE_CHECKING:
    from checkpoints.models.job import Job

# By `Job.kind`. Each app imports its `job_kinds` modules when it is ready, which fills this.
JOB_KINDS: dict[str, type["JobKind"]] = {}


class JobKind:
    """All that differs between kinds of job. `job.definition` is an instance of the job's kind.

    A subclass that sets `name` registers itself. Its page is `templates/jobs/kinds/<name>.html`.
    """

    name: ClassVar[str]
    # The name of its Celery task. Job rows store it, so it must never change.
    task: ClassVar[str]
    right_to_approve = Right.STOP
    # It touches no run, so admins see it too.
    is_administrative = False
    # Its runs may be those of many customers, any of whom the reason may name.
    shares_reason = False
    # Its result covers all its runs at once, so only those who may see every one of them see it.
    # Whoever asked for it keeps it, since it tells them of no run that they had not seen.
    is_indivisible = False
    # Its approval may also cover the resumes of its runs.
    has_resumes = False
    # It goes on even if its approval is put in doubt, by a recovery or a merge of accounts.
    is_safe_to_finish = False
    why_not_cancellable = ""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            JOB_KINDS[cls.name] = cls

    def __init__(self, job: "Job") -> None:
        self.job = job

    def run(self) -> None:
        """Do the work. It must be safe to run twice, so check `is_active` under the job's lock."""
        raise NotImplementedError

    def author_ids(self) -> list[UUID]:
        """The people who cannot be its second person."""
        return [self.job.asked_by_id]

    def right_to_cancel(self, actor: Caller) -> Right:
        return self.right_to_approve

    def describe(self, actor: Caller) -> Description | None:
        """What it will destroy, for a kind that destroys something and while it has not ended."""
        return None

    def digest(self, actor: Caller) -> str:
        description = self.describe(actor)
        return description.digest if description else ""

    def note_approval(self) -> None:
        """Called under the job's lock, to keep the job from doing more than is approved now."""

    def page_context(self, request: HttpRequest, person: Person) -> dict[str, Any]:
        return {}

    def report_csv(self, person: Person) -> HttpResponse:
        raise NotFound("report")

    def delayed_because(self) -> str | None:
        return None

    def download_url(self) -> str | None:
        return None
