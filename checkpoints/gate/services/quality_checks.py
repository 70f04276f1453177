"""Draw freed actions for a quality check afterwards, and mark them.

An agent must not be able to tell which are drawn. So every action in the draw gets the same row and
the same entry, and the outcome rests on an id that Waypost chose and on a secret seed.
"""

import hashlib
import math
from collections.abc import Iterable
from decimal import Decimal

from audit.actors import SYSTEM
from audit.columns import columns, save_columns
from audit.recording import record
from audit.refusals import Refusal
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.gate.queries.draws import is_drawn, seed_of
from checkpoints.gate.services.reviews import log_action
from checkpoints.models import Action, ActionDraw, ActionMark, QualityMark
from checkpoints.runs.services.locks import lock_run_for
from tenants import text
from tenants.access import Caller, Right
from tenants.models import Person


def enter_draw(action: Action, percent: Decimal) -> None:
    """For an action of a locked run that the policy has just freed."""
    draw = ActionDraw(id=action.id, run=action.run, tenant_id=action.tenant_id)
    draw.created_at, draw.basis_points = action.claimed_at, math.ceil(percent * 100)
    seed = seed_of(action.stream.log, draw.day)
    draw.drawn = draw.awaits_check = is_drawn(seed, draw)
    draw.save(force_insert=True)
    log_action(
        action,
        Event.ENTERED_IN_DRAW,
        actor=SYSTEM,
        percent=draw.percent,
        seed_sha256=hashlib.sha256(seed.encode()).hexdigest(),
        row=columns(draw, "basis_points", "drawn", "created_at"),
    )


@service
def mark_action(
    action: Action, *, actor: Caller, passed: bool, reason: str, marks_seen: int | None = None
) -> ActionMark:
    run = lock_run_for(action.run, actor, Right.CHECK_QUALITY)
    assert isinstance(actor, Person)
    draw = run.draws.filter(id=action.id, drawn=True).first()
    if draw is None:
        detail = "This action was not drawn for a quality check. Add a note to its run instead."
        raise Refusal("not_drawn", detail, stream=run.stream)
    mark = ActionMark(
        draw=draw, position=next_position(draw.marks.all(), marks_seen), person=actor, passed=passed
    )
    save_mark(mark, Event.ACTION_MARKED, reason, action=action.id, name=action.name)
    save_columns(draw, awaits_check=False)
    return mark


def next_position(marks: Iterable[QualityMark | ActionMark], marks_seen: int | None) -> int:
    """The last mark counts, so none may follow one that its page had not shown yet."""
    last = max(marks, key=lambda mark: mark.position, default=None)
    if last and marks_seen is not None and last.position > marks_seen:
        detail = (
            f"{last.person.username} marked this as {'passed' if last.passed else 'failed'} "
            "meanwhile, so your mark was not saved. Read theirs, and mark again to replace it."
        )
        raise Refusal("changed_meanwhile", detail, stream=last.stream)
    return last.position + 1 if last else 1


def save_mark(mark: QualityMark | ActionMark, event: Event, reason: str, **about: object) -> None:
    """Log and save a drafted mark of a locked run."""
    mark.reason = text.prose("reason", reason, required=True)
    content = {"mark": "pass" if mark.passed else "fail", "reason": mark.reason, **about}
    entry = record(mark.stream, event, actor=mark.person, subject=mark.id, content=content)
    mark.created_at = entry.at
    mark.save(force_insert=True)
