"""What the server's answers become. Ids are text, and times are aware datetimes."""

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, Literal, Self


@dataclass(frozen=True, kw_only=True)
class Result:
    """Fields that a newer server adds are kept in `extra`. Fields it leaves out are None."""

    extra: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def parse(cls, document: Mapping[str, Any]) -> Self:
        extra = dict(document)
        known = {name: read(extra.pop(name, None)) for name, read in _readers(cls)}  # type: ignore[arg-type]
        return cls(**known, extra=extra)


@cache
def _readers(result: Any) -> list[tuple[str, Callable[[Any], Any]]]:
    fields = dataclasses.fields(result)
    return [(each.name, _reader(each.type)) for each in fields if each.name != "extra"]


def _reader(kind: Any) -> Callable[[Any], Any]:
    """What turns a JSON value into this type. A missing list is empty."""
    if typing.get_origin(kind) is list:
        read_item = _reader(typing.get_args(kind)[0])
        return lambda items: [read_item(item) for item in items or []]
    read: Callable[[Any], Any]
    if isinstance(kind, types.UnionType):
        read = _reader(typing.get_args(kind)[0])
    elif kind is datetime:
        read = datetime.fromisoformat
    elif isinstance(kind, type) and issubclass(kind, Result):
        read = kind.parse
    else:
        return lambda value: value
    return lambda value: None if value is None else read(value)


@dataclass(frozen=True, kw_only=True)
class PlanItem(Result):
    step: str
    status: str = "pending"


@dataclass(frozen=True, kw_only=True)
class Progress(Result):
    done: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Plan(Result):
    plan: list[PlanItem]
    progress: Progress | None


@dataclass(frozen=True, kw_only=True)
class CheckpointInfo(Result):
    """A checkpoint without its state."""

    checkpoint_id: str
    run_id: str
    run: str
    user_id: str
    seq: int
    label: str | None
    created_at: datetime
    sha256: str
    size: int
    tags: dict[str, Any]
    plan: list[PlanItem]
    restored_from: str | None
    superseded: bool
    run_damaged: bool
    url: str


@dataclass(frozen=True, kw_only=True)
class Checkpoint(CheckpointInfo):
    state: Any = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Change(Result):
    op: str
    path: str
    before: Any
    after: Any


@dataclass(frozen=True, kw_only=True)
class Diff(Result):
    changes: list[Change]
    total: int


@dataclass(frozen=True, kw_only=True)
class RunInfo(Result):
    run_id: str
    name: str
    user_id: str
    agent: str
    status: str
    ready: bool
    quiet: bool
    head_id: str | None
    plan: list[PlanItem]
    progress: Progress | None
    error: str | None
    retries: int
    forked_from: str | None
    restricted: bool
    holds_card_data: bool
    damaged: bool
    customer: str | None
    case: str | None
    created_at: datetime
    last_call_at: datetime
    url: str


@dataclass(frozen=True, kw_only=True)
class Action(Result):
    """One attempt in a run's ledger. `left_out` names a `params` or `result` that is not here."""

    action_id: str
    run_id: str
    key: str
    name: str
    attempt: int
    status: str
    params: Any = field(repr=False)
    summary: str | None
    result: Any = field(repr=False)
    error: str | None
    idempotency_key: str | None
    policy_version: int | None
    rule: str | None
    approvals_needed: int
    review_id: str | None
    claimed_at: datetime
    approved_at: datetime | None
    released_at: datetime | None
    reported_at: datetime | None
    reported_by: str | None
    result_typed: bool | None
    disputed: bool
    run_damaged: bool
    left_out: dict[str, Any] | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class ReviewedAction(Result):
    action_id: str
    key: str
    name: str
    params: Any = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Decision(Result):
    decision: str
    by: str
    at: datetime
    reason: str | None
    answer: str | None
    params: Any = field(repr=False)
    digest: str
    teams: list[str]
    counts: bool


@dataclass(frozen=True, kw_only=True)
class Route(Result):
    team: str
    escalate_to: str | None
    met: bool


@dataclass(frozen=True, kw_only=True)
class Review(Result):
    review_id: str
    run_id: str
    kind: str
    status: str
    key: str | None
    summary: str
    question: str | None
    answer: str | None
    action: ReviewedAction | None
    checkpoint_id: str | None
    digest: str
    approvals_needed: int
    routes: list[Route]
    waits_for: list[str]
    decisions: list[Decision]
    rule: str | None
    policy_version: int | None
    asked_by: str
    assignee: str | None
    escalated: bool
    run_damaged: bool
    created_at: datetime
    due_at: datetime
    url: str


@dataclass(frozen=True, kw_only=True)
class Resumed(Result):
    """`lease` is None if the run has ended, or if it waits for the `reviews`."""

    run: RunInfo
    lease: str | None = field(repr=False)
    checkpoint: Checkpoint | None
    actions: list[Action]
    reviews: list[Review]
    retry_after: float | None

    @property
    def waiting(self) -> bool:
        return bool(self.reviews)

    @property
    def state(self) -> Any:
        """The head's state, or None in a new run."""
        if self.waiting:
            # None would read as "start afresh", which is just what the review must prevent.
            raise LookupError(f"The run waits for a person, at {self.reviews[0].url}")
        return self.checkpoint.state if self.checkpoint else None


@dataclass(frozen=True, kw_only=True)
class Claim(Result):
    """On "go", act with `params` and `idempotency_key`. On "done", `params` gave `result`."""

    status: Literal["go", "waiting", "done"]
    action_id: str
    params: Any = field(repr=False)
    idempotency_key: str | None
    result: Any = field(repr=False)
    review: Review | None
    retry_after: float | None


@dataclass(frozen=True, kw_only=True)
class Identity(Result):
    """What a key stands for. `user_id` is None unless the key is pinned to one."""

    agent: str
    tenant: str
    tools: list[str]
    user_id: str | None
    suspended: bool
    # Set for a replay's own key.
    replay_id: str | None
