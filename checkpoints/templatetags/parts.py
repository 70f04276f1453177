from django import template

from checkpoints.runs.queries.steps import comparison_url
from checkpoints.web.pages.parts import part_url

register = template.Library()
register.simple_tag(comparison_url)
register.simple_tag(part_url)
