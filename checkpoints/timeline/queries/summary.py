"""A run's summary in a few sentences, which state only what its tags and actions show."""

from dataclasses import dataclass
from itertools import takewhile

from checkpoints.content.display.phrases import count
from checkpoints.content.display.sentences import Line, Piece, Wording, joined, line, value
from checkpoints.content.parsing.tags import tag_values
from checkpoints.events import Event
from checkpoints.models import Action, Decision, Review, Run
from checkpoints.timeline.queries.action_rows import (
    DECIDED,
    approvers,
    ledger_of,
    title_of,
    wording_for,
)
from checkpoints.timeline.queries.decision_changes import decision_changes_of

_MOST = 4


@dataclass(frozen=True)
class Summary:
    """Masked, unless revealed. `templates/timeline/summary.html` shows it."""

    headline: Line
    sequel: list[Line]
    sources: list[Line]
    rules: list[Line]
    approvals: list[Line]
    course: list[Line]


def summary_of(run: Run, wording: Wording) -> Summary:
    """The run needs `with_status_flags`."""
    headline, *sequel = [*_status_lines(run, wording), *_done_action_lines(run, wording)]
    tags: dict[str, list[str]] = {"source": [], "rule": [], "decision": []}
    for name, text in run.tags.filter(name__in=tags).order_by("id").values_list("name", "value"):
        tags[name].append(text)
    kept = _outside_superseded_steps(run)
    sources, rules = (_tagged(name, tags[name], kept, wording) for name in ("source", "rule"))
    return Summary(
        headline,
        sequel,
        sources or [line("The agent named no source.")],
        [*(rules or [line("The agent named no rule.")]), *_policy(run, wording)],
        _approvals(run, wording),
        _decision_change_lines(run, tags["decision"], wording),
    )


def _status_lines(run: Run, wording: Wording) -> list[Line]:
    """Sentences on what is still open or went wrong. They come before the completed actions."""
    lines = []
    if run.status == Run.Status.STOPPED:
        stop = run.stream.entries.filter(event=Event.RUN_STOPPED).latest("seq")
        why = wording.quote(stop.content["reason"])
        lines.append(line(f"{stop.actor_name} stopped this run on ", stop.at, f": {why}"))
    elif run.status == Run.Status.FAILED:
        why = f": {wording.quote(run.error)}" if run.error else "."
        lines.append(line("The agent reported a failure on ", run.ended_at, why))
    pending = run.reviews.pending().select_related("action").order_by("due_at")
    if review := pending.first():
        link = Piece("Open the review.", url=review.get_absolute_url())
        what = "The agent's question" if review.question else "The resume"
        what = _named(review.action, run, wording) if review.action else what
        lines += [
            line(f"{what} has waited for a person since ", review.created_at, "."),
            line(link),
        ]
    if run.paused:
        lines += _pauses(run, wording)
    doubtful = run.actions.filter(status=Action.Status.RELEASED).order_by("position")
    if action := (doubtful.exclude(lease=run.lease) if run.lease else doubtful).first():
        what = _named(action, run, wording)
        lines.append(
            line(f"{what} was picked up on ", action.released_at, "; its outcome is unknown.")
        )
    if run.quiet:
        lines.append(line("The agent has been quiet since ", run.last_call_at, "."))
    return lines


def _pauses(run: Run, wording: Wording) -> list[Line]:
    """Each call of a graph logs again the questions that are still open."""
    entries = run.stream.entries.filter(event__in=[Event.RUN_PAUSED, Event.RUN_RESUMED])
    newest = entries.order_by("-seq")[:_MOST]
    pauses = list(takewhile(lambda entry: entry.event == Event.RUN_PAUSED, newest))[::-1]
    if not pauses:  # the app has answered just now
        return []
    prompts = dict.fromkeys(filter(None, (entry.content["prompt"] for entry in pauses)))
    asks = f": {joined(map(wording.quote, prompts))}" if prompts else "."
    return [
        line("The agent has waited for input in its own app since ", pauses[0].at, asks),
        line("It cannot be answered here."),
    ]


def _done_action_lines(run: Run, wording: Wording) -> list[Line]:
    """Leads with the last action that a person approved, or else with the last one done."""
    done = ledger_of(run).filter(status=Action.Status.DONE).order_by("position")
    lead = done.exclude(approved_at=None).last() or done.last()
    if lead is None:
        return [_nothing_done(run, wording)]
    told = [lead, *done.filter(position__gt=lead.position)[:1]]
    lines = [_done(action, run, wording) for action in told]
    if others := done.count() - len(told):
        lines.append(
            line(f"{count(others, 'other action')} {'were' if others > 1 else 'was'} done.")
        )
    return lines


