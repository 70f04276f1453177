"""What a draft or a proposal would have done, for the pages of both."""

from typing import Any

from django.http import HttpRequest

from audit.refusals import Refusal
from checkpoints.models import Job
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services.effect import PREVIEW_DAYS
from checkpoints.policy.services.preview import may_preview, preview_policy, show_overruled
from checkpoints.web.pages.paging import slice_of
from tenants.models import Tenant
from tenants.pages.current import signed_in
from tenants.pages.errors import record_refusal


def effect_context(request: HttpRequest, tenant: Tenant, rules: bytes) -> dict[str, Any]:
    """The context of `policy/effect.html`."""
    person = signed_in(request)
    if not may_preview(person, tenant):
        return {"effect_is_withheld": True}
    try:
        effect = preview_policy(tenant, actor=person, rules=rules)
    except Refusal as refusal:
        record_refusal(request, refusal)
        return {"no_effect_because": refusal.detail}
    if isinstance(effect, Job):
        return {"preview_job": effect, "days": PREVIEW_DAYS}
    page = slice_of(request, effect.overruled)
    now, draft = effect.now, effect.draft
    teams = sorted(now.teams.keys() | draft.teams.keys(), key=lambda team: (not team, team))
    saved = now.approvals - draft.approvals
    return {
        "effect": effect,
        "days": PREVIEW_DAYS,
        "overruled": show_overruled(tenant, page.rows, actor=person),
        "overruled_page": page,
        "teams": [(team, now.teams[team], draft.teams[team]) for team in teams],
        "approvals_saved": saved,
        "percent": round(100 * abs(saved) / now.approvals) if now.approvals else None,
        "by_rule": [
            (rule.name, effect.by_rule[rule.name], effect.unclear_by_rule[rule.name])
            for rule in load_rules(rules)
        ],
        "without_rule": effect.by_rule[""],
    }
