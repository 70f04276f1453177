from django import template

from records.queries.integrity import integrity_status

register = template.Library()

# For the pages of apps that may not import this one.
register.simple_tag(integrity_status)
