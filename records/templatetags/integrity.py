from django import template

from records.queries.integrity import standing

register = template.Library()

# For the pages of apps that may not import this one.
register.simple_tag(standing, name="log_standing")
