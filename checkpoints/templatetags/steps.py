from contextlib import suppress

from django import template

from audit.keys.encryption import Damaged
from checkpoints.conversations.services.transcripts import stored_transcript_of
from checkpoints.models import Run
from checkpoints.timeline.queries.step_titles import title_from_turns
from checkpoints.visibility.masking import wording_of

register = template.Library()


@register.simple_tag(takes_context=True)
def unlabelled_step(context: template.Context, run: Run, seq: int) -> str:
    """What to call a checkpoint that has no label: in a chat, what the timeline calls it."""
    # A list has many steps of one run, whose transcript is fetched once.
    if (key := f"transcript of {run.id}") not in context.render_context:
        context.render_context[key] = stored_transcript_of(run), wording_of([run])
    transcript, wording = context.render_context[key]
    # These lists lead to the rollback that mends a damaged run, so they must open.
    with suppress(Damaged):
        if transcript and (title := title_from_turns(seq, transcript, wording)):
            return title
    return f"Checkpoint {seq:,}"
