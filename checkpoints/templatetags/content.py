from django import template

from checkpoints.visibility.masking import shown

register = template.Library()
register.filter(shown)
