"""People's decisions and how long they took, by team, rule, agent and reviewer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import dateformat, timezone

from checkpoints.models import Decision, Review
from checkpoints.oversight.charts import column_chart
from checkpoints.oversight.queries import figures
from checkpoints.oversight.queries.figures import DecisionRow
from checkpoints.visibility.masking import masked
from checkpoints.web.pages.date_range import start_of
from records.report.periods import Period
from records.report.structure import Cells, Column, Row, Scope, Section, Table, compared_rows

Kind = Decision.Kind

_SECONDS = figures.QUICK.seconds
_DECISIONS = Column(
    "decisions", "Decisions", "Each reviewer’s own counts, so one review can have several."
)
_TALLY = (
    _DECISIONS,
    Column("approvals", "Approvals", "Decisions to approve an action or a resume as it was."),
    Column("edits", "Edits", "Decisions to change an action and approve it."),
    Column("rejections", "Rejections", "Decisions to refuse an action or a resume."),
    Column("answers", "Answers", "Answers to an agent’s question."),
    Column(
        "quick",
        f"Within {_SECONDS} s",
        f"Approvals under {_SECONDS} seconds after the reviewer first opened the review or, "
        "if they never did, after it was asked for.",
    ),
    Column("median", "Half within", "Half the decisions came this soon after the asking."),
    Column("nine_in_ten", "Nine in ten within", "Nine in ten came this soon after the asking."),
)
_MISSED = Column("missed", "Deadlines missed", "Reviews that fell due while they still waited.")
_WAITING = Column(
    "waiting",
    "Reviews waiting at the end",
    "Open at its end, or now if earlier. The queue’s count differs: it is of what is for you, "
    "with outcomes, stalled runs and jobs too.",
)
_BACKLOG = (
    Column("from", "From"),
    Column("asked", "Asked", "Reviews that were asked for."),
    Column("closed", "Closed", "Reviews that were decided or called off."),
    Column("most_waiting", "Most at once", "The most reviews that waited at one time."),
    _WAITING,
)
_BY_TEAM = (Column("team", "Team"), *_TALLY, _MISSED)
_NO_TEAM = "(No team)"
_GROUPINGS: dict[str, Callable[[DecisionRow], Iterable[str]]] = {
    "rule": lambda each: [figures.rule_of(each)],
    "agent": lambda each: [masked(each.agent)],
    "reviewer": lambda each: [each.reviewer],
}


def reviews_section(scope: Scope) -> Section:
    about = (
        "The decisions made in the period, whenever they were asked for. Approvals, edits, "
        "rejections and answers add up to all. Resumes that were approved together with a "
        "rollback of many runs are no decisions."
    )
    section = Section("reviews", "Reviews", about)
    counted, wholes, decided, by_team = scope.runs("run__"), [], [], []
    for period in scope.periods:
        edges = [period.start, min(period.end, timezone.now())]
        decided.append(figures.decisions_between(scope.runs("review__run__"), *edges))
        missed = figures.missed_deadlines(counted, *edges)
        waiting = figures.waiting_at(counted, edges[-1])
        wholes.append({**_tally(decided[-1]), "missed": missed.count(), "waiting": waiting})
        by_team.append(_by_team(scope, period, decided[-1], missed))
    now, before = decided
    section.compare((*_TALLY, _MISSED, _WAITING), *wholes)
    section.tables += [_backlog(scope), _waits(now, before)]
    note = "By the team that a review was sent to. One that went to two is in both rows."
    has_teams = any(name != _NO_TEAM for each in by_team for (name,) in each)
    rows = compared_rows(_BY_TEAM, *by_team) if has_teams else []
    section.tables.append(Table("by_team", "By team", _BY_TEAM, rows, note))
    for name, groups_of in _GROUPINGS.items():
        columns = (Column(name, name.capitalize()), *_TALLY)
        rows = compared_rows(columns, _tallies(now, groups_of), _tallies(before, groups_of))
        section.tables.append(Table(f"by_{name}", f"By {name}", columns, rows))
    section.tables.append(_quick(scope, now))
    return section


def _tally(decisions: Sequence[DecisionRow]) -> Cells:
    kinds = [each.kind for each in decisions]
    return {
        "decisions": len(kinds),
        "approvals": kinds.count(Kind.APPROVE),
        "edits": kinds.count(Kind.EDIT),
        "rejections": kinds.count(Kind.REJECT),
        "answers": kinds.count(Kind.RESPOND),
        "quick": sum(each.is_quick for each in decisions),
        "median": figures.wait_within(decisions, 50),
        "nine_in_ten": figures.wait_within(decisions, 90),
    }


def _tallies(
    decisions: Sequence[DecisionRow], groups_of: Callable[[DecisionRow], Iterable[str]]
) -> dict[tuple[str], Cells]:
    groups = defaultdict(list)
    for each in decisions:
        for name in groups_of(each):
            groups[name].append(each)
    busiest_first = sorted(groups, key=lambda name: (-len(groups[name]), name))
    return {(name,): _tally(groups[name]) for name in busiest_first}


def _by_team(
    scope: Scope, period: Period, decisions: Sequence[DecisionRow], missed: QuerySet[Review]
) -> dict[tuple[str], Cells]:
    decided = Review.objects.filter(scope.runs("run__"), period.holds("decisions__created_at"))
    teams = figures.teams_by_review(decided) | figures.teams_by_review(missed)

    def teams_of(review_id: UUID) -> list[str]:
        return [masked(team) for team in teams.get(review_id, [_NO_TEAM])]

    tallies = _tallies(decisions, lambda each: teams_of(each.review_id))
    late = Counter(
        (team,) for each in missed.values_list("id", flat=True) for team in teams_of(each)
    )
    return {
        team: {**tallies.get(team, _tally([])), "missed": late[team]}
        for team in (*tallies, *sorted(late))
    }


def _backlog(scope: Scope) -> Table:
    unit, edges = _edges(scope.period)
    title = f"The most reviews waiting at once, each {unit}"
    intervals = figures.backlog(scope.runs("run__"), edges)
    if not any(each.most_waiting or each.asked for each in intervals):
        return Table("backlog", title, _BACKLOG, [])
    keys, pattern = [each.key for each in _BACKLOG], "H:i" if unit == "hour" else "j M"
    rows = [Row(dict(zip(keys, each, strict=True))) for each in intervals]
    bars = [
        (dateformat.format(timezone.localtime(each.start), pattern), each.most_waiting)
        for each in intervals
    ]
    return Table("backlog", title, _BACKLOG, rows, chart=column_chart(bars))


def _edges(period: Period) -> tuple[str, list[datetime]]:
    """Where each column starts, and the last one ends: at most now."""
    start, end = period.start, min(period.end, timezone.now())
    if period.days == 1:
        # Counted in UTC, since a day has 23 or 25 hours when the clocks change.
        unit, starts = "hour", [start.astimezone(UTC) + timedelta(hours=n) for n in range(25)]
    else:
        unit, step = ("day", 1) if period.days <= 92 else ("week", 7)
        days = range(0, period.days, step)
        starts = [start_of(period.first_day + timedelta(days=n)) for n in days]
    return unit, [start, *(each for each in starts[1:] if each < end), end]


def _waits(now: Sequence[DecisionRow], before: Sequence[DecisionRow]) -> Table:
    columns = (Column("wait", "Time to decide"), _DECISIONS)
    counts = (
        {(words,): {"decisions": number} for words, number in figures.waits(each)}
        for each in (now, before)
    )
    rows = compared_rows(columns, *counts) if now or before else []
    chart = column_chart(figures.waits(now)) if now else None
    return Table("waits", "Decisions, by the time they took", columns, rows, chart=chart)


def _quick(scope: Scope, decisions: Sequence[DecisionRow]) -> Table:
    labels = ("Action", "Run", "Agent", "Reviewer", "Approved", "After", "Opened")
    columns = [Column(label.lower(), label) for label in labels]
    rows = []
    for each in (each for each in decisions if each.is_quick):
        scope.named_runs.add(each.run_id)
        cells = (each.action or "Resume", each.run, each.agent, each.reviewer, each.at, each.look)
        named = zip(
            map(str.lower, labels), (*cells, "Yes" if each.opened_at else "No"), strict=True
        )
        rows.append(Row(dict(named), url=reverse("review", args=[each.review_id])))
    return Table("quick", f"Approved within {_SECONDS} seconds", columns, rows)
