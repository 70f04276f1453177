"""Runs, with their checkpoints, tags, notes, rollbacks and restrictions."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from django.db.models import F, Prefetch, TextField
from django.db.models.functions import Cast

from audit.chains import PlainEntry
from audit.columns import column, quick_time
from audit.models import Stream
from audit.references import decrypt_reference
from checkpoints.content.parsing.tags import tag_values
from checkpoints.events import Event
from checkpoints.models import Checkpoint, Note, Rollback, Run
from checkpoints.models.checkpoint import Lineage
from checkpoints.runs.services.secrets import secret_digests
from checkpoints.visibility.masking import own_secrets
from records.checks.tables import About, Expected, Facts, Table, logged, replays

_APPENDED = (Event.CHECKPOINT_SAVED, Event.CHECKPOINT_RESTORED, Event.ROLLED_BACK)
_SUPERSEDED = Checkpoint.objects.exclude(superseded_by=None).only("run", "seq", "superseded_by")
_HIDDEN = Checkpoint.objects.exclude(hidden_by=None).only("run", "seq", "hidden_by")


class PlainCheckpoint(SimpleNamespace):
    """A checkpoint's columns and its `stream`. There are too many to make a model of each."""

    sha256, plan = Checkpoint.sha256, Checkpoint.plan


_REFERENCES = ("label", "tags")
_PLAIN_CHECKPOINTS = Checkpoint.objects.values(
    *(
        each.attname
        for each in Checkpoint._meta.concrete_fields
        if each.name not in (*_REFERENCES, "run", "created_at", "encrypted_state")
    ),
    at=quick_time("created_at"),
    **{f"stored_{name}": Cast(name, TextField()) for name in _REFERENCES},
)


def _plain_checkpoints(
    rows: Iterable[dict[str, Any]], streams: Mapping[UUID, Stream]
) -> Iterator[PlainCheckpoint]:
    # Most labels and tags repeat, and decrypting one takes longer than comparing the whole row.
    decrypted = cache(decrypt_reference)
    for row in rows:
        label, tags = decrypted(row["stored_label"]), decrypted(row["stored_tags"])
        stream = streams.get(row["logged_in"])
        yield PlainCheckpoint(**row, created_at=row["at"], label=label, tags=tags, stream=stream)


def _plan_hash(row: Run | PlainCheckpoint) -> object:
    return column(row, "plan_sha256") if row.plan else None


RUNS = Table(
    "run",
    Run.objects.select_related("stream").prefetch_related(
        "tags",
        "grants",
        Prefetch("checkpoints", _SUPERSEDED, "superseded"),
        Prefetch("checkpoints", _HIDDEN, "hidden"),
    ),
    stream=F("stream"),
    derived={
        "tags": lambda run: {(tag.name, tag.value): tag.first_seq for tag in run.tags.all()},
        "grants": lambda run: {str(grant.user_id) for grant in run.grants.all()},
        "superseded_steps": lambda run: {
            step.seq: str(step.superseded_by_id) for step in run.superseded
        },
        "hidden_steps": lambda run: {step.seq: step.hidden_by for step in run.hidden},
        "plan_sha256": _plan_hash,
        "secrets": lambda run: secret_digests(own_secrets(run)),
    },
)
CHECKPOINTS = Table(
    "checkpoint",
    _PLAIN_CHECKPOINTS,
    derived={"plan_sha256": _plan_hash},
    settled_by=_APPENDED,
    load=_plain_checkpoints,
)
NOTES = Table(
    "note",
    Note.objects.select_related("run__stream").annotate(step=F("checkpoint__seq")),
)
ROLLBACKS = Table("rollback", Rollback.objects.select_related("run__stream"))


@replays(Event.RUN_STARTED)
def _started(expected: Expected, entry: PlainEntry) -> None:
    run = expected.row(RUNS, entry.subject_id)
    run.update(logged(entry, "user_id"), name=entry.content["run"], status=Run.Status.RUNNING)
    run.setdefault("namesake", 0)
    run.setdefault("replay_id", None)
    run.update(head_id=None, head_seq=0, plan_sha256=None, superseded_steps={}, hidden_steps={})
    run.update(error="", ended_at=None, failure_dismissed=False, agent_retries=0)
    run.update(customer="", case="", tags={}, restricted=False, grants=set(), secrets=set())
    inherited = entry.content.get("inherits", {})
    for name, values in inherited.items():
        # Older entries hold one value, which may be empty, and not a list.
        _tag(run, {name: values if isinstance(values, list) else [*filter(None, [values])]}, 1)


