"""What the server says of a replay and its cases."""

from dataclasses import dataclass
from datetime import datetime

from waypost_client.results import Result


@dataclass(frozen=True, kw_only=True)
class Replay(Result):
    """`counts` has the number of cases by verdict, and `readings` by what that means to people."""

    replay_id: str
    agent: str
    step: str | None
    version: str | None
    status: str
    counts: dict[str, int]
    readings: dict[str, int]
    cases: int
    pending: int
    url: str


@dataclass(frozen=True, kw_only=True)
class ReplayCase(Result):
    """`live_calls` names the tools, steps and nodes that were allowed and really ran."""

    case_id: str
    action_ids: list[str]
    fork_run_id: str | None
    user_id: str
    run: str
    framework: str | None
    tries: int
    last_call_at: datetime | None
    verdict: str | None
    readings: list[str]
    why_not_run: str | None
    live_calls: list[str]
    url: str
