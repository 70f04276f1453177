"""The grounds for a decision, as the review, edit and action pages show them. All is masked."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from django.urls import reverse

from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.shown import LABELS, ActionWarning, Said
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.values import load
from checkpoints.conversations.services.transcripts import Transcript, transcript_of
from checkpoints.desk.pages import exchange
from checkpoints.desk.pages.parameter_rows import parameter_rows
from checkpoints.desk.pages.past_facts import EarlierAttempt, PastWarning, past_facts
from checkpoints.desk.pages.places import Places, turn_url
from checkpoints.desk.pages.queue_rows import LONGEST_HEADLINE
from checkpoints.desk.pages.record_cards import record_cards
from checkpoints.desk.pages.review_facts import part_url
from checkpoints.gate.services.reviews import NEW_MESSAGE
from checkpoints.grounds.services import Grounds, grounds_of
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, Review, Run
from checkpoints.visibility.read_log import log_listing
from tenants.models import Person

# How much room the warnings and the other actions take from the conversation, in its lines.
_LINES_OF_A_WARNING, _LINES_OF_AN_ACTION = 1.3, 2
_CHARACTERS_IN_A_WARNING_LINE = 170
# Under more rows of parameters, the record would be off the first screen. It then goes under the
# conversation, which gives up these lines.
_MOST_ROWS_ABOVE_A_RECORD, _LINES_OF_A_RECORD = 13, 11


class Alert(NamedTuple):
    """A line of the warnings at the top of a page."""

    title: str
    text: str = ""
    link: str = ""
    url: str = ""


_WROTE_SINCE = Alert("The user has written since the agent asked.", "", "Read it", "#since")
_WROTE_MEANWHILE = Alert(
    "The user wrote while this was waiting.", "The agent then asked again.", "Read it", "#said"
)


def action_grounds(action: Action, person: Person, lens: Lens, *, revealed: bool) -> dict[str, Any]:
    """The caller has logged its read of the action or of its review."""
    run = action.run
    # This is read first, so that it never counts a message which the page does not show.
    transcript = transcript_of(run)
    grounds, past = grounds_of(action, person, lens), past_facts(action, lens, revealed=revealed)
    meanwhile = _written_meanwhile(past["past"], grounds, transcript, lens)
    is_waiting = action.status == Action.Status.WAITING
    alerts = [
        *([_WROTE_MEANWHILE] if meanwhile else []),
        *_alerts(grounds.warnings, past["past_warning"] if is_waiting else None),
    ]
    told = {each.attempt.id for each in past["past"]}
    others = [each for each in grounds.other_actions if each.id not in told]
    if others:
        log_listing(others, "the user’s other actions", actor=person)
    places = Places(
        run, [each.place for each in grounds.values] + [each.place for each in grounds.records]
    )
    params, summary = load(action.params), lens.text(action.summary)
    masked = lens.value(params)
    changes = [change for record in grounds.records for change in record.changes]
    rows, more_values = parameter_rows(masked, grounds.values, changes, places)
    records = record_cards(grounds.records, places)
    is_beside = bool(records) and len(rows) > _MOST_ROWS_ABOVE_A_RECORD
    messages = exchange.fitted(
        run,
        [*meanwhile, *grounds.exchange],
        exchange.LINES - sum(map(_lines_of, alerts)) - _LINES_OF_A_RECORD * is_beside,
        exchange.background(transcript, grounds.seq, grounds.values, lens),
        spare=_LINES_OF_AN_ACTION * len(grounds.other_actions),
    )
    shown = [masked, summary, [each.value for each in grounds.records]]
    return {
        **past,
        **_conversation(run, transcript, messages, grounds.unshown_since),
        "alerts": alerts,
        "claim_seq": grounds.seq,
        "name": lens.text(action.name),
        "summary": summary,
        "rows": rows,
        "more_values": more_values,
        "parameters_url": part_url(action, "parameters"),
        "has_masks": masked != params or DOT in str(shown) or _has_masks(messages),
        "records": records[is_beside:],
        "records_beside": records[:is_beside],
        "other_actions": [(each, title_of(each, limit=LONGEST_HEADLINE)) for each in others],
        "more_actions": grounds.more_actions,
    }


def resume_grounds(review: Review, seq: int, lens: Lens) -> dict[str, Any]:
    """For a resume or a question, asked at checkpoint `seq`."""
    transcript = transcript_of(review.run)
    said, unshown = exchange.exchange_before(review, seq, transcript, lens)
    has_written = any(each.since_claim and each.turn.role == "user" for each in said)
    alert = _WROTE_SINCE._replace(title="The user has written since this was asked.")
    messages = exchange.fitted(review.run, said, exchange.LINES - 2)
    return {
        **_conversation(review.run, transcript, messages, unshown),
        "alerts": [alert] * has_written,
        "has_masks": _has_masks(messages),
    }


def _conversation(
    run: Run, transcript: Transcript, messages: list[exchange.Message], unshown: int
) -> dict[str, Any]:
    first = transcript.turns(1, 1)
    return {
        "exchange": messages,
        "has_said_since": any(each.since_claim for each in messages),
        "unshown_since": unshown,
        "user_turn_seen": transcript.facts.newest_user_n,
        "instructions_url": turn_url(run, 1) if first and first[0].role == "system" else "",
        "is_damaged": bool(transcript.unreadable),
    }


def _lines_of(alert: Alert) -> float:
    return _LINES_OF_A_WARNING + len(alert.text) // _CHARACTERS_IN_A_WARNING_LINE


def _has_masks(messages: list[exchange.Message]) -> bool:
    return any(DOT * 2 in each.turn.text for each in messages)


def _written_meanwhile(
    past: list[EarlierAttempt], grounds: Grounds, transcript: Transcript, lens: Lens
) -> list[Said]:
    """The user's messages that voided an earlier request for this action."""
    voided = [each.attempt.review for each in past if each.why_void == NEW_MESSAGE]
    if not voided or not (asked_at := voided[0].checkpoint):
        return []
    return exchange.written_between(transcript, asked_at.seq, grounds.seq, lens)


def _alerts(warnings: list[ActionWarning], past: PastWarning | None) -> Iterator[Alert]:
    """One for each kind. What the past says of an attempt is more exact than "repeat"."""
    if past:
        yield Alert(past.title, past.text, "See what came before", "#past")
    for code, group in groupby(warnings, key=lambda each: each.code):
        first, *rest = group
        if code == "user_wrote_since":
            yield _WROTE_SINCE
        elif not (code == "repeat" and past and first.action_id == str(past.attempt_id)):
            text = " ".join(visible(each.detail) for each in (first, *rest))
            url = reverse("action", args=[first.action_id]) if first.action_id else ""
            yield Alert(f"{LABELS[code]}.", text, "Open that action", url)
