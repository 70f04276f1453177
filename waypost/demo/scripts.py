"""What a demo agent is made of: steps, each of which turns one state into the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What came of an action. `params` are those released, which a reviewer may have edited."""

    done: bool
    params: Record
    report: Record


class Work(Protocol):
    """A step's view of its run. `act` and `ask` do not return while a person has yet to decide."""

    state: Record
    version: str

    def act(self, name: str, params: Record, *, summary: str, result: Record) -> Outcome: ...

    def ask(self, summary: str, question: str) -> str: ...


@dataclass(frozen=True)
class Saved:
    label: str
    changes: Record
    tags: Record = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """`task` is the plan's wording. `stage` goes into the state, and says where to go on from.

    `do` returns None to skip the step.
    """

    task: str
    stage: str
    do: Callable[[Work], Saved | None]


@dataclass(frozen=True)
class Script:
    agent: str
    version: str
    first_label: str
    steps: Sequence[Step]


@dataclass(frozen=True)
class Case:
    """What starts a run."""

    script: Script
    run: str
    reference: str
    customer: int
    facts: Record
