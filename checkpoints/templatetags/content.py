from django import template

from checkpoints.content.display.visible_text import visible
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action
from checkpoints.search.queries.references import references_of
from checkpoints.visibility.masking import shown

register = template.Library()
register.filter(shown)
register.filter(references_of)
# For text that is already masked, or that was revealed.
register.filter(visible)


@register.filter
def action_title(action: Action, limit: int) -> str:
    return title_of(action, limit=limit)