@replays(*_APPENDED)
def _appended(expected: Expected, entry: PlainEntry) -> None:
    facts = logged(entry, "seq", "kind", "label", "tags", "size", "sha256", "plan_sha256")
    facts.update({name: entry.content.get(name, "") for name in Lineage.__annotations__})
    facts.update(restored_from_id=entry.content["restored_from"])
    expected.row(CHECKPOINTS, entry.subject_id).update(
        facts, entry_id=entry.id, created_at=entry.at
    )
    if run := expected.only(RUNS):
        run["head_seq"] = facts["seq"]
        run["head_id"] = run["head_id"] if facts["namespace"] else entry.subject_id
        run["plan_sha256"] = facts["plan_sha256"] or run["plan_sha256"]
        if facts["tags"]:
            _tag(run, tag_values(facts["tags"]), facts["seq"])


@replays(Event.SECRETS_FOUND)
def _secrets_found(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS)["secrets"].update(entry.content["digests"])


@replays(Event.REFERENCE_ADDED)
def _reference_added(expected: Expected, entry: PlainEntry) -> None:
    run = expected.only(RUNS)
    _tag(run, {entry.content["name"]: [entry.content["value"]]}, run["head_seq"])


def _tag(run: Facts, tags: dict[str, list[str]], seq: int) -> None:
    for name, values in tags.items():
        for value in values:
            run["tags"].setdefault((name, value), seq)
            if name in ("customer", "case"):
                run[name] = run[name] or value


@replays(Event.RUN_FINISHED, Event.RUN_FAILED)
def _ended(expected: Expected, entry: PlainEntry) -> None:
    status = Run.Status.FAILED if entry.event == Event.RUN_FAILED else Run.Status.FINISHED
    expected.only(RUNS).update(
        logged(entry, "error"), status=status, ended_at=About(entry), failure_dismissed=False
    )


@replays(Event.RUN_STOPPED)
def _stopped(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS).update(status=Run.Status.STOPPED, error="", ended_at=None)


@replays(Event.RUN_RETRIED)
def _retried(expected: Expected, entry: PlainEntry) -> None:
    run = expected.only(RUNS)
    run.update(status=Run.Status.RUNNING, error="", ended_at=None)
    run["agent_retries"] += entry.actor_kind == "agent"


@replays(Event.FAILURE_DISMISSED)
def _failure_dismissed(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS).update(failure_dismissed=True)


@replays(Event.RUN_RESTRICTED, Event.ACCESS_GRANTED)
def _admitted(expected: Expected, entry: PlainEntry) -> None:
    run = expected.only(RUNS)
    run.update(restricted=True, grants={*run["grants"], *entry.content["person_ids"]})


@replays(Event.RESTRICTION_LIFTED)
def _restriction_lifted(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS).update(restricted=False, grants=set())


@replays(Event.ACCESS_ENDED)
def _access_ended(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS)["grants"].discard(entry.content["person_id"])


@replays(Event.NOTE_ADDED)
def _note_added(expected: Expected, entry: PlainEntry) -> None:
    expected.row(NOTES, entry.subject_id).update(
        logged(entry, "text"),
        step=entry.content["seq"],
        position=len(expected.tables[NOTES]),
        person_id=entry.actor_id,
        created_at=entry.at,
    )


@replays(Event.ROLLBACK_ASKED)
def _rollback_asked(expected: Expected, entry: PlainEntry) -> None:
    expected.row(ROLLBACKS, entry.subject_id).update(
        logged(entry, "reason"),
        job_id=entry.content["job"],
        asked_by_id=entry.actor_id,
        result_id=None,
    )


@replays(Event.ROLLED_BACK)
def _rolled_back(expected: Expected, entry: PlainEntry) -> None:
    """It completes the rollback asked for last, since asking cancels an unfinished one."""
    *_, (rollback_id, rollback) = expected.tables[ROLLBACKS].items()
    rollback.update(result_id=entry.subject_id)
    for seq in range(entry.content["source_seq"] + 1, entry.content["seq"]):
        expected.only(RUNS)["superseded_steps"].setdefault(seq, rollback_id)
