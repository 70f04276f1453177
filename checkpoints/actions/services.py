"""List a tenant's actions as one reader sees them. The caller logs what it shows or adds up."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast
from uuid import UUID

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Length

from audit.keys.encryption import Damaged
from audit.refusals import Invalid
from checkpoints.actions.comparisons import Comparison, all_hold
from checkpoints.actions.queries import filter_actions, status_of
from checkpoints.actions.totals import Totals
from checkpoints.content.grounds.shown import LABELS, ActionWarning
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, load
from checkpoints.grounds.services import warnings_of
from checkpoints.grounds.services.warning_bits import may_carry
from checkpoints.models import Action
from checkpoints.models.action import ANY_WARNING, ActionQuerySet
from checkpoints.visibility.masking import lens_of, masked
from tenants.access import Caller, Right, require
from tenants.models import Tenant

logger = logging.getLogger(__name__)

ANY = "any"
# Comparing, adding up and downloading all decrypt and mask every action.
MOST_READ = 10_000
MOST_BYTES = 16 * 1024 * 1024
MOST_UNEXAMINED = 200
_AT_ONCE = 200


@dataclass
class Reading:
    """What came of reading every action of a list."""

    read: list[Action]
    matches: list[Action] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    not_compared: int = 0
    other_fields: Counter[str] = field(default_factory=Counter)
    """The parameters of some actions that could not be compared."""


class ActionList:
    """`rows` are the candidates, newest first, and `confirm` keeps those that really belong."""

    def __init__(self, tenant: Tenant, *, actor: Caller, warning: str = "", **filters: Any) -> None:
        # Agents may not list actions, since they could learn how to avoid a warning.
        require(actor, Right.READ_LOG, tenant.id)
        self._actor, self._name = actor, filters.get("name")
        self._codes = set(LABELS) if warning == ANY else {warning} - {""}
        self._warnings: dict[UUID, list[ActionWarning]] = {}
        # Those that were met and cannot be read. Whatever shows the list names them.
        self.damaged: dict[UUID, Action] = {}
        # A page shows only a warning's label. A download sets this before it asks for any.
        self.in_words = False
        self.rows = filter_actions(actor, tenant, **filters)
        if self._codes:
            self.require_examined()
            self.rows = self.rows.filter(may_carry(self._codes))

    def require_examined(self) -> None:
        unexamined = self.rows.filter(may_carry(LABELS), warning_bits=ANY_WARNING, findings=None)
        if unexamined[MOST_UNEXAMINED:].exists():
            raise Invalid.field(
                "warning",
                f"More than {MOST_UNEXAMINED} of these actions are still to be examined for "
                "warnings, which happens in the background. Try later, or choose fewer days.",
            )

    def confirm(self, actions: list[Action]) -> list[Action]:
        if self._name:
            actions = [each for each in actions if masked(each.name) == self._name]
        if not self._codes:
            return actions
        warnings = self.warnings(actions)
        return [each for each in actions if self._codes & {w.code for w in warnings[each.id]}]

    def warnings(self, actions: Sequence[Action]) -> dict[UUID, list[ActionWarning]]:
        due = [each for each in actions if each.warning_bits and each.id not in self._warnings]
        for start in range(0, len(due), _AT_ONCE):
            self._examine(due[start : start + _AT_ONCE])
        return {each.id: self._warnings.get(each.id, []) for each in actions}

    def _examine(self, actions: list[Action]) -> None:
        try:
            self._warnings |= warnings_of(actions, self._actor, in_words=self.in_words)
        except Damaged as damage:
            if len(actions) == 1:
                self._note(actions[0], damage)
            else:
                for action in actions:
                    self._examine([action])

    def readable(self, actions: Sequence[Action]) -> list[Action]:
        for action in actions:
            try:
                _ = action.document("claimed_params"), action.document("params"), action.summary
            except Damaged as damage:
                self._note(action, damage)
        return [each for each in actions if each.id not in self.damaged]

    def _note(self, action: Action, damage: Damaged) -> None:
        if action.id not in self.damaged:
            logger.error("Action %s cannot be listed: %s", action.id, damage)
        self.damaged[action.id] = action

    def fits(self, most: int | None = None) -> bool:
        """Whether there are few and small enough to read all. It decrypts nothing."""
        most = most or MOST_READ
        size = Length("encrypted_claimed_params") + Length("encrypted_edited_params")
        first = self.rows.annotate(size=size).values("size")[: most + 1]
        found = first.aggregate(count=Count("size"), bytes=Sum("size", default=0))
        return bool(found["count"] <= most and found["bytes"] <= MOST_BYTES * most // MOST_READ)

    def read_all(self, comparisons: Sequence[Comparison] = ()) -> Reading:
        """For a list that `fits`. It compares and adds what was or would be released, masked."""
        reading = Reading(self.confirm(list(without_results(self.rows))))
        for action in self.readable(reading.read):
            try:
                params = masked_params(action)
            except Damaged as damage:
                self._note(action, damage)
                continue
            if holds := all_hold(comparisons, params):
                reading.matches.append(action)
                reading.totals.add(masked(action.name), status_of(action), params)
            elif holds is None:
                reading.not_compared += 1
                if reading.not_compared <= _AT_ONCE:
                    reading.other_fields.update(_fields(params))
        return reading


def without_results(rows: QuerySet[Action]) -> QuerySet[Action]:
    large = ("result", "other_report", "error")
    of_runs = ("run__encrypted_plan", "run__encrypted_error")
    return rows.defer(*(f"encrypted_{name}" for name in large), *of_runs)


def in_brief(rows: QuerySet[Action]) -> QuerySet[Action]:
    return cast(ActionQuerySet, without_results(rows)).brief()


def masked_params(action: Action) -> Value:
    params = load(action.params)
    claimed = [load(action.claimed_params)] if action.encrypted_edited_params else []
    return lens_of(action, params, *claimed).value(params)


def _fields(params: Value) -> dict[str, int]:
    return {".".join(key for key in path if isinstance(key, str)): 1 for path, _ in leaves(params)}
