"""A route's answer: how it is sent, and how it is remembered for an `Idempotency-Key`."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from checkpoints.content.parsing.values import dump
from checkpoints.models import Action, Checkpoint, Hold, Job, Note, Review, Run
from checkpoints.visibility import lookups
from checkpoints.visibility.read_log import log_repeat
from checkpoints.web.api.paging import Page
from checkpoints.web.api.presenters import present
from checkpoints.web.api.streaming import chunks_of, is_streamed
from checkpoints.web.services.idempotency import Memo
from tenants.access import Caller

POLL_AFTER_SECONDS = 5


@dataclass(frozen=True)
class Answer:
    subject: Any
    status: int = HTTPStatus.OK
    headers: dict[str, str] | None = None
    # For a 202 that started something, so that the request is not to be sent again.
    is_final: bool = False


def respond(answer: Answer, actor: Caller) -> HttpResponseBase:
    subject = answer.subject
    if isinstance(subject, StreamingHttpResponse):
        return subject
    if isinstance(subject, Page):
        data: object = {
            "results": [present(row, actor) for row in subject.rows],
            "next": subject.next,
        }
    else:
        data = present(subject, actor)
    headers = {"Content-Type": "application/json", "Cache-Control": "no-store"}
    headers |= answer.headers or {}
    response: HttpResponseBase
    if isinstance(data, dict) and is_streamed(data):
        response = StreamingHttpResponse(chunks_of(data), status=answer.status, headers=headers)
    else:
        response = HttpResponse(dump(data), status=answer.status, headers=headers)
    if _is_waiting(answer):
        response["Retry-After"] = POLL_AFTER_SECONDS
    return response


def _is_waiting(answer: Answer) -> bool:
    has_started = answer.is_final or isinstance(answer.subject, Job)
    return answer.status == HTTPStatus.ACCEPTED and not has_started


@dataclass(frozen=True)
class _Repeatable:
    kind: str
    remember: Callable[[Answer], Memo]
    recall: Callable[[Memo, Caller], Answer]


_REPEATABLE: dict[type, _Repeatable] = {}


def register_repeatable(
    subject: type,
    kind: str,
    remember: Callable[[Answer], Memo],
    recall: Callable[[Memo, Caller], Answer],
) -> None:
    """Say how to give an answer again. `kind` is stored with the memo, so it must not change."""
    _REPEATABLE[subject] = _Repeatable(kind, remember, recall)


def memo_of(answer: Answer) -> Memo | None:
    """What to store for a repeat. None for "waiting", and for answers that need no memo."""
    repeatable = _REPEATABLE.get(type(answer.subject))
    if repeatable is None or _is_waiting(answer):
        return None
    return {"kind": repeatable.kind, **repeatable.remember(answer)}


def recall(memo: Memo, actor: Caller) -> Answer:
    [repeatable] = [each for each in _REPEATABLE.values() if each.kind == memo["kind"]]
    return repeatable.recall(memo, actor)


def _register_row(model: type, kind: str, find: Callable[[Caller, UUID], Any]) -> None:
    def remember(answer: Answer) -> Memo:
        return {"id": str(answer.subject.id), "status": answer.status}

    def recall_row(memo: Memo, actor: Caller) -> Answer:
        row = find(actor, UUID(memo["id"]))
        log_repeat(row, actor=actor)
        return Answer(row, memo["status"])

    register_repeatable(model, kind, remember, recall_row)


_register_row(Run, "Run", lookups.find_run)
_register_row(Checkpoint, "Checkpoint", lookups.find_checkpoint)
_register_row(Action, "Action", lookups.find_action)
_register_row(Review, "Review", lookups.find_review)
_register_row(Job, "Job", lookups.find_job)
_register_row(Note, "Note", lookups.find_note)
_register_row(Hold, "Hold", lookups.find_hold)
