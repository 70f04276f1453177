"""Choose what a scheduled verification checks, so that a week of them covers the whole log."""

import hmac
import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from audit.keys.encryption import Damaged
from audit.models import Log
from audit.seals.checks import SealMark
from audit.seals.trees import last_seal
from records.checks.whole_log import EVERYTHING, PARTS, Scope

FULL_PASS = timedelta(days=PARTS)
# A log that takes only seconds is checked in full every time.
FEW_ENTRIES = 50_000
# A part is due if it would be too old by the next day's verification.
_DUE_AFTER = FULL_PASS - timedelta(days=1)


@dataclass(frozen=True)
class Progress:
    """When the last check of each part began, and the seal up to which entries are checked."""

    checked_at: list[datetime]
    seal: SealMark


def plan(log: Log, now: datetime, *, in_full: bool) -> tuple[Scope, Progress]:
    """What to check now, and the progress to store if nothing is found."""
    origin = log.origins.order_by("number").last()
    seal = origin and last_seal(origin)
    newest = SealMark(seal.origin.number, seal.number, seal.size) if seal else SealMark()
    is_long = sum(log.origins.values_list("size", flat=True)) > FEW_ENTRIES
    before = _progress_so_far(log) if is_long and not in_full else None
    if not (seal and before and before.seal.origin == newest.origin and before.seal <= newest):
        return EVERYTHING, Progress([now] * PARTS, newest)
    times = before.checked_at
    # A time in the future comes from a clock that was wrong.
    due = {part for part, at in enumerate(times) if not now - _DUE_AFTER < at <= now}
    due = due or {times.index(min(times))}
    times = [now if part in due else at for part, at in enumerate(times)]
    return Scope(frozenset(due), before.seal), Progress(times, newest)


def as_stored(log: Log, progress: Progress) -> dict[str, Any]:
    """It has a MAC, or whoever holds the database could steer every check past their change."""
    fields = [[at.isoformat() for at in progress.checked_at], progress.seal]
    return {"fields": fields, "mac": _mac(log, fields)}


def _progress_so_far(log: Log) -> Progress | None:
    """None after damage, so that a finding goes only when a check has looked at it again."""
    last = log.verifications.ended().first()
    if last is None:
        return None
    # One on the command line may have run beside the last.
    if log.verifications.filter(ended_at__gte=last.asked_at, damage_count__gt=0).exists():
        return None
    try:
        times, seal = fields = last.progress["fields"]
        if hmac.compare_digest(last.progress["mac"], _mac(log, fields)):
            return Progress([*map(datetime.fromisoformat, times)], SealMark(*seal))
    except (Damaged, KeyError, TypeError, ValueError):
        pass
    return None


def _mac(log: Log, fields: object) -> str:
    return log.mac(b"verification progress\n" + json.dumps(fields).encode()).hex()
