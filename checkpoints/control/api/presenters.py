"""A resumed run and a bulk preview as the API gives them."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import TypedDict
from uuid import UUID

from checkpoints.control.queries.resume import (
    add_status_flags,
    ledger_of,
    pending_reviews_of,
    short_ledger_of,
)
from checkpoints.control.services.resume import Resumption, repeat_resumption
from checkpoints.gate.api.presenters import (
    LedgerItemData,
    ReviewData,
    action_data,
    brief_action_data,
    review_data,
)
from checkpoints.jobs.presenters import JobItemData
from checkpoints.models import Run
from checkpoints.runs.api.presenters import CheckpointData, RunData, run_data, with_state
from checkpoints.visibility.lookups import find_run
from checkpoints.visibility.read_log import log_repeat
from checkpoints.web.api.answers import Answer, register_repeatable
from checkpoints.web.api.presenters import present
from checkpoints.web.services.idempotency import Memo
from tenants.access import Caller

_FEW_REVIEWS = 10


class ResumedData(TypedDict):
    run: RunData
    lease: UUID | None
    checkpoint: CheckpointData | None
    actions: list[LedgerItemData]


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


class BriefResumption(Resumption):
    """For a caller who asked for a `brief_ledger`."""


@present.register
def resumed(resumption: Resumption, actor: Caller) -> dict[str, object]:
    """A `ResumedData` or a `ResumeWaitingData`, with an iterator for a list that is streamed."""
    run, head = resumption.run, resumption.head
    if resumption.waiting:
        reviews = (review_data(each, actor) for each in pending_reviews_of(run, actor))
        first = [*islice(reviews, _FEW_REVIEWS + 1)]
        return {
            "run": run_data(run, actor),
            "reviews": chain(first, reviews) if len(first) > _FEW_REVIEWS else first,
        }
    if not hasattr(run, "ready"):
        add_status_flags(run)
    return {
        "run": run_data(run, actor),
        "lease": resumption.lease,
        "checkpoint": with_state(head, actor) if head else None,
        "actions": _ledger(run, actor, brief=isinstance(resumption, BriefResumption)),
    }


def _ledger(run: Run, actor: Caller, *, brief: bool) -> Iterable[object]:
    data = brief_action_data if brief else action_data
    short = short_ledger_of(run)
    if short is not None and (brief or not any(each.has_large_document for each in short)):
        return [data(action, actor) for action in short]
    return (data(action, actor) for action in ledger_of(run, brief=brief))


def answer_resumption(resumption: Resumption, *, brief_ledger: bool = False) -> Answer:
    subject = BriefResumption(**vars(resumption)) if brief_ledger else resumption
    return Answer(subject, 202 if resumption.waiting else 200)


def _remember_resumption(answer: Answer) -> Memo:
    run, lease = answer.subject.run, answer.subject.lease
    return {"id": str(run.id), "seq": run.head_seq, "lease": lease and str(lease)}


def _recall_resumption(memo: Memo, actor: Caller, *, brief_ledger: bool = False) -> Answer:
    run = find_run(actor, UUID(memo["id"]))
    resumption = repeat_resumption(run, actor=actor, seq=memo["seq"], lease=memo["lease"])
    log_repeat(run, actor=actor)
    return answer_resumption(resumption, brief_ledger=brief_ledger)


register_repeatable(Resumption, "Resumption", _remember_resumption, _recall_resumption)
_recall_brief = partial(_recall_resumption, brief_ledger=True)
register_repeatable(BriefResumption, "BriefResumption", _remember_resumption, _recall_brief)
