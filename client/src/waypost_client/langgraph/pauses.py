"""Read from a graph's pending writes whether it waits for Waypost.

LangGraph hands a resume value to whichever `interrupt()` comes next in the node. A value sent while
the node waits for a review was not meant for the app's own interrupts, so it is withheld from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from langgraph.checkpoint.base import PendingWrite
from langgraph.checkpoint.serde.types import ERROR, INTERRUPT, RESUME
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt

from waypost_client.results import Review

# The task id under which LangGraph saves what the caller sent in a `Command`.
CALLER = "00000000-0000-0000-0000-000000000000"
NO_LEASE = "The run waits for an officer's answer."

_OURS = "waypost"


def park(reason: str, review: Review | None = None) -> NoReturn:
    """Interrupt the graph. Unlike `interrupt()`, this does not consume a resume value."""
    about = {"review_id": review.review_id, "url": review.url} if review else {}
    namespace = get_config()["configurable"]["checkpoint_ns"]
    raise GraphInterrupt((Interrupt.from_ns({_OURS: reason, **about}, namespace),))


@dataclass(frozen=True)
class Pauses:
    """`parked` has the tasks that wait for Waypost, each with the number of answers it has had."""

    parked: dict[str, int]
    asks_the_app: bool

    @classmethod
    def of(cls, writes: Sequence[PendingWrite]) -> Self:
        finished = finished_tasks(writes)
        answers = {
            task: len(value) if isinstance(value, list) else 1
            for task, channel, value in writes
            if channel == RESUME
        }
        parked, asks_the_app = {}, False
        for task, channel, value in writes:
            if channel == INTERRUPT and task not in finished:
                interrupts = value if isinstance(value, Sequence) else [value]
                if any(map(is_waypost_interrupt, interrupts)):
                    parked[task] = answers.get(task, 0)
                asks_the_app |= not all(map(is_waypost_interrupt, interrupts))
        return cls(parked, asks_the_app)


def finished_tasks(writes: Sequence[PendingWrite]) -> set[str]:
    return {task for task, channel, _ in writes if channel not in (INTERRUPT, RESUME, ERROR)}


def without_resume_value(writes: Sequence[PendingWrite]) -> list[PendingWrite]:
    """LangGraph keeps the last resume value after it was used, and would use it again."""
    return [write for write in writes if write[:2] != (CALLER, RESUME)]


def is_waypost_interrupt(interrupt: Any) -> bool:
    value = getattr(interrupt, "value", None)
    return isinstance(value, dict) and _OURS in value
