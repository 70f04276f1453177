"""The two sides that the checker compares: what clients were told, and what is stored."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]


def notes_digest(state: bytes) -> str:
    """Stands for the notes in a graph's state, in their order, however that is serialized."""
    return hashlib.sha256(b"".join(re.findall(rb"note-[0-9a-f]{32}", state))).hexdigest()


@dataclass
class Told:
    """Kept by the clients, who only ever add to it. Times are `time.monotonic()`."""

    # By Idempotency-Key, the run and the state's hash of each save, answered or not.
    sent: dict[str, list[str]] = field(default_factory=dict)
    # checkpoint_id, run, seq, and the sha256 of the bytes that were sent.
    saves: list[Row] = field(default_factory=list)
    # Each answer to a state that was sent as a difference: "taken", or the refusal's code.
    differences: list[str] = field(default_factory=list)
    # run, framework_id and the `notes_digest` of each step that a graph's saver returned from.
    steps: list[Row] = field(default_factory=list)
    # The thread, each time that its one gated tool ran.
    tool_runs: list[str] = field(default_factory=list)
    # job_id, how many `runs` were asked for and how many the pack `proved`, and any `problem`.
    packs: list[Row] = field(default_factory=list)
    # job_id, user_id, runs and run_ids of each that was approved, and once it had ended, the
    # statuses of the `answers` for its runs and their pack.
    erasures: list[Row] = field(default_factory=list)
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
    """Read from the database afterwards, by `tables.stored`."""

    checkpoints: list[Row]
    # Only attempts that were released.
    actions: list[Row]
    decisions: list[list[str]]
    jobs: dict[str, str]
    # By the id of each erased run, what is left of it.
    erased: dict[str, list[str]] = field(default_factory=dict)
    # The users whose id, as it is stored, is in SQLite's files. None on PostgreSQL.
    users_in_files: list[str] | None = None
    # What SQLite's own check says against its file.
    file_damage: str = ""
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
