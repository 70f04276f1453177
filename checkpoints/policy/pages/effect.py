"""What a draft or a proposal would have done, for the pages of both."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from audit.refusals import Refusal
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services.preview import PREVIEW_DAYS, may_preview, preview_policy
from tenants.models import Tenant
from tenants.pages.current import signed_in
from tenants.pages.errors import record_refusal


def effect_context(request: HttpRequest, tenant: Tenant, rules: bytes) -> dict[str, Any]:
    """The context of `policy/effect.html`. `?since=` goes on where a preview stopped."""
    person = signed_in(request)
    if not may_preview(person, tenant):
        return {"effect_is_withheld": True}
    try:
        effect = preview_policy(tenant, actor=person, rules=rules, since=_since(request))
    except Refusal as refusal:
        record_refusal(request, refusal)
        return {"no_effect_because": refusal.detail}
    now, draft = effect.now, effect.draft
    teams = sorted(now.teams.keys() | draft.teams.keys(), key=lambda team: (not team, team))
    saved = now.approvals - draft.approvals
    return {
        "effect": effect,
        "days": PREVIEW_DAYS,
        "is_a_part": bool(effect.next_since or _since(request)),
        "teams": [(team, now.teams[team], draft.teams[team]) for team in teams],
        "approvals_saved": saved,
        "percent": round(100 * abs(saved) / now.approvals) if now.approvals else None,
        "by_rule": [
            (rule.name, effect.by_rule[rule.name], effect.unclear_by_rule[rule.name])
            for rule in load_rules(rules)
        ],
        "without_rule": effect.by_rule[""],
    }


def _since(request: HttpRequest) -> datetime | None:
    with suppress(ValueError):
        since = datetime.fromisoformat(request.GET.get("since", ""))
        return since if timezone.is_aware(since) else None
    return None