def _done(action: Action, run: Run, wording: Wording) -> Line:
    review: Review | None = getattr(action, "review", None)
    allowed = f"after {approvers(review)} approved it" if review else "with no approval needed"
    said = f"recorded as done by {action.reported_by.username}" if action.reported_by else "done"
    disputed = " A different result was reported too." if action.disputed_at else ""
    what = _named(action, run, wording)
    return line(f"{what} was {said} on ", action.reported_at, f", {allowed}.{disputed}")


def _nothing_done(run: Run, wording: Wording) -> Line:
    if run.origin_id:
        rehearsed = count(run.actions.count(), "action")
        return line(f"This is a fork, so no action is released. It would have done {rehearsed}.")
    if rejected := run.actions.filter(status=Action.Status.REJECTED).order_by("position").last():
        return line(
            f"{_named(rejected, run, wording)} was rejected. No action is recorded as done."
        )
    steps = count(run.head_seq, "checkpoint")
    if run.status == Run.Status.FINISHED:
        ending = f" after {steps}, with no action recorded as done."
        return line("The run finished on ", run.ended_at, ending)
    return line(f"The run has {steps}, and no action is recorded as done.")


def _named(action: Action, run: Run, wording: Wording) -> str:
    action.run = run
    return f"“{title_of(action, wording_for(action, wording))}”"


def _outside_superseded_steps(run: Run) -> set[tuple[str, str]] | None:
    """The tags of the checkpoints that no rollback superseded. None if there was no rollback."""
    if not run.rollbacks.exclude(result=None).exists():
        return None
    standing = run.checkpoints.filter(superseded_by=None).values_list("tags", flat=True)
    return {
        (name, text)
        for tags in standing.distinct()
        for name, texts in tag_values(tags).items()
        for text in texts
    }


def _tagged(
    name: str, texts: list[str], kept: set[tuple[str, str]] | None, wording: Wording
) -> list[Line]:
    groups: dict[str, list[str]] = {"": [], "Only in superseded steps: ": []}
    standing, superseded = groups.values()
    for text in texts:
        (standing if kept is None or (name, text) in kept else superseded).append(text)
    return [line(f"{lead}{wording.listing(group)}.") for lead, group in groups.items() if group]


def _policy(run: Run, wording: Wording) -> list[Line]:
    reviewed = run.actions.exclude(review=None).order_by("ground", "rule")
    grounds = list(reviewed.values_list("ground", "rule").distinct())
    rules = [f"“{rule}”" for ground, rule in grounds if ground == Action.Ground.RULE]
    others = dict.fromkeys(ground for ground, _ in grounds if ground != Action.Ground.RULE)
    lines = [line(f"{Action.Ground(each).label}, so a person was asked.") for each in others]
    if rules:
        subject = f"The policy rule{'s' * (len(rules) > 1)} {wording.listing(rules)}"
        lines.insert(0, line(f"{subject} asked for a person."))
    return lines


def _approvals(run: Run, wording: Wording) -> list[Line]:
    decisions = Decision.objects.filter(review__run=run).select_related("person", "review__action")
    newest = decisions.order_by("-created_at")
    shown = list(newest if wording.in_full else newest[:_MOST])[::-1]
    lines = []
    if earlier := decisions.count() - len(shown):
        lines.append(line(f"{count(earlier, 'earlier decision')}, then:"))
    for decision in shown:
        kind, review = Decision.Kind(decision.kind), decision.review
        what = "the agent's question" if kind == Decision.Kind.RESPOND else "the resume"
        what = _named(review.action, run, wording) if review.action else what
        void = " That approval became void." if review.status == Review.Status.VOID else ""
        did = f"{decision.person.username} {DECIDED[kind]} {what} on "
        lines.append(line(did, decision.created_at, f".{void}"))
    return lines or [line("Nobody has yet." if run.reviews.exists() else "Nobody was asked to.")]


def _decision_change_lines(run: Run, decisions: list[str], wording: Wording) -> list[Line]:
    decision_changes = decision_changes_of(run)
    if not decision_changes:
        if not decisions:
            return [line("The agent named no decision.")]
        return [line("It did not. The decision is ", value(wording.listing(decisions)))]
    shown = decision_changes if wording.in_full else decision_changes[-_MOST:]
    earlier = len(decision_changes) - len(shown)
    lines = [line(f"{count(earlier, 'earlier change')}, then:")] if earlier else []
    for change in shown:
        was, now = (value(wording.text(each.decision)) for each in (change.before, change.after))
        where = f" at checkpoint {change.after.seq}{', after a rollback' * change.after_rollback}. "
        link = Piece(f"Compare {change.before.seq} and {change.after.seq}", url=change.url)
        lines.append(line(was, " became ", now, where, link))
    return lines
