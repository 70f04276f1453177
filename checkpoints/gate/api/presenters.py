"""Claims, actions and reviews as the API gives them."""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID

from checkpoints.content.parsing.values import Raw
from checkpoints.gate.queries.earlier_actions import Earlier, Past, past_of
from checkpoints.gate.queries.handovers import handovers
from checkpoints.gate.queries.outcome_reports import result_is_typed
from checkpoints.gate.queries.recovery_gap import LostRelease, RecoveryGap
from checkpoints.gate.services.claims import Claim, repeat_claim
from checkpoints.models import Action, Review
from checkpoints.policy.reason_presenters import ReasonsData, reasons_data
from checkpoints.visibility.lookups import find_action, find_review
from checkpoints.visibility.masking import shown_idempotency_key
from checkpoints.visibility.read_log import log_repeat
from checkpoints.web.api.answers import Answer, register_repeatable
from checkpoints.web.api.presenters import lens_for, present, url_of
from checkpoints.web.services.idempotency import Memo
from tenants.access import Caller
from tenants.models import Agent, Person


class ActionData(TypedDict):
    action_id: UUID
    run_id: UUID
    key: str
    name: str
    attempt: int
    status: str
    params: Any
    summary: str
    result: Any
    error: str | None
    idempotency_key: UUID | None
    policy_version: int
    rule: str | None
    approvals_needed: int
    review_id: UUID | None
    claimed_at: datetime
    approved_at: datetime | None
    released_at: datetime | None
    reported_at: datetime | None
    reported_by: str | None
    result_typed: bool
    disputed: bool
    run_damaged: bool


class OutlineData(TypedDict):
    size: int
    outline: Any


class LedgerItemData(ActionData):
    left_out: NotRequired[dict[str, OutlineData]]


class ReviewedActionData(TypedDict):
    action_id: UUID
    key: str
    name: str
    params: Any


class DecisionData(TypedDict):
    decision: str
    by: str
    at: datetime
    reason: str
    answer: str | None
    params: Any
    digest: str
    teams: list[str]
    counts: bool


class RouteData(TypedDict):
    team: str
    escalate_to: str | None
    met: bool


class HandoverData(TypedDict):
    by: str
    at: datetime
    note: str


class ReviewData(TypedDict):
    review_id: UUID
    run_id: UUID
    run_damaged: bool
    kind: str
    status: str
    key: str | None
    summary: str
    question: str | None
    answer: str | None
    action: ReviewedActionData | None
    checkpoint_id: UUID | None
    rule: str | None
    policy_version: int | None
    digest: str
    approvals_needed: int
    routes: list[RouteData]
    waits_for: list[str]
    decisions: list[DecisionData]
    asked_by: str
    assignee: str | None
    escalated: bool
    created_at: datetime
    due_at: datetime
    url: str


class StatementData(TypedDict):
    event: str
    by: str
    at: datetime
    ok: bool | None
    result: Any
    error: str | None
    reason: str


class EarlierData(TypedDict):
    relation: str
    action: ActionData
    claimed_params: Any
    edit_dropped: bool
    why_void: str | None
    reviewers_reason: str | None
    statements: list[StatementData]


class LostReleaseData(TypedDict):
    released_at: datetime
    same_run: bool
    same_key: bool
    same_parameters: bool
    same_idempotency_key: bool


class ActionWithReasonsData(ActionData, ReasonsData):
    pass


class ReviewWithPastData(ReviewData, ReasonsData):
    released_in_gap: list[LostReleaseData]
    past: list[EarlierData]
    past_untold: int
    handover: HandoverData | None


class ClaimData(TypedDict):
    status: Literal["go", "waiting", "done"]
    action_id: UUID
    params: NotRequired[Any]
    idempotency_key: NotRequired[UUID]
    review: NotRequired[ReviewData]
    result: NotRequired[Any]


class AgentData(TypedDict):
    name: str
    suspended: bool


@present.register
def action_data(action: Action, actor: Caller) -> ActionData:
    return _action_data(action, actor, action.params, action.result)


def brief_action_data(action: Action, actor: Caller) -> LedgerItemData:
    """For an agent. Large parameters and a large result are null, and named in `left_out`."""
    assert not isinstance(actor, Person)
    left_out: dict[str, OutlineData] = {}
    for name in ("params", "result") if action.has_large_document else ():
        if (document := action.document(name)).is_large:
            left_out[name] = {"size": document.size, "outline": document.value}
    params = b"" if "params" in left_out else action.params
    data = _action_data(action, actor, params, b"" if "result" in left_out else action.result)
    return {**data, "left_out": left_out}


def _action_data(action: Action, actor: Caller, params: bytes, result: bytes) -> ActionData:
    lens = lens_for(actor, action.run, params, result)
    return {
        "action_id": action.id,
        "run_id": action.run_id,
        "key": lens.mask(action.key),
        "name": lens.mask(action.name),
        "attempt": action.attempt,
        "status": action.shown_status,
        "params": lens.json(params),
        "summary": lens.mask(action.summary),
        "result": lens.json(result),
        "error": lens.mask(action.error) or None,
        "idempotency_key": shown_idempotency_key(action, lens.masker),
        "policy_version": action.policy_version,
        "rule": action.rule or None,
        "approvals_needed": action.approvals_needed,
        "review_id": action.review.id if hasattr(action, "review") else None,
        "claimed_at": action.claimed_at,
        "approved_at": action.approved_at,
        "released_at": action.released_at,
        "reported_at": action.reported_at,
        "reported_by": action.reported_by.username if action.reported_by else None,
        "result_typed": result_is_typed(action),
        "disputed": action.disputed_at is not None,
        "run_damaged": action.run.damaged_at is not None,
    }


