from django import template

from checkpoints.queries.masking import masked
from checkpoints.reading import visible as marks

register = template.Library()


@register.filter
def shown(text: object, row: object = None) -> str:
    """For any text that an agent or a person wrote: masked, with hidden characters made visible.

    A row's own text is masked as its run is. Text that was made from it needs `|shown:row`.
    """
    return marks.visible(masked(text, row))
