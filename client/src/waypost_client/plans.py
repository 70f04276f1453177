"""A run's plan, and how the steps that it takes tick the plan off."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from waypost_client.results import PlanItem

PlanSteps: TypeAlias = Sequence[str | Mapping[str, str] | PlanItem]


def plan_items(steps: PlanSteps) -> list[dict[str, str]]:
    """The API's form of a plan. An item without a status is pending."""
    if isinstance(steps, str | Mapping):
        raise TypeError("A plan is a list of steps.")
    return [_item(step) for step in steps]


def _item(step: str | Mapping[str, str] | PlanItem) -> dict[str, str]:
    if isinstance(step, PlanItem):
        return {"step": step.step, "status": step.status}
    return {"status": "pending", **({"step": step} if isinstance(step, str) else step)}


def ticked_off(plan: list[dict[str, str]], passed: list[tuple[str, str]]) -> list[dict[str, str]]:
    """Give each open item the status from the (label, status) pairs that the run has passed.

    A label that the plan lists twice must be passed twice. Successes are applied before failures,
    since the agent may have tried again.
    """
    statuses: dict[str, deque[str]] = defaultdict(deque)
    for label, status in sorted(passed, key=lambda each: each[1] != "done"):
        statuses[label].append(status)
    ticked = []
    for item in plan:
        earned = statuses[item.get("step", "")]
        status = earned.popleft() if earned else item["status"]
        ticked.append(item | {"status": status} if item["status"] in _OPEN else item)
    return ticked


_OPEN = ("pending", "active")
