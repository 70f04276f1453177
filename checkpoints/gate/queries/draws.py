"""The draw among freed actions, which anyone can repeat with a SHA-256 tool and the day's seed."""

import hashlib
from datetime import date
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from audit.models import Log
from checkpoints.models import ActionDraw, ActionMark


def seed_of(log: Log, day: date) -> str:
    """It follows from the log's key, so nobody picks it, and a recovery gives the same one."""
    return log.mac(f"quality draw {day.isoformat()}".encode()).hex()


def published_seed(log: Log, day: date) -> str | None:
    """None until the day is over in UTC, since the seed tells of all that day's draws."""
    return seed_of(log, day) if day < timezone.now().date() else None


def is_drawn(seed: str, draw: ActionDraw) -> bool:
    digest = hashlib.sha256(f"{seed}:{draw.id}".encode()).hexdigest()
    return int(digest[:12], 16) % 10_000 < draw.basis_points


def with_results(draws: QuerySet[ActionDraw]) -> QuerySet[Any]:
    """Add `passed`, as the last mark has it. It is None without one."""
    marks = ActionMark.objects.filter(draw=OuterRef("pk")).order_by("-position")
    return draws.annotate(passed=Subquery(marks.values("passed")[:1]))
