"""An action's earlier attempts, for the review and action pages. All text here is masked."""

from typing import Any, NamedTuple
from uuid import UUID

from checkpoints.content.diffs.in_words import Words
from checkpoints.content.display.phrases import error_gist, gist, humanise
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import Value, load, same_meaning
from checkpoints.desk.pages.review_facts import HistoryLine, changes
from checkpoints.events import Event
from checkpoints.gate.queries.earlier_actions import Earlier, Relation, past_of
from checkpoints.gate.queries.outcome_reports import Statement
from checkpoints.models import Action

Status = Action.Status

_MOST_STATEMENTS = 6
_LEADS = {
    Relation.GONE_BACK_PAST: "Before the run went back",
    Relation.EARLIER_ATTEMPT: "Asked before",
    Relation.SAME_PARAMETERS: "The same was asked before",
    Relation.DISPUTED: "Another action of this name",
    Relation.RELEASED_SINCE: "Released since the run went back",
}


class EarlierAttempt(NamedTuple):
    """An earlier attempt, beside the one that is being looked at."""

    attempt: Action
    lead: str
    name: str
    params: str
    # None if the attempt has another action name, or if no parameter differs.
    differences: Words | None
    # Just the parameters that differ, in a line each: as they were then, and as they are now.
    contrast: tuple[str, str]
    is_the_same: bool
    edits: Words | None
    edit_dropped: bool
    why_void: str
    reviewers_reason: str
    statements: list[HistoryLine]
    earlier_statements: int


class PastWarning(NamedTuple):
    attempt_id: UUID
    title: str
    text: str


def past_facts(action: Action, lens: Lens, *, revealed: bool) -> dict[str, Any]:
    past = past_of(action)
    shown = [_before(each, action, lens, revealed) for each in past.listed]
    return {"past": shown, "past_untold": past.unlisted, "past_warning": _warning(shown)}


def statement_line(statement: Statement, lens: Lens) -> HistoryLine:
    report, details = statement.report, ""
    if report is None:
        words, icon, tone = "Dismissed, with neither result ruled out", "minus", ""
    else:
        how = {Event.DISPUTE_SETTLED: "Settled", Event.ACTION_CONFIRMED: "Confirmed"}
        outcome = "it happened" if report.ok else "it did not happen"
        words = f"{how.get(Event(statement.event), 'Reported')} that {outcome}"
        is_dispute = statement.event == Event.ACTION_DISPUTED
        icon, tone = ("alert", "danger") if is_dispute else ("message", "")
        if report.has_result:
            details = f"Result: {gist(lens.value(load(report.result)))}"
        elif report.error and not statement.by_person:
            details = f"Error: {error_gist(lens.value(report.error))}"
    reason = lens.text(statement.reason)
    return HistoryLine(words, icon, tone, statement.who, statement.at, reason, details=details)


def _before(earlier: Earlier, action: Action, lens: Lens, revealed: bool) -> EarlierAttempt:
    attempt = earlier.attempt
    then, now = load(attempt.params), load(action.params)
    is_namesake = attempt.name == action.name
    is_the_same = is_namesake and same_meaning(then, now)
    differences = edits = None
    if is_namesake and not is_the_same:
        differences = changes(then, now, lens, revealed=revealed)
    if attempt.encrypted_edited_params:
        edits = changes(load(attempt.claimed_params), then, lens, revealed=revealed)
    return EarlierAttempt(
        attempt,
        _LEADS[earlier.relation],
        humanise(lens.text(attempt.name)),
        shorten(gist(lens.value(then), 400), 160) if then else "",
        differences,
        _contrast(then, now, lens) if differences else ("", ""),
        is_the_same,
        edits,
        earlier.edit_dropped and not action.encrypted_edited_params,
        lens.text(earlier.why_void),
        lens.text(earlier.reviewers_reason),
        [statement_line(each, lens) for each in earlier.statements[-_MOST_STATEMENTS:]],
        max(len(earlier.statements) - _MOST_STATEMENTS, 0),
    )


def _warning(past: list[EarlierAttempt]) -> PastWarning | None:
    """The one thing about the past that a reviewer must not miss."""
    ranked = [(each, before) for before in reversed(past) if (each := _warning_of(before))]
    if not ranked:
        return None
    (_, title, text), before = min(ranked, key=lambda pair: pair[0][0])
    return PastWarning(before.attempt.id, title, text)


def _contrast(then: Value, now: Value, lens: Lens) -> tuple[str, str]:
    if isinstance(then, dict) and isinstance(now, dict):
        same = {key for key in then.keys() & now.keys() if same_meaning(then[key], now[key])}
        then, now = ({key: side[key] for key in side if key not in same} for side in (then, now))
    said = [gist(lens.value(side), 100) if side != {} else "nothing more" for side in (then, now)]
    return said[0], said[1]


def _warning_of(before: EarlierAttempt) -> tuple[int, str, str] | None:
    """The warning for one attempt, after its rank. The page shows the lowest rank."""
    attempt, (then, now) = before.attempt, before.contrast
    what, asks = before.name, ""
    if before.is_the_same:
        what, asks = "This", "If you approve, it goes out again."
    elif now:
        what, asks = f"{what} with {then}", f"This asks for {now}."
    if attempt.status == Status.FAILED and attempt.encrypted_other_report:
        return 0, f"{what} may have been done already.", f"A success was reported too. {asks}"
    if attempt.status == Status.RELEASED:
        return 1, f"{what} may have been done already.", f"No result has come back. {asks}"
    if attempt.status == Status.DONE:
        return 2 if asks else 5, f"{what} was already done.", asks
    if before.edit_dropped:
        return 3, "The agent has dropped a reviewer’s edit.", f"The edit said {then}. {asks}"
    if attempt.status == Status.VOID and now:
        return 4, "The agent has changed what it asked for.", f"It had asked for {then}. {asks}"
    return None
