"""What the installation's tables hold. Needs Django set up."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from django.db import connection

from audit.models import Entry
from audit.references import encrypt_reference
from benchmarks.faults.history import notes_digest
from checkpoints.events import Event
from checkpoints.models import Action, Decision, Job, Run
from checkpoints.runs.storage.states import read_states
from records.erasing.runs import DESTROYED
from records.services.erasure_replay import erased_runs


def stored(users: list[str]) -> dict[str, Any]:
    """The fields of `history.Stored`. The files are searched for the `users`."""
    releases = Counter(
        Entry.objects.filter(event=Event.ACTION_RELEASED).values_list("subject_id", flat=True)
    )
    kept = Run.objects.exclude(status=Run.Status.ERASED)
    return {
        **(_files(users) if connection.vendor == "sqlite" else {}),
        "erased": _erased(),
        "checkpoints": [row for run in kept for row in _checkpoints(run)],
        "actions": [
            {
                "action_id": str(action.id),
                "idempotency_key": str(action.idempotency_key),
                "name": action.name,
                "params": json.loads(action.params),
                "status": action.status,
                "releases": releases[action.id],
            }
            for action in Action.objects.exclude(released_at=None)
        ],
        "decisions": [
            [str(review_id), person, kind]
            for review_id, person, kind in Decision.objects.values_list(
                "review_id", "person__username", "kind"
            )
        ],
        "jobs": {str(job.id): job.status for job in Job.objects.all()},
    }


def _checkpoints(run: Run) -> list[dict[str, Any]]:
    """The hash is of the bytes that come back now, and not the one stored beside them."""
    rows = {row.seq: row for row in run.checkpoints.all()}
    return [
        {
            "checkpoint_id": str(rows[seq].id),
            "run": run.name,
            "seq": seq,
            "sha256": hashlib.sha256(state).hexdigest(),
            "kind": rows[seq].kind,
            "source": str(rows[seq].restored_from_id or ""),
            "framework_id": rows[seq].framework_id,
            "notes": notes_digest(state) if rows[seq].framework else "",
        }
        for seq, state in read_states(run, rows)
    ]


def _erased() -> dict[str, list[str]]:
    """As a recovery does, it passes over a journal's file that a fault has cut short."""
    journal, found = erased_runs(), {}
    for run in Run.objects.filter(status=Run.Status.ERASED).select_related("stream"):
        left = {
            f"rows of {model.__name__}": model._base_manager.filter(**{path: run}).exists()
            for model, path in DESTROYED.items()
        }
        left["its key"] = bool(run.stream.wrapped_key)
        left["its references"] = bool(run.user_id or run.customer)
        left["no line in the journal"] = run.id not in journal
        found[str(run.id)] = [what for what, is_left in left.items() if is_left]
    return found


def _files(users: list[str]) -> dict[str, Any]:
    with connection.cursor() as cursor:
        said = [line for [line] in cursor.execute("PRAGMA integrity_check").fetchall()]
    database = Path(connection.settings_dict["NAME"])
    files = [path.read_bytes() for path in database.parent.glob(f"{database.name}*")]
    as_stored = {user: encrypt_reference(user).encode() for user in users}
    return {
        "file_damage": "" if said == ["ok"] else "; ".join(said),
        "users_in_files": [u for u in users if any(as_stored[u] in file for file in files)],
    }