@present.register
def review_data(review: Review, actor: Caller) -> ReviewData:
    action, decisions = review.action, list(review.decisions.all())
    params = [action.params, action.claimed_params] if action else []
    lens = lens_for(actor, review.run, *params, *(decision.params for decision in decisions))
    return {
        "review_id": review.id,
        "run_id": review.run_id,
        "run_damaged": review.run.damaged_at is not None,
        "kind": review.kind,
        "status": review.status,
        "key": lens.mask(review.key) or None,
        "summary": lens.mask(review.summary),
        "question": lens.mask(review.question) or None,
        "answer": (lens.mask(decisions[-1].answer) or None) if decisions else None,
        "action": {
            "action_id": action.id,
            "key": lens.mask(action.key),
            "name": lens.mask(action.name),
            "params": lens.json(params[0]),
        }
        if action
        else None,
        "checkpoint_id": review.checkpoint_id,
        "rule": (action.rule or None) if action else None,
        "policy_version": action.policy_version if action else None,
        "digest": review.digest,
        "approvals_needed": review.approvals_needed,
        "routes": [
            {"team": route.team, "escalate_to": route.escalate_to or None, "met": route.met}
            for route in review.routes.all()
        ],
        "waits_for": review.awaited_teams,
        "decisions": [
            {
                "decision": decision.kind,
                "by": decision.person.username,
                "at": decision.created_at,
                "reason": lens.mask(decision.reason),
                "answer": lens.mask(decision.answer) or None,
                "params": lens.json(decision.params),
                "digest": decision.digest,
                "teams": sorted(decision.teams),
                "counts": decision.counts,
            }
            for decision in decisions
        ],
        "asked_by": review.asked_by.username if review.asked_by else review.run.agent.name,
        "assignee": review.assignee.username if review.assignee else None,
        "escalated": review.escalated_at is not None,
        "created_at": review.created_at,
        "due_at": review.due_at,
        "url": url_of(review),
    }


def with_reasons(action: Action, actor: Caller) -> ActionWithReasonsData:
    return {**action_data(action, actor), **reasons_data(action, actor)}


def with_past(review: Review, actor: Caller) -> ReviewWithPastData:
    past = past_of(review.action) if review.action else Past([], 0)
    listed = [_earlier_data(each, actor) for each in past.listed]
    lost = RecoveryGap(review.action).releases if review.action else []
    return {
        **review_data(review, actor),
        **reasons_data(review.action, actor),
        "past": listed,
        "past_untold": past.unlisted,
        "handover": _handover_data(review, actor),
        "released_in_gap": [_lost_release_data(each) for each in lost],
    }


def _handover_data(review: Review, actor: Caller) -> HandoverData | None:
    """The note is from one reviewer to another, so the agent does not get it."""
    if not isinstance(actor, Person) or not (entry := handovers([review]).get(review.id)):
        return None
    lens = lens_for(actor, review.run, review.action.params if review.action else b"")
    return {"by": entry.actor_name, "at": entry.at, "note": lens.mask(entry.content["reason"])}


def _lost_release_data(release: LostRelease) -> LostReleaseData:
    return {
        "released_at": release.event.at,
        "same_run": release.same_run,
        "same_key": release.same_key,
        "same_parameters": release.same_action,
        "same_idempotency_key": release.shares_idempotency_key,
    }


def _earlier_data(earlier: Earlier, actor: Caller) -> EarlierData:
    attempt = earlier.attempt
    results = [each.report.result for each in earlier.statements if each.report]
    lens = lens_for(actor, attempt.run, attempt.claimed_params, attempt.params, *results)
    return {
        "relation": earlier.relation,
        "action": action_data(attempt, actor),
        "claimed_params": lens.json(attempt.claimed_params),
        "edit_dropped": earlier.edit_dropped,
        "why_void": lens.mask(earlier.why_void) or None,
        "reviewers_reason": lens.mask(earlier.reviewers_reason) or None,
        "statements": [
            {
                "event": each.event,
                "by": each.who,
                "at": each.at,
                "ok": each.report.ok if each.report else None,
                "result": lens.json(each.report.result) if each.report else None,
                "error": (lens.mask(each.report.error) or None) if each.report else None,
                "reason": lens.mask(each.reason),
            }
            for each in earlier.statements
        ],
    }


@present.register
def claimed(claim: Claim, actor: Caller) -> ClaimData:
    action = claim.action
    data: ClaimData = {"status": claim.status, "action_id": action.id}
    if claim.status == "go":
        return {**data, "params": Raw(action.params), "idempotency_key": action.idempotency_key}
    if claim.status == "done":
        return {**data, "params": Raw(action.params), "result": Raw(action.result)}
    return {**data, "review": review_data(find_review(actor, action.review.id), actor)}


@present.register
def agent_data(agent: Agent, actor: Caller) -> AgentData:
    return {"name": agent.name, "suspended": agent.suspended_at is not None}


def answer_claim(claim: Claim) -> Answer:
    return Answer(claim, {"go": 201, "waiting": 202, "done": 200}[claim.status])


def _remember_claim(answer: Answer) -> Memo:
    claim: Claim = answer.subject
    return {"id": str(claim.action.id), "was_go": claim.status == "go"}


def _recall_claim(memo: Memo, actor: Caller) -> Answer:
    action = find_action(actor, UUID(memo["id"]))
    claim = repeat_claim(action, actor=actor, was_go=memo["was_go"])
    log_repeat(action, actor=actor)
    return answer_claim(claim)


register_repeatable(Claim, "Claim", _remember_claim, _recall_claim)
