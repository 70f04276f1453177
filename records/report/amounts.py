"""The sums of money in the actions' parameters. It reads a few hundred actions at a time."""

import logging
from collections import defaultdict
from decimal import Decimal

from django.db.models import QuerySet

from audit.keys.encryption import Damaged
from checkpoints.actions.amounts import amounts_in
from checkpoints.actions.services import masked_params
from checkpoints.actions.totals import add_exactly
from checkpoints.content.display.phrases import count
from checkpoints.content.parsing.values import load
from checkpoints.models import Action
from checkpoints.visibility.masking import masked
from records.report.actions import ASKED, DONE, NAME, OUTCOMES, actions_in
from records.report.structure import Column, Scope, Section, Table, compared_rows

logger = logging.getLogger(__name__)

_FIGURES = (ASKED, *OUTCOMES, DONE)
_COLUMNS = (NAME, Column("parameter", "Parameter"), Column("currency", "Currency"), *_FIGURES)
_NEEDED = (
    *("name", "encrypted_claimed_params", "encrypted_edited_params"),
    *("run__status", "run__origin", "run__encrypted_secret_list", "run__stream__wrapped_key"),
)


class _Sums:
    def __init__(self, actions: QuerySet[Action]) -> None:
        self.rows: dict[tuple[str, ...], dict[str, Decimal]] = defaultdict(
            lambda: {each.key: Decimal() for each in _FIGURES}
        )
        self.left_out = self.damaged = 0
        for action in actions.select_related("run__stream").only(*_NEEDED).iterator(200):
            try:
                self._add(action)
            except Damaged as damage:
                logger.error("Action %s is in no sum of the report: %s", action.id, damage)
                self.damaged += 1

    def _add(self, action: Action) -> None:
        # Masking costs the most, and many actions have no amount to mask.
        if not any(amounts_in(load(action.params))):
            return
        name = masked(action.name)
        keys = {"asked", vars(action)["outcome"], vars(action)["ending"]}
        for field, currency, number in amounts_in(masked_params(action)):
            if number is None:
                self.left_out += 1
                continue
            row = self.rows[name, ".".join(field), currency]
            row |= {key: add_exactly(row[key], number) for key in keys & row.keys()}


def amounts_section(scope: Scope) -> Section:
    about = (
        "Exact sums of the parameters that are named like money or carry a currency’s sign, "
        "never across two parameters or currencies. An edited action counts as it was edited."
    )
    section = Section("amounts", "Amounts", about)
    if not scope.reads_content:
        return section
    now, before = (_Sums(actions_in(scope, period)) for period in scope.periods)
    rows = compared_rows(_COLUMNS, dict(sorted(now.rows.items())), before.rows)
    section.tables.append(Table("by_name", "By name", _COLUMNS, rows))
    for period, sums in zip(scope.periods, (now, before), strict=True):
        if sums.left_out:
            amounts = count(sums.left_out, "amount")
            section.notes.append(f"{period}: no sum holds {amounts}, masked or unreadable.")
        if sums.damaged:
            actions = count(sums.damaged, "damaged action")
            section.alerts.append(f"{period}: no sum holds the amounts of {actions}.")
    return section
