from django import template

from checkpoints.reading import phrases, rule_words

register = template.Library()

register.filter("rule_sentence", rule_words.rule_sentence)
register.filter("counted", phrases.count)


@register.filter
def approvals(number: int) -> str:
    return rule_words.APPROVALS[number]
