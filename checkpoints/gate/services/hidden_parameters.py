"""Refuse to approve masked parameters: an agent can hide any value by calling it a password."""

from audit.refusals import Refusal
from checkpoints.content.display.phrases import cut
from checkpoints.content.display.sentences import joined
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.lens import Lens
from checkpoints.content.masking.masker import hidden_parameters
from checkpoints.content.parsing.values import Value
from checkpoints.events import Event
from checkpoints.gate.services.deciders import is_eligible
from checkpoints.models import Review
from tenants.access import Right, may, people_with
from tenants.models import Person, Role

_MOST_NAMED = 5
_OTHERWISE = "You can reject the action, or replace a hidden value."


def require_visible_parameters(review: Review, params: Value, lens: Lens, person: Person) -> None:
    """Refuse if `lens`, the review's own, hides an ordinary parameter that was not revealed."""
    assert lens.masker is not None
    assert review.action is not None
    hidden = hidden_parameters(params, lens.masker)
    names = [f"“{cut(visible(each[1:]), 60)}”" if each else "the value" for each in hidden]
    if hidden_parameters(review.action.name, lens.masker):
        names.insert(0, "the action’s name")
    if not names or has_revealed(review, person):
        return
    detail = (
        f"Masking hides {_some_of(names)}, and nobody approves what they cannot see. "
        f"{_who_can_help(review, person)}"
    )
    raise Refusal("hidden_parameter", detail, stream=review.stream, parameters=hidden[:100])


def has_revealed(review: Review, person: Person) -> bool:
    """Whether the person has revealed the parameters since they were last edited."""
    entries = review.stream.entries
    edit = entries.filter(event=Event.REVIEW_EDITED, subject_id=review.id).order_by("-seq").first()
    return entries.filter(
        event=Event.CONTENT_REVEALED,
        actor_id=person.id,
        subject_id__in=[review.id, review.action_id],
        seq__gt=edit.seq if edit else 0,
    ).exists()


def _who_can_help(review: Review, person: Person) -> str:
    run = review.run
    if may(person, Right.REVEAL, run.tenant_id):
        return "Reveal it with a reason first."
    able = people_with(run.tenant, Role.REVEAL)
    if run.restricted:
        able = able.filter(rungrant__content_object=run)
    if names := [each.username for each in able if is_eligible(review, each)]:
        return f"{_some_of(names)} can reveal it and decide. {_OTHERWISE}"
    return f"An admin can give a reviewer the right to reveal. {_OTHERWISE}"


def _some_of(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return joined([*names[:_MOST_NAMED], *([f"{rest:,} more"] if rest > 0 else [])])
