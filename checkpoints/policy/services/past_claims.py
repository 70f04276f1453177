"""A past action as a preview meets it: as it was claimed, and as a reader is shown it.

Whoever tries rules out chooses what they compare with. So no rule gets a masked value to compare,
or the counts would confirm a guess at it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property

from checkpoints.content.masking.credentials import DOT
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.pointers import resolve_each
from checkpoints.content.parsing.values import Value, load
from checkpoints.events import Event
from checkpoints.models import Action, Decision, Review
from checkpoints.policy.conditions import (
    FieldCondition,
    Lookup,
    NoRecord,
    Record,
    RecordCondition,
    TotalCondition,
)
from checkpoints.policy.rules import Rule
from checkpoints.policy.services.judging import facts_of
from checkpoints.policy.services.records import RecordFinder
from checkpoints.policy.totals import Owners
from checkpoints.policy.what_if import PastClaim
from checkpoints.visibility.masking import secrets_of

Ground, Status = Action.Ground, Action.Status

# The other doubts follow from what the run did. A rejection depends on the policy.
_DOUBTS = (
    *(Ground.CHANGED, Ground.DISPUTED, Ground.WENT_BACK),
    *(Ground.REPEAT, Ground.RELEASED_IN_GAP, Ground.RECOVERED),
)


class _Hidden(str):
    """Masked text. No rule's value is of this type, so a comparison with it cannot be evaluated.

    A total can still be grouped by it, as by a card's last four digits.
    """


class PastAction:
    """The action comes with its review's decisions. Raises `Damaged` and `Erased`."""

    def __init__(self, action: Action, customers: Sequence[str]) -> None:
        self.action = action
        self._review: Review | None = getattr(action, "review", None)
        self._claimed, self._known = load(action.claimed_params), secrets_of(action)
        edits = [each for each in self._decisions if each.kind == Decision.Kind.EDIT]
        edited = [(each.created_at, load(each.params)) for each in edits]
        masker = Masker(self._claimed, *(params for _, params in edited), known=self._known)
        user, *others = (masker.mask_text(each) for each in (action.run.user_id, *customers))
        self.claim = PastClaim(
            at=action.claimed_at,
            name=masker.mask_text(action.name),
            owners=Owners(user, others, str(action.run_id), action.run.agent.name),
            params=_hiding(masker.mask(self._claimed)),
            record=cache(self._record),
            warnings=cache(lambda: facts_of(action, as_claimed=True).warnings()),
            edits=[(at, _hiding(masker.mask(params))) for at, params in edited],
            turned_down_at=self._turned_down_at(),
            stands_rejected=self.was == "rejected" and not action.review.lifted,
            failed_at=action.reported_at if _has_failed(action) else None,
            was_doubted=action.ground in _DOUBTS,
        )

    @property
    def was(self) -> str:
        """How people overruled the agent, if they did."""
        if self.action.status == Status.REJECTED:
            return "rejected"
        return "edited" if self.action.encrypted_edited_params else ""

    def is_masked_for(self, rules: Sequence[Rule]) -> bool:
        """Whether one of these rules looks at a value that is masked."""
        return any(
            isinstance(value, _Hidden)
            for rule in rules
            for document, pointer in self._places(rule)
            for value in resolve_each(document, pointer)[0]
        )

    def _places(self, rule: Rule) -> Iterator[tuple[Value, str]]:
        params = self.claim.params
        for condition in rule.when:
            if isinstance(condition, FieldCondition):
                yield params, condition.field
            elif isinstance(condition, TotalCondition):
                named = (condition.field or "", condition.per)
                yield from ((params, each) for each in named if each.startswith("/"))
            elif isinstance(condition, RecordCondition):
                yield from ((params, parameter) for _, parameter in condition.lookup.match)
                if isinstance(record := self.claim.record(condition.lookup), Record):
                    yield record.value, condition.field

    @cached_property
    def _decisions(self) -> list[Decision]:
        return list(self._review.decisions.all()) if self._review else []

    @cached_property
    def _finder(self) -> RecordFinder:
        params = self.claim.params
        return RecordFinder(self.action, params, as_claimed=True, is_guess=lambda pointer: True)

    def _record(self, lookup: Lookup) -> Record | NoRecord:
        if Masker(known=self._known).mask_text(lookup.tool) != lookup.tool:
            return NoRecord.NOT_LOOKED_UP
        if isinstance(record := self._finder(lookup), NoRecord):
            return record
        masker = Masker(self._claimed, record.value, known=self._known)
        return replace(record, value=_hiding(masker.mask(record.value)))

    def _turned_down_at(self) -> datetime | None:
        action = self.action
        if action.status not in (Status.REJECTED, Status.VOID):
            return None
        if action.approved_at:
            # The review had closed with the approval, which became void later.
            voided = action.stream.entries.filter(subject_id=action.id, event=Event.ACTION_VOIDED)
            if entry := voided.order_by("-seq").first():
                return entry.at
        return (self._review and self._review.closed_at) or action.claimed_at


def overruling_reason(action: Action) -> str:
    """For the last rejection or edit. It is not masked."""
    decisions = action.review.decisions.all()
    overruling = [each for each in decisions if each.kind != Decision.Kind.APPROVE]
    return overruling[-1].reason if overruling else ""


def _has_failed(action: Action) -> bool:
    return action.status == Status.FAILED and not action.disputed_at


def _hiding(masked: Value) -> Value:
    if isinstance(masked, dict):
        return {key: _hiding(item) for key, item in masked.items()}
    if isinstance(masked, list):
        return [_hiding(item) for item in masked]
    return _Hidden(masked) if isinstance(masked, str) and DOT in masked else masked
