import re

from django import template

register = template.Library()


@register.filter
def initials(username: str) -> str:
    return "".join(part[0] for part in re.findall(r"[^\W_]+", username)[:2]).upper()
