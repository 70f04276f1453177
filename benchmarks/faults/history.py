"""The two sides that the checker compares: what clients were told, and what is stored."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]


@dataclass
class Told:
    """Kept by the clients, who only ever add to it. Times are `time.monotonic()`."""

    # By Idempotency-Key, the run and the state's hash of each save, answered or not.
    sent: dict[str, list[str]] = field(default_factory=dict)
    # checkpoint_id, run, seq, and the sha256 of the bytes that were sent.
    saves: list[Row] = field(default_factory=list)
    # action_id, run_id, name, idempotency_key, params, at.
    gos: list[Row] = field(default_factory=list)
    # The idempotency key of each thing that an agent did to the world.
    deeds: list[str] = field(default_factory=list)
    # review_id, person, decision, action_id, params, `at`, when it was first sent, and `warned`,
    # whether the review said that the action had been released before a recovery.
    decisions: list[Row] = field(default_factory=list)
    stops: list[str] = field(default_factory=list)
    # By job id, the checkpoint that a rollback goes back to, or "" for another kind of job.
    jobs: dict[str, str] = field(default_factory=dict)
    # Answers of 500, and exceptions in agents and reviewers.
    surprises: list[str] = field(default_factory=list)


@dataclass
class Stored:
    """Read from the database afterwards, by `inside.stored`."""

    checkpoints: list[Row]
    # Only attempts that were released.
    actions: list[Row]
    decisions: list[list[str]]
    jobs: dict[str, str]
    # What `verify_log` printed, if it failed.
    damage: str = ""


@dataclass
class Gap:
    """The time from a backup to its recovery."""

    # How many saves had been acknowledged when the backup began, and when the database was lost.
    first_save: int
    saves: int
    ended_at: float
    # When people ended the recovered state.
    state_ended_at: float
