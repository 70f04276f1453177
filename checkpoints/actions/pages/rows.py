"""Actions and their totals as the page and its CSV show them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Prefetch, prefetch_related_objects

from checkpoints.actions.amounts import amounts_in
from checkpoints.actions.queries import STATUSES, status_of
from checkpoints.actions.services import ActionList, masked_params
from checkpoints.actions.totals import Sum, Total, Totals
from checkpoints.content.display.phrases import count, humanise, path_label
from checkpoints.content.display.pretty import one_line_json
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.shown import ActionWarning
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Decision
from checkpoints.visibility.masking import masked

COLUMNS = (
    *("Asked at", "Action", "Title", "Status", "Edited"),
    *("Amount", "Currency", "Amount's parameter", "Parameters"),
    *("Warnings", "Rule", "Decided by", "Released at", "Agent", "Run", "User", "Customer", "Case"),
    *("Action id", "Run id"),
)
TOTALS_COLUMNS = ("Action", "Status", "Actions", "Parameter", "Currency", "Sum", "Amounts left out")
DAMAGED = "Damaged, so it cannot be read"

_LONGEST_TITLE = 110
_MOST_NAMES = 25
_MOST_SUMS = 6


@dataclass(frozen=True)
class Row:
    action: Action
    warnings: list[ActionWarning]
    deciders: list[str]

    @property
    def title(self) -> str:
        return title_of(self.action, limit=_LONGEST_TITLE)

    @property
    def warning_labels(self) -> list[str]:
        return [*dict.fromkeys(each.label for each in self.warnings)]


def rows_of(actions: Sequence[Action], listed: ActionList) -> list[Row]:
    reviews = {each.id: each.review for each in actions if hasattr(each, "review")}
    decisions = Decision.objects.select_related("person").only("review", "person__username")
    prefetch_related_objects([*reviews.values()], Prefetch("decisions", decisions))
    warnings = listed.warnings(listed.readable(actions))

    def deciders(action: Action) -> list[str]:
        made = reviews[action.id].decisions.all() if action.id in reviews else ()
        return [*dict.fromkeys(each.person.username for each in made)]

    return [
        Row(each, warnings[each.id], deciders(each))
        for each in actions
        if each.id not in listed.damaged
    ]


def cells_of(row: Row) -> list[object]:
    """In the order of `COLUMNS`. An amount gets a cell of its own if the action has only one."""
    action, run, params = row.action, row.action.run, masked_params(row.action)
    amounts = [*amounts_in(params)]
    amount = amounts[0] if len(amounts) == 1 and amounts[0].number is not None else None
    return [
        *(action.claimed_at, action.name, title_of(action), STATUSES[status_of(action)]),
        "yes" if action.encrypted_edited_params else "no",
        *((f"{amount.number:f}", amount.currency, ".".join(amount.field)) if amount else [""] * 3),
        one_line_json(params),
        "\n".join(f"{each.label}: {each.detail}" for each in row.warnings),
        *(masked(action.rule, run), ", ".join(row.deciders), action.released_at, run.agent.name),
        *(run.name, run.user_id, run.customer, run.case, action.id, run.id),
    ]


def cells_of_damaged(action: Action) -> list[object]:
    known = {
        "Asked at": action.claimed_at,
        "Title": DAMAGED,
        "Action id": action.id,
        "Run id": action.run_id,
    }
    return [known.get(column) for column in COLUMNS]


def cells_of_totals(totals: Totals) -> Iterator[list[object]]:
    """In the order of `TOTALS_COLUMNS`. A count stands once, so that its column can be added up."""
    for name, _ in totals.names.most_common():
        for status, total in totals.by_name[name].items():
            yield [name, STATUSES[status], total.count, None, None, None, total.left_out or None]
            for field, currency, number in total.sums:
                yield [name, STATUSES[status], None, ".".join(field), currency, f"{number:f}", None]


class Cell(NamedTuple):
    actions: int
    lines: list[str]


class TotalsTable(NamedTuple):
    statuses: list[tuple[str, int]]
    names: list[tuple[str, list[Cell | None]]]
    more_names: int


def table_of(totals: Totals) -> TotalsTable:
    """A row for each of the most frequent names, and a column for each status."""
    statuses = [each for each in STATUSES if totals.statuses[each]]
    names = [
        (humanise(name), [_cell(totals.by_name[name].get(status)) for status in statuses])
        for name, _ in totals.names.most_common(_MOST_NAMES)
    ]
    heads = [(STATUSES[each], totals.statuses[each]) for each in statuses]
    return TotalsTable(heads, names, len(totals.names) - len(names))


def _cell(total: Total | None) -> Cell | None:
    if total is None:
        return None
    lines = [*map(_in_words, total.sums[:_MOST_SUMS])]
    if more := len(total.sums[_MOST_SUMS:]):
        lines.append(f"{count(more, 'more sum')} in the CSV")
    if total.left_out:
        lines.append(f"{count(total.left_out, 'amount')} left out: masked or unreadable")
    return Cell(total.count, lines)


def _in_words(total: Sum) -> str:
    name = path_label(total.field) if total.field else "Amount"
    return visible(f"{name} {total.number:,f} {total.currency}").strip()
