"""Replays and their cases as the API gives them."""

from datetime import datetime
from typing import TypedDict
from uuid import UUID

from django.conf import settings

from checkpoints.models import Job, Replay, ReplayCase
from checkpoints.replays.queries.replays import find_replay, progress_of
from checkpoints.replays.services.starting import StartedReplay
from checkpoints.replays.services.viewing import view_replay
from checkpoints.visibility.masking import masked
from checkpoints.web.api.answers import Answer, register_repeatable
from checkpoints.web.api.presenters import lens_for, present
from checkpoints.web.services.idempotency import Memo
from tenants.access import Caller
from tenants.models import AgentKey


class SignOffData(TypedDict):
    accepted: bool
    by: str
    at: datetime
    reason: str


class ReplayData(TypedDict):
    replay_id: UUID
    url: str
    agent: str
    step: str | None
    version: str | None
    status: str
    counts: dict[str, int]
    readings: dict[str, int]
    cases: int
    pending: int
    created_at: datetime
    key_expires_at: datetime | None
    sign_off: SignOffData | None


class StartedReplayData(ReplayData):
    key: str | None


class CaseData(TypedDict):
    case_id: UUID
    url: str
    action_ids: list[UUID]
    fork_run_id: UUID | None
    user_id: str | None
    run: str | None
    verdict: str | None
    readings: list[str]
    kind: str
    framework: str | None
    cut: bool
    tries: int
    last_call_at: datetime | None
    why_not_run: str | None
    live_calls: list[str]


@present.register
def replay_data(replay: Replay, actor: Caller) -> ReplayData:
    progress = progress_of(replay, actor)

    def shown(text: str) -> str | None:
        return (text if isinstance(actor, AgentKey) else text and masked(text, replay.job)) or None

    return {
        "replay_id": replay.id,
        "url": settings.WAYPOST_URL + replay.get_absolute_url(),
        "agent": replay.agent.name,
        "step": shown(replay.step),
        "version": shown(replay.version),
        "status": progress.status.value,
        "counts": progress.counts,
        "readings": progress.readings,
        "cases": progress.cases,
        "pending": progress.pending,
        "created_at": replay.job.created_at,
        "key_expires_at": replay.key.expires_at,
        "sign_off": _sign_off_data(replay, replay.sign_off) if replay.sign_off else None,
    }


def _sign_off_data(replay: Replay, job: Job) -> SignOffData:
    return {
        "accepted": bool(replay.accepted),
        "by": job.asked_by.username,
        "at": job.created_at,
        "reason": masked(job.reason),
    }


@present.register
def started_data(started: StartedReplay, actor: Caller) -> StartedReplayData:
    return {**replay_data(started.replay, actor), "key": started.key}


@present.register
def case_data(case: ReplayCase, actor: Caller) -> CaseData:
    fork, lens = case.fork, lens_for(actor, case.run)
    shows_content = not (isinstance(actor, AgentKey) and actor.is_spent)
    return {
        "case_id": case.id,
        "url": settings.WAYPOST_URL + case.get_absolute_url(),
        "action_ids": case.action_ids,
        "fork_run_id": case.fork_id,
        "user_id": lens.mask(fork.user_id) if fork and shows_content else None,
        "run": fork.name if fork and shows_content else None,
        "verdict": case.verdict or None,
        "readings": case.readings,
        "kind": case.kind,
        "framework": (case.start.framework if case.start else "") or None,
        "cut": case.is_cut,
        "tries": case.tries,
        "last_call_at": fork.last_call_at if fork else None,
        "why_not_run": (lens.mask(case.why_not_run) if shows_content else "") or None,
        "live_calls": [*map(lens.mask, case.live_calls)] if shows_content else [],
    }


def _remember_start(answer: Answer) -> Memo:
    return {"id": str(answer.subject.replay.id)}


def _recall_start(memo: Memo, actor: Caller) -> Answer:
    replay = find_replay(actor, UUID(memo["id"]))
    view_replay(replay, actor=actor)
    return Answer(StartedReplay(replay, None), 202, is_final=True)


register_repeatable(StartedReplay, "Replay", _remember_start, _recall_start)
