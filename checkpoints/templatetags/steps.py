from django import template

from checkpoints.models import Run
from checkpoints.timeline.queries.step_titles import titles_in

register = template.Library()


@register.simple_tag(takes_context=True)
def unlabelled_step(context: template.Context, run: Run, seq: int) -> str:
    """What to call a checkpoint that has no label: in a chat, what the timeline calls it."""
    # A list has many steps of one run, whose transcript is fetched once.
    if (key := f"titles in {run.id}") not in context.render_context:
        context.render_context[key] = titles_in(run)
    return context.render_context[key](seq) or f"Checkpoint {seq:,}"
