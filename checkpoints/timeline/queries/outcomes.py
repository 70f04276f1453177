"""What became of a run's actions, for its summary."""

from collections import Counter
from itertools import chain

from django.db.models import Count

from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Line, Wording, joined, line
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Review, Run
from checkpoints.models.documents import Document
from checkpoints.timeline.queries.action_rows import approvers, edits_of, ledger_of, wording_for

Status = Action.Status

_MOST_NAMED = 3
# Each may hold megabytes.
_ACTIONS_AT_ONCE = 10
_LONGEST_TITLE = 160
# For each ending: its heading, and what one action and several did.
_ENDINGS = {
    Status.DONE: ("Done", "was done", "were done"),
    Status.FAILED: ("Failed", "failed", "failed"),
    Status.REJECTED: ("Rejected", "was rejected", "were rejected"),
    Status.DENIED: ("Denied", "was denied", "were denied"),
}


def outcome_lines(run: Run, wording: Wording) -> list[Line]:
    """Empty if no action has ended."""
    totals = dict(run.actions.order_by().values_list("status").annotate(Count("id")))
    ended = {status: totals[status] for status in _ENDINGS if status in totals}
    if not ended:
        return []
    if list(ended) == [Status.DONE]:
        return _all_done(run, ended[Status.DONE], wording)
    told = [
        f"{f'{number:,}' if at else count(number, 'action')} {_ENDINGS[status][1 + (number > 1)]}"
        for at, (status, number) in enumerate(ended.items())
    ]
    lines = [line(f"{joined(told)}.")]
    for status, total in ended.items():
        is_told_in_full = wording.in_full and status == Status.DONE
        lines += (
            _all_done(run, total, wording)
            if is_told_in_full
            else [_listed(run, status, total, wording)]
        )
    return lines


def named(action: Action, run: Run, wording: Wording, then: Document | None = None) -> str:
    action.run = run
    limit = 0 if wording.in_full else _LONGEST_TITLE
    return f"“{title_of(action, wording, limit=limit, then=then)}”"


def _listed(run: Run, status: Action.Status, total: int, wording: Wording) -> Line:
    ended = run.actions.brief().filter(status=status).order_by("position")
    earliest = 0 if wording.in_full else max(total - _MOST_NAMED, 0)
    actions = ended[earliest:].iterator(_ACTIONS_AT_ONCE)
    times = Counter(named(each, run, wording) + _edits(each, wording) for each in actions)
    titles = [title + f" ({number} times)" * (number > 1) for title, number in times.items()]
    earlier = [f"{earliest:,} earlier"] * bool(earliest)
    return line(f"{_ENDINGS[status][0]}: {joined([*titles, *earlier])}.")


def _edits(action: Action, wording: Wording) -> str:
    edits = action.is_edited and edits_of(action, wording_for(action, wording))
    return f" ({edits})" if edits else ""


def _all_done(run: Run, total: int, wording: Wording) -> list[Line]:
    """Leads with the last action that a person approved, or else with the last one done."""
    done = ledger_of(run).filter(status=Status.DONE).order_by("position")
    lead = done.exclude(approved_at=None).last() or done.reverse()[0]
    others = done.exclude(id=lead.id)
    told = others.iterator(_ACTIONS_AT_ONCE) if wording.in_full else others.reverse()[:1]
    lines = [_done(action, run, wording) for action in chain([lead], told)]
    if rest := total - len(lines):
        lines.append(line(f"{count(rest, 'other action')} {'were' if rest > 1 else 'was'} done."))
    return lines


def _done(action: Action, run: Run, wording: Wording) -> Line:
    review: Review | None = getattr(action, "review", None)
    allowed = f"after {approvers(review)} approved it" if review else "with no approval needed"
    said = f"recorded as done by {action.reported_by.username}" if action.reported_by else "done"
    disputed = " A different result was reported too." if action.disputed_at else ""
    what = named(action, run, wording) + _edits(action, wording)
    return line(f"{what} was {said} on ", action.reported_at, f", {allowed}.{disputed}")
