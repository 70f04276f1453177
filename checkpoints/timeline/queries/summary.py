"""A run's summary in a few sentences, which state only what its record shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import takewhile

from django.db.models import Count, QuerySet

from checkpoints.content.display.phrases import count, humanise
from checkpoints.content.display.sentences import Line, Piece, Wording, joined, line, value
from checkpoints.content.parsing.tags import tag_values
from checkpoints.content.parsing.values import load
from checkpoints.conversations.services.transcripts import facts_of
from checkpoints.events import Event
from checkpoints.models import Action, Decision, Review, Run
from checkpoints.models.documents import Document
from checkpoints.timeline.queries.action_rows import verb_of
from checkpoints.timeline.queries.decision_changes import decision_changes_of
from checkpoints.timeline.queries.outcomes import named, outcome_lines

_MOST = 4
_MOST_DECISIONS = 2


@dataclass(frozen=True)
class Summary:
    """Masked, unless revealed. `templates/timeline/summary.html` shows it."""

    headline: Line
    sequel: list[Line]
    # Under each heading that has something to say.
    cells: dict[str, list[Line]]


def summary_of(run: Run, wording: Wording) -> Summary:
    """The run needs `with_status_flags`."""
    talk = facts_of([run]).get(run.id)
    outcomes = outcome_lines(run, wording) or [_nothing_ended(run, talk.count if talk else 0)]
    headline, *sequel = [*_status_lines(run, wording), *outcomes]
    tags: dict[str, list[str]] = {"source": [], "rule": [], "decision": []}
    for name, text in run.tags.filter(name__in=tags).order_by("id").values_list("name", "value"):
        tags[name].append(text)
    kept = _outside_superseded_steps(run)
    sources, rules = (_tagged(name, tags[name], kept, wording) for name in ("source", "rule"))
    changes = _decision_change_lines(run, wording)
    decided = [*changes, *_decision_now(run, tags["decision"], kept, wording, bool(changes))]
    cells = {
        "Tools used": _tools(run, talk.tools, wording) if talk else [],
        "Sources used": sources,
        "Rules applied": [*rules, *_policy(run, wording)],
        "Who decided": _approvals(run, wording),
        "Where the decision changed" if changes else "Decision": decided,
    }
    return Summary(headline, sequel, {heading: lines for heading, lines in cells.items() if lines})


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
    is_suspended = run.status == Run.Status.RUNNING and run.agent.suspended_at
    if is_suspended:
        since = run.agent.suspended_at
        lines.append(
            line("The agent has been suspended since ", since, ", so the run cannot go on.")
        )
    if rollback := run.rollbacks.filter(result=run.head_id).exclude(result=None).first():
        lines.append(line(f"The run was rolled back to checkpoint {rollback.target.seq}."))
    pending = run.reviews.pending().select_related("action").order_by("due_at")
    if review := pending.first():
        link = Piece("Open the review.", url=review.get_absolute_url())
        what = "The agent's question" if review.question else "The resume"
        what = named(review.action, run, wording) if review.action else what
        lines += [
            line(f"{what} has waited for a person since ", review.created_at, "."),
            line(link),
        ]
        if others := pending.count() - 1:
            lines.append(line(f"{count(others, 'other review')} wait{'s' * (others == 1)} too."))
    if run.paused:
        lines += _pauses(run, wording)
    doubtful = run.actions.filter(status=Action.Status.RELEASED).order_by("position")
    if action := (doubtful.exclude(lease=run.lease) if run.lease else doubtful).first():
        what = named(action, run, wording)
        lines.append(
            line(f"{what} was picked up on ", action.released_at, "; its outcome is unknown.")
        )
    if action := run.actions.filter(status=Action.Status.APPROVED).order_by("position").first():
        lines.append(line(f"{named(action, run, wording)} is approved, and not yet picked up."))
    if run.quiet and not is_suspended:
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


def _nothing_ended(run: Run, messages: int) -> Line:
    if run.origin_id:
        asked = run.actions.count()
        rehearsed = f" It would have done {count(asked, 'action')}." if asked else ""
        return line(f"This is a fork, so no action is released.{rehearsed}")
    steps = count(messages, "message") if messages else count(run.head_seq, "checkpoint")
    if run.status == Run.Status.FINISHED:
        ending = f" after {steps}, with no action recorded as done."
        return line("The run finished on ", run.ended_at, ending)
    return line(f"The run has {steps}, and no action is recorded as done.")


def _tools(run: Run, called: Counter[str], wording: Wording) -> list[Line]:
    """The tools that the conversation called, other than those that asked for an action."""
    if not called:
        return []
    actions = set(run.actions.values_list("name", flat=True).distinct())
    used = [
        humanise(wording.text(name)) + f" ({times:,} times)" * (times > 1)
        for name, times in called.most_common()
        if name not in actions
    ]
    return [line(f"{wording.listing(used)}.")] if used else []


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
    reviewed = run.actions.exclude(review=None).exclude(ground=Action.Ground.NO_RULE)
    reviewed = reviewed.order_by("ground", "rule")
    grounds = list(reviewed.values_list("ground", "rule").distinct())
    rules = [f"“{rule}”" for ground, rule in grounds if ground == Action.Ground.RULE]
    others = dict.fromkeys(ground for ground, _ in grounds if ground != Action.Ground.RULE)
    lines = [line(f"{Action.Ground(each).label}, so a person was asked.") for each in others]
    if rules:
        subject = f"The policy rule{'s' * (len(rules) > 1)} {wording.listing(rules)}"
        lines.insert(0, line(f"{subject} asked for a person."))
    denied = run.actions.filter(status=Action.Status.DENIED).order_by("rule")
    for rule in denied.values_list("rule", flat=True).distinct():
        lines.append(line(f"The policy rule {wording.quote(rule)} denied an action."))
    return lines


def _approvals(run: Run, wording: Wording) -> list[Line]:
    decisions = Decision.objects.filter(review__run=run).select_related("person", "review__action")
    if not wording.in_full and decisions.count() > _MOST_DECISIONS:
        return _approvals_by_person(decisions)
    lines = []
    for decision in decisions.order_by("created_at").iterator(10):
        kind, review = Decision.Kind(decision.kind), decision.review
        what = "the agent's question" if kind == Decision.Kind.RESPOND else "the resume"
        then = _replaced_params(decision)
        what = named(review.action, run, wording, then) if review.action else what
        void = " That approval became void." if review.status == Review.Status.VOID else ""
        since = " It was edited afterwards." if then else void
        did = f"{decision.person.username} {verb_of(kind, decision.counts)} {what} on "
        lines.append(line(did, decision.created_at, f".{since}"))
    return lines


def _replaced_params(decision: Decision) -> Document | None:
    """The parameters that were decided on, if a later edit has replaced them."""
    review = decision.review
    if not review.action or decision.digest == review.digest:
        return None
    edits = review.decisions.filter(kind=Decision.Kind.EDIT)
    if not edits.filter(position__gt=decision.position).exists():
        return None
    if edit := edits.filter(position__lte=decision.position).last():
        return Document(load(edit.params), len(edit.params))
    return review.action.document("claimed_params")


def _approvals_by_person(decisions: QuerySet[Decision]) -> list[Line]:
    columns = ("person__username", "kind", "counts")
    totals = decisions.order_by(*columns).values_list(*columns)
    did: dict[str, Counter[str]] = defaultdict(Counter)
    for name, kind, counts, times in totals.annotate(Count("id")):
        did[name][verb_of(kind, counts)] += times
    sentences = [
        f"{name} {', '.join(f'{verb} {times:,}' for verb, times in deeds.items())}."
        for name, deeds in did.items()
    ]
    if void := decisions.filter(review__status=Review.Status.VOID).count():
        sentences.append(f"{count(void, 'approval')} became void.")
    return [line(" ".join(sentences))]


def _decision_now(
    run: Run, tagged: list[str], kept: set[tuple[str, str]] | None, wording: Wording, changed: bool
) -> list[Line]:
    """What stands, unless the last change of the decision says so already."""
    if not tagged or (kept is None and changed):
        return []
    if kept is None:
        return [line(value(wording.listing(tagged)))]
    steps = run.checkpoints.exclude(tags="").order_by("-seq").values_list("tags", "superseded_by")
    decisions = [
        (wording.listing(list(said)), bool(rollback))
        for tags, rollback in steps
        if (said := tag_values(tags).get("decision"))
    ]
    newest, is_undone = decisions[0] if decisions else (wording.listing(tagged), False)
    if not is_undone:
        return [] if changed else [line(value(newest))]
    standing = next((said for said, is_undone in decisions if not is_undone), None)
    now = line(" What stands is ", value(standing)) if standing else line(" No decision stands.")
    return [line("A rollback undid the step that decided ", value(newest), ".", *now)]


def _decision_change_lines(run: Run, wording: Wording) -> list[Line]:
    decision_changes = decision_changes_of(run)
    shown = decision_changes if wording.in_full else decision_changes[-_MOST:]
    earlier = len(decision_changes) - len(shown)
    lines = [line(f"{count(earlier, 'earlier change')}, then:")] if earlier else []
    for change in shown:
        was, now = (value(wording.text(each.decision)) for each in (change.before, change.after))
        where = f" at checkpoint {change.after.seq}{', after a rollback' * change.after_rollback}. "
        link = Piece(f"Compare {change.before.seq} and {change.after.seq}", url=change.url)
        lines.append(line(was, " became ", now, where, link))
    return lines
