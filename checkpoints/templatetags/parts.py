from urllib.parse import urlencode

from django import template

from checkpoints.runs.queries.steps import comparison_url

register = template.Library()
register.simple_tag(comparison_url)


@register.simple_tag
def part_url(address: str, pointer: str, offset: int = 0) -> str:
    """The URL of a part that was left out of a page. `requested_part` parses it."""
    query = urlencode({"at": pointer} | ({"from": offset} if offset else {}))
    return f"{address}{'&' if '?' in address else '?'}{query}"
