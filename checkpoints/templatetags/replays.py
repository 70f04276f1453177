from typing import Any

from django import template

from checkpoints.models import Action, ReplayCase, Run

register = template.Library()

_MOST_READ = 200
_MOST_SHOWN = 8


@register.inclusion_tag("replays/of_run.html")
def replayed_cases(run: Run, action: Action | None = None) -> dict[str, Any]:
    """The newest cases that were made of a run, or of one action. Who sees the run sees these."""
    cases = ReplayCase.objects.filter(source=run).select_related("replay__agent", "replay__job")
    newest = cases.order_by("-created_at")[:_MOST_READ]
    own = [case for case in newest if not action or str(action.id) in case.action_ids]
    return {"cases": own[:_MOST_SHOWN]}
