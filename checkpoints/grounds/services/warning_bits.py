"""Examine every action in the background, and note in its row which warnings it may carry.

A warning depends on the reader and on edits, so the bits only narrow a list, and `warnings_of`
has the last word. An open action may still get any warning, so it keeps `ANY_WARNING`.
"""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

from django.db.models import F, Q
from django.db.models.lookups import GreaterThan

from audit.database import process_lock
from audit.refusals import Erased
from checkpoints.content.grounds.findings import Findings
from checkpoints.content.grounds.shown import LABELS
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.grounds.services.findings import findings_of
from checkpoints.grounds.services.grounds import closed_at_seq
from checkpoints.models import Action
from checkpoints.models.action import ANY_WARNING

logger = logging.getLogger(__name__)

# The bits are stored, so a new code goes at the end.
_CODES = (
    *("user_wrote_since", "no_source", "only_agent_said", "other_owner", "more_than_record"),
    *("not_looked_up", "repeat", "after_failure", "not_checked"),
    *("other_amount", "other_choice", "no_change", "second_amount", "after_rejection"),
)
assert set(_CODES) == set(LABELS)
EVERY_BIT = 2**31 - 1

_OPEN = (Action.Status.WAITING, Action.Status.APPROVED)
_SWEEP_SECONDS = 4.0
_AT_ONCE = 100


def may_carry(codes: Iterable[str]) -> Q:
    """Holds for every action with one of these warnings, and for few others."""
    # The first half is the condition of an index.
    return ~Q(warning_bits=0) & Q(GreaterThan(F("warning_bits").bitand(_bits(codes)), 0))


def bits_of(action: Action, findings: Findings) -> int:
    """For an action that is no longer open."""
    codes = {each.code for each in findings.concerns}
    if "not_checked" in codes:
        # A part of the run may be damaged, and reveal more once it is restored.
        return EVERY_BIT
    if findings.alike:
        codes.add("repeat")
    if (until := closed_at_seq(action)) > findings.seq:
        transcript = transcript_of(action.run)
        meanwhile = transcript.turns(
            transcript.count_at(findings.seq) + 1, transcript.count_at(until)
        )
        if any(turn.role == "user" for turn in meanwhile):
            codes.add("user_wrote_since")
    return _bits(codes)


def has_work() -> bool:
    due = Action.objects.filter(warning_bits=ANY_WARNING)
    return due.filter(~Q(status__in=_OPEN) | Q(findings=None)).exists()


def sweep() -> None:
    """Open actions come first, so that the queue finds its warnings ready, then the newest."""
    deadline = time.monotonic() + _SWEEP_SECONDS
    due = Action.objects.filter(warning_bits=ANY_WARNING).order_by("-claimed_at")
    due = due.select_related("run__stream", "review")
    with suppress(BlockingIOError), process_lock("grounds", wait=False):
        actions = [*due.filter(status__in=_OPEN, findings=None)[:_AT_ONCE]]
        while actions := actions or [*due.exclude(status__in=_OPEN)[:_AT_ONCE]]:
            if time.monotonic() > deadline:
                break
            _examine(actions.pop(0))


def _examine(action: Action) -> None:
    try:
        findings = findings_of([action]).get(action.id)
        bits = bits_of(action, findings) if findings and not action.is_open else EVERY_BIT
    except Erased:
        bits = EVERY_BIT
    except Exception:
        # One action must not hold up the rest for ever. Its readers will try again.
        logger.exception("Action %s could not be examined", action.id)
        bits = EVERY_BIT
    if not action.is_open:
        Action.objects.filter(id=action.id).update(warning_bits=bits)


def _bits(codes: Iterable[str]) -> int:
    return sum(1 << _CODES.index(code) for code in set(codes))
