"""The warnings that actions carry for this reader, and what people decided about those actions."""

from collections import Counter, defaultdict

from django.db.models import Q

from checkpoints.actions.services import MOST_UNEXAMINED, ActionList, without_results
from checkpoints.content.display.phrases import count
from checkpoints.content.grounds.shown import LABELS
from checkpoints.grounds.services.warning_bits import may_carry
from checkpoints.models.action import ANY_WARNING
from records.report.actions import OUTCOMES, actions_in
from records.report.periods import Period
from records.report.structure import Column, Row, Scope, Section, Table, batches, compared_rows

_WARNED = Column("warned", "Actions", "The actions that carry the warning, each counted once.")
_FIGURES = (_WARNED, *OUTCOMES)
_COLUMNS = (Column("warning", "Warning"), *_FIGURES)
_UNEXAMINED = Q(warning_bits=ANY_WARNING, findings=None)
_ANY = "Any warning"


def warnings_section(scope: Scope) -> Section:
    about = (
        "What became of the actions that carry a warning. One with several is in each of their "
        "rows, and once in the last. No person saw the warnings of a freed action beforehand."
    )
    section = Section("warnings", "Warnings", about)
    if not scope.reads_content:
        return section
    now, before = (_by_warning(scope, period, section) for period in scope.periods)
    whole, whole_before = (
        {each.key: counts[_ANY][each.key] for each in _FIGURES} for counts in (now, before)
    )
    in_order = (
        {(label,): counts[label] for label in LABELS.values() if label in counts}
        for counts in (now, before)
    )
    if rows := compared_rows(_COLUMNS, *in_order):
        rows.append(Row({"warning": _ANY, **whole}, whole_before, is_total=True))
    section.tables.append(Table("by_warning", "By warning", _COLUMNS, rows))
    return section


def _by_warning(scope: Scope, period: Period, section: Section) -> dict[str, Counter[str]]:
    actions = actions_in(scope, period).filter(may_carry(LABELS))
    if (unexamined := actions.filter(_UNEXAMINED).count()) > MOST_UNEXAMINED:
        actions = actions.exclude(_UNEXAMINED)
        section.alerts.append(
            f"{period}: the warnings leave out {count(unexamined, 'action')} that are still to be "
            "examined, which happens in the background. Make the report again later."
        )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    damaged = 0
    rows = without_results(actions.select_related("run__stream", "review"))
    for batch in batches(rows.iterator(200), 200):
        # A list remembers the warnings that it has read, so each batch gets its own.
        listed = ActionList(scope.tenant, actor=scope.person)
        warnings = listed.warnings(batch)
        damaged += len(listed.damaged)
        for action in batch:
            if labels := {each.label for each in warnings[action.id]}:
                for label in (*labels, _ANY):
                    counts[label].update(["warned", vars(action)["outcome"]])
    if damaged:
        section.alerts.append(
            f"{period}: the warnings leave out {count(damaged, 'damaged action')}."
        )
    return counts
