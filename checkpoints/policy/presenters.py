"""A policy as the API gives it."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from checkpoints.content.parsing.values import Raw
from checkpoints.models import Policy
from checkpoints.policy.services.effect import PREVIEW_DAYS, Effect, Work
from checkpoints.policy.services.preview import ShownOverruled
from checkpoints.web.api.presenters import present, url_of
from tenants.access import Caller


class PolicyData(TypedDict):
    version: int
    rules: Any
    proposed_by: str | None
    approved_by: str | None
    created_at: datetime


class WorkData(TypedDict):
    free: int
    waiting: int
    denied: int
    approvals: int
    by_team: dict[str, int]


class OverruledData(TypedDict):
    action_id: UUID
    url: str
    title: str
    claimed_at: datetime
    was: str
    reason: str
    rule: str
    certain: bool


class PolicyEffectData(TypedDict):
    days: int
    until: datetime
    actions: int
    stricter: int
    looser: int
    freed: int
    unclear: int
    by_rule: dict[str, int]
    in_force: WorkData
    draft: WorkData
    overruled: list[OverruledData]
    masked: int
    damaged: int


@present.register
def policy_data(policy: Policy, actor: Caller) -> PolicyData:
    return {
        "version": policy.version,
        "rules": Raw(policy.rules.encode()),
        "proposed_by": policy.proposed_by.username if policy.proposed_by else None,
        "approved_by": policy.approved_by.username if policy.approved_by else None,
        "created_at": policy.created_at,
    }


def effect_data(effect: Effect, overruled: list[ShownOverruled]) -> PolicyEffectData:
    return {
        "days": PREVIEW_DAYS,
        "until": effect.until,
        "actions": effect.total,
        "stricter": effect.stricter,
        "looser": effect.looser,
        "freed": effect.freed,
        "unclear": effect.unclear,
        "by_rule": dict(effect.by_rule),
        "in_force": _work_data(effect.now),
        "draft": _work_data(effect.draft),
        "overruled": [_overruled_data(each) for each in overruled],
        "masked": effect.masked,
        "damaged": effect.damaged,
    }


def _work_data(work: Work) -> WorkData:
    return {
        "free": work.free,
        "waiting": work.waiting,
        "denied": work.denied,
        "approvals": work.approvals,
        "by_team": dict(work.teams),
    }


def _overruled_data(overruled: ShownOverruled) -> OverruledData:
    action = overruled.action
    return {
        "action_id": action.id,
        "url": url_of(action),
        "title": overruled.title,
        "claimed_at": action.claimed_at,
        "was": overruled.found.was,
        "reason": overruled.reason,
        "rule": overruled.found.rule,
        "certain": overruled.found.is_certain,
    }
