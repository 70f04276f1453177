"""A replay's cases as its page, its report and its CSV list them. All text here is masked."""

from dataclasses import dataclass, field

from django.db.models import Case, QuerySet, When
from django.http import HttpRequest
from django.utils.http import urlencode

from audit.keys.encryption import Damaged
from checkpoints.content.diffs.action_rows import ShownPair, show_pairs
from checkpoints.content.diffs.actions import Reading, Verdict, compare_actions
from checkpoints.content.display.sentences import Wording
from checkpoints.content.masking.masker import Masker
from checkpoints.gate.queries.replay_cases import comparison_of, original_actions
from checkpoints.models import Replay, ReplayCase
from checkpoints.replays.queries.replays import cases_of
from checkpoints.runs.queries.attempts import attempt_of
from checkpoints.visibility.masking import secrets_of
from tenants.models import Person

_BY_GRAVITY = (Verdict.CHANGED, Verdict.DROPPED, Verdict.ADDED, Verdict.NOT_RUN, "")


@dataclass(frozen=True)
class Narrowing:
    """Which cases a page lists. A value that is not known narrows nothing."""

    reading: Reading | None = None
    verdict: Verdict | None = None
    live: bool = False

    @classmethod
    def of(cls, request: HttpRequest) -> "Narrowing":
        return cls(
            next((each for each in Reading if each == request.GET.get("reading")), None),
            next((each for each in Verdict if each == request.GET.get("verdict")), None),
            "live" in request.GET,
        )

    @property
    def words(self) -> str:
        parts = [
            self.reading and self.reading.sentence,
            self.verdict and ReplayCase.Verdict(self.verdict).label.capitalize(),
            self.live and "With tools or steps that ran for real",
        ]
        return ". ".join(str(part) for part in parts if part)

    @property
    def query(self) -> str:
        chosen = {"reading": self.reading, "verdict": self.verdict, "live": int(self.live)}
        query = urlencode({name: value for name, value in chosen.items() if value})
        return query and f"?{query}"

    def cases(self, replay: Replay, person: Person) -> QuerySet[ReplayCase]:
        """The gravest first: against people's verdicts, then other differences, then the same."""
        cases = cases_of(replay, person)
        if self.reading:
            cases = cases.filter(reading_names__contains=self.reading.value)
        if self.verdict:
            cases = cases.filter(verdict=self.verdict.value)
        if self.live:
            cases = cases.exclude(encrypted_live_call_list=b"")
        ranks = [
            *({"reading_names__contains": each.value} for each in Reading if not each.agrees),
            *({"verdict": str(each)} for each in _BY_GRAVITY),
        ]
        rank = Case(*(When(**it, then=at) for at, it in enumerate(ranks)), default=len(ranks))
        return cases.order_by(rank, "created_at", "id")


@dataclass(frozen=True)
class CaseRow:
    case: ReplayCase
    pairs: list[ShownPair] = field(default_factory=list)
    why_not_run: str = ""
    live_calls: list[str] = field(default_factory=list)
    is_damaged: bool = False

    @property
    def title(self) -> str:
        """Of the action that tells most."""
        if not self.pairs:
            return "A case that cannot be read" if self.is_damaged else "No action"
        if not (originals := [pair for pair in self.pairs if pair.original]):
            return "No action"
        telling = [pair for pair in originals if pair.reading and not pair.reading.agrees]
        telling += [pair for pair in originals if pair.verdict != Verdict.SAME]
        title = [*telling, *originals][0].title
        return f"{title}, and {len(originals) - 1:,} more" if originals[1:] else title

    @property
    def readings(self) -> list[Reading]:
        return [Reading(each) for each in self.case.readings]

    @property
    def differences(self) -> list[ShownPair]:
        return [pair for pair in self.pairs if pair.verdict not in (Verdict.SAME, Verdict.NOT_RUN)]


def row_of(case: ReplayCase, *, whole: bool = False) -> CaseRow:
    """Both sides are masked with the secrets of both. A try that has not ended is left out."""
    known = secrets_of(case.source, case.fork)
    wording = Wording(Masker(known=known), in_full=whole)
    try:
        if case.verdict:
            compared = comparison_of(case)
        else:
            originals = [*map(attempt_of, original_actions(case))]
            compared = compare_actions(originals, [], cut_short=True)
        return CaseRow(
            case,
            show_pairs(compared.pairs, known=known, whole=whole),
            wording.text(case.why_not_run),
            [*map(wording.text, case.live_calls)],
        )
    except Damaged:
        return CaseRow(case, is_damaged=True)
