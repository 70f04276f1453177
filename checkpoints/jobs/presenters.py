"""Jobs as the API gives them."""

from datetime import datetime
from typing import Annotated, TypedDict
from uuid import UUID

from checkpoints.content.display.descriptions import Description
from checkpoints.models import Job, JobItem
from checkpoints.visibility.masking import masked
from checkpoints.web.api.presenters import ProgressData, present, url_of
from tenants.access import Caller

Digest = Annotated[str, "That of the description which you read. If it has changed, you get 409."]


class PointData(TypedDict):
    kind: str
    count: int
    text: str
    is_warning: bool


class DescriptionData(TypedDict):
    points: list[PointData]
    digest: str


class JobData(TypedDict):
    job_id: UUID
    kind: str
    status: str
    run_id: UUID | None
    asked_by: str
    approved_by: str | None
    progress: ProgressData
    error: str | None
    delayed_because: str | None
    created_at: datetime
    url: str
    download_url: str | None


class JobItemData(TypedDict):
    run_id: UUID
    target_id: UUID | None
    stay_done: list[UUID]
    outcome: str


def description_data(description: Description) -> DescriptionData:
    points = [
        PointData(kind=each.kind, count=each.count, text=each.text, is_warning=each.is_warning)
        for each in description.points
    ]
    return {"points": points, "digest": description.digest}


@present.register
def job_data(job: Job, actor: Caller) -> JobData:
    return {
        "job_id": job.id,
        "kind": job.kind,
        "status": job.status,
        "run_id": job.run_id,
        "asked_by": job.asked_by.username,
        "approved_by": job.approved_by.username if job.approved_by else None,
        "progress": {"done": job.shown_steps_done, "total": job.shown_steps},
        "error": masked(job.error) or None,
        "delayed_because": job.definition.delayed_because(),
        "created_at": job.created_at,
        "url": url_of(job),
        "download_url": job.definition.download_url(),
    }


@present.register
def job_item_data(item: JobItem, actor: Caller) -> JobItemData:
    return {
        "run_id": item.run_id,
        "target_id": item.target_id,
        "stay_done": item.acknowledged if item.job.kind == Job.Kind.BULK_ROLLBACK else [],
        "outcome": item.outcome,
    }
