from django import template

from checkpoints.reading import visible as marks
from checkpoints.reading.masking import mask_text

register = template.Library()


@register.filter
def shown(text: object) -> str:
    """For any text that an agent or a person wrote: masked, with hidden characters made visible."""
    return marks.visible(mask_text(str(text)))
