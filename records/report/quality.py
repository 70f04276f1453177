"""What reviewers found when they checked the policy's draw and their own samples."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Subquery
from django.urls import reverse

from checkpoints.models import Action, ActionMark, QualityMark, SampledRun
from checkpoints.models.run import permitted_runs
from checkpoints.oversight.queries.draws import draws_for, result_of
from checkpoints.visibility.masking import masked
from records.report.periods import Period
from records.report.structure import Cells, Column, Row, Scope, Section, Table, compared_rows

_FIGURES = (
    Column("entered", "In the draw", "Actions that a rule with a share to sample freed."),
    Column("drawn", "Drawn", "Actions or runs picked for a check. The rest add up to this."),
    Column("passed", "Passed", "A reviewer’s last mark on it is a pass."),
    Column("failed", "Failed", "A reviewer’s last mark on it is a fail."),
    Column("to_check", "Not checked", "Nobody has marked it yet."),
    Column("erased", "Erased since", "Its run was erased, with any marks."),
)
_COLUMNS = (Column("source", "Drawn from"), *_FIGURES)
_FAILURES = (
    *(Column("what", "What"), Column("run", "Run"), Column("at", "Marked")),
    *(Column("by", "By"), Column("reason", "Reason")),
)
_SAMPLES = "Runs, in samples that people drew"


def quality_section(scope: Scope) -> Section:
    about = "The actions and runs that were drawn in the period, with their marks as they are now."
    section = Section("quality", "Quality checks", about)
    now, before = (_by_source(scope, period) for period in scope.periods)
    section.compare(_FIGURES, *(sum(each.values(), Counter()) for each in (now, before)))
    failures = sorted(_failures(scope), key=lambda row: str(row.cells["at"]))
    section.tables += [
        Table("by_source", "By source", _COLUMNS, compared_rows(_COLUMNS, now, before)),
        Table("failed", "Each that failed", _FAILURES, failures),
    ]
    return section


def _by_source(scope: Scope, period: Period) -> dict[tuple[str], Counter[str]]:
    counts: dict[tuple[str], Counter[str]] = defaultdict(Counter)
    rule_of = Subquery(Action.objects.filter(id=OuterRef("id")).values("rule"))
    draws = draws_for(scope.person, scope.tenant, period.start, period.end).order_by()
    groups = draws.annotate(rule=rule_of).values_list("rule", "drawn", "run__status", "passed")
    for (rule, drawn, status, passed), number in Counter(groups.iterator(1000)).items():
        source = f"Actions freed by “{masked(rule)}”" if rule else "Actions of erased runs"
        counts[source,].update(entered=number, drawn=number * drawn)
        counts[source,][result_of(drawn, status, passed)] += number
    sampled = SampledRun.objects.filter(
        permitted_runs(scope.person, "run__"),
        period.holds("sample__created_at"),
        sample__tenant=scope.tenant,
    )
    marks = QualityMark.objects.filter(sampled=OuterRef("pk")).order_by("-position")
    for status, passed in sampled.values_list("run__status", Subquery(marks.values("passed")[:1])):
        counts[_SAMPLES,].update(["drawn", result_of(True, status, passed)])
    return dict(sorted(counts.items()))


def _failures(scope: Scope) -> Iterator[Row]:
    later = ActionMark.objects.filter(draw=OuterRef("draw"), position__gt=OuterRef("position"))
    of_actions = ActionMark.objects.filter(
        scope.runs("draw__run__"), scope.period.holds("draw__created_at"), ~Exists(later)
    ).annotate(name=Subquery(Action.objects.filter(id=OuterRef("draw")).values("name")))
    for mark in of_actions.filter(passed=False).select_related("draw__run__stream", "person"):
        url = reverse("action", args=[mark.draw_id])
        yield _failure(scope, mark, masked(mark.name, mark.run), url)
    newer = QualityMark.objects.filter(
        sampled=OuterRef("sampled"), position__gt=OuterRef("position")
    )
    of_runs = QualityMark.objects.filter(
        scope.runs("sampled__run__"),
        scope.period.holds("sampled__sample__created_at"),
        ~Exists(newer),
    )
    for each in of_runs.filter(passed=False).select_related("sampled__run__stream", "person"):
        yield _failure(scope, each, "The whole run", each.run.get_absolute_url())


def _failure(scope: Scope, mark: ActionMark | QualityMark, what: str, url: str) -> Row:
    scope.named_runs.add(mark.run.id)
    cells: Cells = {"what": what, "run": masked(mark.run.name), "at": mark.created_at}
    return Row({**cells, "by": mark.person.username, "reason": masked(mark.reason)}, url=url)
