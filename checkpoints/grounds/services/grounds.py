"""Join an action's findings with what depends on the reader, and on what has happened since."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from uuid import UUID

from audit.refusals import Erased
from checkpoints.content.conversations.turns import Turn
from checkpoints.content.grounds.findings import Findings, is_spoken
from checkpoints.content.grounds.showing import Showing
from checkpoints.content.grounds.shown import LABELS, ActionWarning, Record, Said, SourcedValue
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, load
from checkpoints.conversations.services.transcripts import Transcript, transcript_of, transcripts_of
from checkpoints.grounds.queries.other_actions import other_actions, repeats_of, seen_beside
from checkpoints.grounds.services.findings import brief_findings_of, findings_at_claim, findings_of
from checkpoints.models import Action
from checkpoints.visibility.masking import secrets_of
from tenants.access import Caller

_MOST_OTHER_ACTIONS = 10
_MOST_SINCE = 6
_MOST_READ_SINCE = 200

# Of several like actions, the warning speaks of the one that comes first here.
_REPEATS = {
    Action.Status.DONE: "was already done",
    Action.Status.RELEASED: "was already released",
    Action.Status.APPROVED: "was already approved",
    Action.Status.REJECTED: "was rejected",
    Action.Status.WAITING: "is also waiting",
    Action.Status.FAILED: "was tried and failed",
}


@dataclass(frozen=True)
class Grounds:
    seq: int
    """The checkpoint at which the action was claimed, or 0."""
    is_chat: bool
    values: list[SourcedValue]
    unlisted: int
    """How many more values the parameters hold."""
    records: list[Record]
    exchange: list[Said]
    unshown_since: int
    warnings: list[ActionWarning]
    other_actions: list[Action]
    """Rows, which are not masked. `title_of` masks."""
    more_actions: bool


def grounds_of(action: Action, actor: Caller, lens: Lens | None = None) -> Grounds:
    """The grounds as of the claim. What a page's `lens` hides or reveals holds here too."""
    if not (findings := findings_of([action]).get(action.id)):
        raise Erased()
    transcript = transcript_of(action.run)
    exchange = transcript.numbered(findings.exchange, as_of=findings.seq).values()
    since = _said_since(action, findings, transcript)
    texts: list[Value] = [turn.text for turn in (*exchange, *since[-_MOST_SINCE:])]
    showing = _showing(action, findings, lens, texts, [each.value for each in findings.records])
    values, others = showing.values(), other_actions(action, actor)[: _MOST_OTHER_ACTIONS + 1]
    repeats = repeats_of([action], {action.id: findings.alike}, actor)[action.id]
    return Grounds(
        findings.seq,
        findings.is_chat,
        values,
        sum(1 for _ in leaves(load(action.params))) - len(values),
        showing.records(),
        [
            *(showing.said(turn, since_claim=False) for turn in exchange),
            *(showing.said(turn, since_claim=True) for turn in since[-_MOST_SINCE:]),
        ],
        len(since[:-_MOST_SINCE]),
        _warnings(action, findings, [*showing.warnings()], repeats, transcript),
        list(others)[:_MOST_OTHER_ACTIONS],
        len(others) > _MOST_OTHER_ACTIONS,
    )


def warnings_of(
    actions: Iterable[Action], actor: Caller, *, in_words: bool = True
) -> dict[UUID, list[ActionWarning]]:
    """For a list, in a fixed number of queries once each action has been examined.

    A list that shows only labels needs none `in_words`, for which large content would be read.
    """
    actions = list(actions)
    brief = {} if in_words else brief_findings_of(actions)
    findings = brief | findings_of([each for each in actions if each.id not in brief])
    transcripts = transcripts_of(each.run for each in actions)
    examined = [each for each in actions if each.id in findings and each.run_id in transcripts]
    repeats = repeats_of(examined, {key: each.alike for key, each in findings.items()}, actor)
    warnings: dict[UUID, list[ActionWarning]] = {each.id: [] for each in actions}
    for action in examined:
        found, transcript = findings[action.id], transcripts[action.run_id]
        own = [ActionWarning(each.code, "") for each in found.concerns]
        if own and action.id not in brief:
            own = [*_showing(action, found, None).warnings()]
        warnings[action.id] = _warnings(action, found, own, repeats[action.id], transcript)
    return warnings


def warning_codes(action: Action, *, as_claimed: bool = False) -> frozenset[str] | None:
    """The warnings that a rule can ask about: those that every reader of the action is shown.

    The action may not be saved yet. None if its run is erased.
    """
    is_new = action._state.adding
    if not (
        findings := findings_at_claim(action) if is_new else findings_of([action]).get(action.id)
    ):
        return None
    if action.edited_params and not as_claimed:
        codes = {each.code for each in _showing(action, findings, None).warnings()}
    else:
        codes = {each.code for each in findings.concerns}
    if findings.alike:
        alike = Action.objects.filter(seen_beside(action.run_id), id__in=findings.alike)
        codes |= {"repeat"} if alike.filter(status__in=_REPEATS).exists() else set()
    return frozenset(codes)


def _showing(action: Action, findings: Findings, lens: Lens | None, *shown: Value) -> Showing:
    params = load(action.params)
    if lens is None or lens.masker:
        known = secrets_of(action) | (lens.secrets if lens else frozenset())
        facts: list[Value] = [each.fact for each in findings.concerns]
        lens = Lens(params, load(action.claimed_params), facts, *shown, known=known)
    return Showing(findings, action.name, params, lens, is_edited=bool(action.edited_params))


def _warnings(
    action: Action,
    findings: Findings,
    warnings: list[ActionWarning],
    repeats: Sequence[Action],
    transcript: Transcript,
) -> list[ActionWarning]:
    # A claim tells more about a repeat than the call in the conversation does.
    for repeat in _repeat(action, repeats):
        warnings = [*(each for each in warnings if each.code != "repeat"), repeat]
    has_written = transcript.facts.newest_user_seq > findings.seq
    if has_written and not action.is_open:
        has_written = any(each.role == "user" for each in _said_since(action, findings, transcript))
    if has_written:
        detail = "The user has written since the agent asked for this."
        warnings.append(ActionWarning("user_wrote_since", detail))
    return sorted(warnings, key=lambda each: [*LABELS].index(each.code))


def _repeat(action: Action, repeats: Sequence[Action]) -> Iterator[ActionWarning]:
    for status, words in _REPEATS.items():
        for other in (each for each in repeats if each.status == status):
            what = "The action that the agent asked for" if action.is_edited else "The same action"
            where = (
                "in this run" if other.run_id == action.run_id else "in another of this user's runs"
            )
            yield ActionWarning("repeat", f"{what} {words} {where}.", action_id=str(other.id))
            return


def closed_at_seq(action: Action) -> int:
    """The run's head when the action was released or turned down."""
    review = None if action.released_at else getattr(action, "review", None)
    return action.released_at_seq or (review.closed_at_seq if review else 0) or 0


def _said_since(action: Action, findings: Findings, transcript: Transcript) -> list[Turn]:
    """What came after the action was released or turned down has no bearing on it."""
    until = transcript.seq if action.is_open else closed_at_seq(action)
    if until <= findings.seq:
        return []
    turns = takewhile(lambda turn: turn.seq <= until, transcript.since(findings.seq))
    return [*filter(is_spoken, islice(turns, _MOST_READ_SINCE))]
