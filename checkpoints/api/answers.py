"""A route's answer: how it is sent, and how it is remembered for an `Idempotency-Key`."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpResponse

from checkpoints.api.paging import Page
from checkpoints.api.presenting import present
from checkpoints.models import Action, Checkpoint, Hold, Job, Note, Review, Run
from checkpoints.queries import finding
from checkpoints.reading.values import dump
from checkpoints.services.claims import Claim, repeat_claim
from checkpoints.services.idempotency import Memo
from checkpoints.services.resuming import Resumption, repeat_resumption
from checkpoints.services.viewing import log_repeat
from tenants.access import Caller

POLL_AFTER_SECONDS = 5

_FINDERS: dict[
    str, Callable[[Caller, UUID], Run | Checkpoint | Action | Review | Job | Note | Hold]
] = {
    "Run": finding.find_run,
    "Checkpoint": finding.find_checkpoint,
    "Action": finding.find_action,
    "Review": finding.find_review,
    "Job": finding.find_job,
    "Note": finding.find_note,
    "Hold": finding.find_hold,
}


@dataclass(frozen=True)
class Answer:
    subject: Any
    status: int = HTTPStatus.OK


def answer_claim(claim: Claim) -> Answer:
    return Answer(claim, {"go": 201, "waiting": 202, "done": 200}[claim.status])


def answer_resumption(resumption: Resumption) -> Answer:
    return Answer(resumption, 202 if resumption.waiting else 200)


def respond(answer: Answer, actor: Caller) -> HttpResponse:
    subject = answer.subject
    if isinstance(subject, Page):
        data: object = {
            "results": [present(row, actor) for row in subject.rows],
            "next": subject.next,
        }
    else:
        data = present(subject, actor)
    response = HttpResponse(dump(data), status=answer.status, content_type="application/json")
    response["Cache-Control"] = "no-store"
    if _is_waiting(answer):
        response["Retry-After"] = POLL_AFTER_SECONDS
    return response


def memo_of(answer: Answer) -> Memo | None:
    """None for "waiting", and for what is the same however often it is asked."""
    subject, kind = answer.subject, type(answer.subject).__name__
    if _is_waiting(answer):
        return None
    if isinstance(subject, Claim):
        return {"kind": kind, "id": str(subject.action.id), "was_go": subject.status == "go"}
    if isinstance(subject, Resumption):
        lease = subject.lease and str(subject.lease)
        return {
            "kind": kind,
            "id": str(subject.run.id),
            "seq": subject.run.head_seq,
            "lease": lease,
        }
    if kind in _FINDERS:
        return {"kind": kind, "id": str(subject.id), "status": answer.status}
    return None


def recall(memo: Memo, actor: Caller) -> Answer:
    row_id = UUID(memo["id"])
    if memo["kind"] == Claim.__name__:
        action = finding.find_action(actor, row_id)
        answer = answer_claim(repeat_claim(action, actor=actor, was_go=memo["was_go"]))
        log_repeat(action, actor=actor)
    elif memo["kind"] == Resumption.__name__:
        run = finding.find_run(actor, row_id)
        answer = Answer(repeat_resumption(run, actor=actor, seq=memo["seq"], lease=memo["lease"]))
        log_repeat(run, actor=actor)
    else:
        answer = Answer(_FINDERS[memo["kind"]](actor, row_id), memo["status"])
        log_repeat(answer.subject, actor=actor)
    return answer


def _is_waiting(answer: Answer) -> bool:
    return answer.status == HTTPStatus.ACCEPTED and not isinstance(answer.subject, Job)
