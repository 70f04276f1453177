"""A resumed run and a bulk preview as the API gives them."""

from datetime import datetime
from typing import TypedDict
from uuid import UUID

from checkpoints.control.queries.resume import add_status_flags, ledger_of
from checkpoints.control.services.resume import Resumption, repeat_resumption
from checkpoints.gate.api.presenters import ActionData, ReviewData, action_data, review_data
from checkpoints.jobs.presenters import JobItemData
from checkpoints.models import Review
from checkpoints.runs.api.presenters import CheckpointData, RunData, run_data, with_state
from checkpoints.visibility.lookups import find_run, reviews_for
from checkpoints.visibility.read_log import log_repeat
from checkpoints.web.api.answers import Answer, register_repeatable
from checkpoints.web.api.presenters import present
from checkpoints.web.services.idempotency import Memo
from tenants.access import Caller


class ResumedData(TypedDict):
    run: RunData
    lease: UUID | None
    checkpoint: CheckpointData | None
    actions: list[ActionData]


class ResumeWaitingData(TypedDict):
    run: RunData
    reviews: list[ReviewData]


class LeftOutData(TypedDict):
    run_id: UUID
    why: str


class BulkPreviewData(TypedDict):
    previewed_at: datetime
    runs: list[JobItemData]
    left_out: list[LeftOutData]


@present.register
def resumed(resumption: Resumption, actor: Caller) -> ResumedData | ResumeWaitingData:
    run, head = resumption.run, resumption.head
    if resumption.waiting:
        pending = reviews_for(actor).filter(run=run, status=Review.Status.PENDING)
        reviews = [review_data(each, actor) for each in pending.order_by("-kind", "created_at")]
        return {"run": run_data(run, actor), "reviews": reviews}
    if not hasattr(run, "ready"):
        add_status_flags(run)
    return {
        "run": run_data(run, actor),
        "lease": resumption.lease,
        "checkpoint": with_state(head, actor) if head else None,
        "actions": [action_data(action, actor) for action in ledger_of(run)],
    }


def answer_resumption(resumption: Resumption) -> Answer:
    return Answer(resumption, 202 if resumption.waiting else 200)


def _remember_resumption(answer: Answer) -> Memo:
    run, lease = answer.subject.run, answer.subject.lease
    return {"id": str(run.id), "seq": run.head_seq, "lease": lease and str(lease)}


def _recall_resumption(memo: Memo, actor: Caller) -> Answer:
    run = find_run(actor, UUID(memo["id"]))
    resumption = repeat_resumption(run, actor=actor, seq=memo["seq"], lease=memo["lease"])
    log_repeat(run, actor=actor)
    return Answer(resumption)


register_repeatable(Resumption, "Resumption", _remember_resumption, _recall_resumption)
