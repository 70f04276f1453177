"""A checkpoint's tags and plan, from the JSON in which they are stored."""

from typing import NamedTuple, cast

from checkpoints.content.parsing.values import Value, load

PLAN_STATUSES = ("pending", "active", "done", "failed", "skipped")


class PlanStep(NamedTuple):
    step: str
    status: str


def tag_values(tags: str) -> dict[str, list[str]]:
    """Each tag's values as text, whether it was sent as one value or as a list."""
    found = cast(dict[str, Value], load(tags or "{}"))
    return {
        name: [str(item) for item in (value if isinstance(value, list) else [value])]
        for name, value in found.items()
    }


def plan_steps(plan: bytes) -> list[PlanStep]:
    return [PlanStep(**step) for step in cast(list[dict[str, str]], load(plan or b"[]"))]


def count_completed_steps(steps: list[PlanStep]) -> int:
    """How many steps need no more work."""
    return sum(step.status in ("done", "skipped") for step in steps)
