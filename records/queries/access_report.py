"""What is held on one customer or user: which runs, and all of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import Count, QuerySet, Sum

from checkpoints.content.display.sentences import joined
from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.search_terms import fold
from checkpoints.content.parsing.values import Value
from checkpoints.models import Run, RunTag
from checkpoints.search.queries.references import filed_under
from checkpoints.timeline.queries.rows import Row
from checkpoints.timeline.queries.summary import Summary, summary_of
from checkpoints.timeline.queries.timeline import Timeline, timeline_in_parts
from checkpoints.visibility.masking import secrets_of
from records.queries.erasure import Scope, Subject
from records.queries.report_limits import Allowance, OverLimit, require_few_enough_values
from records.queries.report_wording import report_wording
from records.queries.saved_values import Saved, by_place, saved_beside

# A chat's states repeat its messages, which are read but not parsed, and so count for less.
_REPEATS = 40


@dataclass(frozen=True)
class ReportedRun:
    run: Run
    summary: Summary | None
    timeline: Timeline | None
    also_saved: list[Saved]
    # Whether it is filed under another customer too, whom the agent's own words may name.
    is_shared: bool
    # The limit that it is over by itself. Nothing of it is shown then.
    over_limit: str = ""


def runs_about(subject: Subject, among: QuerySet[Run]) -> QuerySet[Run]:
    """The subject's runs and their relatives, but for those that are only someone else's.

    A fork can be filed under a customer whom the run that it stems from never dealt with.
    """
    family = subject.runs(among)
    own = set(filed_under(family, subject.scope, subject.reference).values_list("id", flat=True))
    forks = family.exclude(origin=None).order_by("created_at")
    for fork, source in forks.values_list("id", "forked_from__run"):
        if source in own:
            own.add(fork)
    filed = RunTag.objects.filter(run__in=family.values("id"), name=Scope.CUSTOMER)
    return family.exclude(id__in=set(filed.values_list("run", flat=True)) - own)


def reported_runs(runs: Sequence[Run], subject: Subject) -> list[ReportedRun]:
    """As many of the runs as fit in one part, each whole. One that fits in none is only named.

    The caller logs the read of those that are returned.
    """
    others, allowance, rows_before = _other_customers(runs, subject), Allowance(), 0
    reported: list[ReportedRun] = []
    for run in runs:
        try:
            whole = _whole(run, others[run.id], allowance, rows_before)
        except OverLimit as limit:
            return reported or [ReportedRun(run, None, None, [], bool(others[run.id]), str(limit))]
        reported.append(whole)
        rows = whole.timeline.rows if whole.timeline else []
        rows_before = rows[-1].position if rows and isinstance(rows[-1], Row) else rows_before
    return reported


def _whole(run: Run, others: set[str], allowance: Allowance, rows_before: int) -> ReportedRun:
    steps = run.checkpoints.aggregate(number=Count("id"), size=Sum("size", default=0))
    allowance.use("steps and actions", steps["number"] + run.actions.count())
    wording = report_wording(run, others, allowance)
    timeline, parts = timeline_in_parts(run, wording, every_step=True)
    allowance.use("bytes of states", steps["size"] // (_REPEATS if timeline.has_turns else 1))
    require_few_enough_values(run)
    rows = [row for part in parts for row in part.rows if isinstance(row, Row)]
    for row in rows:
        # It is the row's id on a page that holds several timelines.
        row.position += rows_before
        wording.note_row(row)
    summary = summary_of(run, wording)
    saved = by_place(saved_beside(run, wording, is_chat=timeline.has_turns))
    return ReportedRun(run, summary, replace(timeline, rows=[*rows]), saved, bool(others))


def _other_customers(runs: Sequence[Run], subject: Subject) -> dict[UUID, set[str]]:
    others = defaultdict(set)
    if subject.scope == Scope.CUSTOMER:
        filed = RunTag.objects.filter(run__in=runs, name=Scope.CUSTOMER)
        for run_id, customer in filed.values_list("run", "value"):
            if fold(customer) != fold(subject.reference):
                others[run_id].add(customer)
    return others


def references_in(runs: Sequence[Run], subject: Subject) -> list[tuple[str, str]]:
    """Each tag's name with all its values, masked, and without other customers."""
    others = _other_customers(runs, subject)
    values: dict[str, dict[str, None]] = defaultdict(dict)
    values["user_id"] = dict.fromkeys(run.user_id for run in runs)
    tags = RunTag.objects.filter(run__in=runs).order_by("id")
    for run_id, name, value in tags.values_list("run", "name", "value"):
        if name != Scope.CUSTOMER or value not in others[run_id]:
            values[name][value] = None
    # They are masked together with their names, since a name such as `pin` makes a secret.
    named: dict[str, Value] = {name: [*values[name]] for name in sorted(values)}
    shown: Any = Masker(named, known=secrets_of(*runs)).mask(named)
    return [(visible(name), joined(map(visible, each))) for name, each in shown.items()]
