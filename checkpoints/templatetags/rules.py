from django import template

from checkpoints.content.display import phrases
from checkpoints.policy import rule_sentences

register = template.Library()

register.filter("rule_sentence", rule_sentences.rule_sentence)
register.filter("field_name", rule_sentences.field_name)
register.filter("counted", phrases.count)


@register.filter
def approvals(number: int) -> str:
    return rule_sentences.APPROVALS[number]
