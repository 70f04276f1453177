"""A policy as the API gives it."""

from datetime import datetime
from typing import Any, TypedDict

from checkpoints.content.parsing.values import Raw
from checkpoints.models import Policy
from checkpoints.web.api.presenters import present
from tenants.access import Caller


class PolicyData(TypedDict):
    version: int
    rules: Any
    proposed_by: str | None
    approved_by: str | None
    created_at: datetime


class PolicyEffectData(TypedDict):
    days: int
    actions: int
    stricter: int
    looser: int
    freed: int
    unclear: int
    by_rule: dict[str, int]


@present.register
def policy_data(policy: Policy, actor: Caller) -> PolicyData:
    return {
        "version": policy.version,
        "rules": Raw(policy.rules.encode()),
        "proposed_by": policy.proposed_by.username if policy.proposed_by else None,
        "approved_by": policy.approved_by.username if policy.approved_by else None,
        "created_at": policy.created_at,
    }
