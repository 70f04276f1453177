"""What the installation's tables hold. Needs Django set up."""

import hashlib
import json
from collections import Counter
from typing import Any

from audit.models import Entry
from checkpoints.events import Event
from checkpoints.models import Action, Decision, Job, Run
from checkpoints.runs.storage.states import read_states


def stored() -> dict[str, Any]:
    """The fields of `history.Stored`."""
    releases = Counter(
        Entry.objects.filter(event=Event.ACTION_RELEASED).values_list("subject_id", flat=True)
    )
    return {
        "checkpoints": [row for run in Run.objects.all() for row in _checkpoints(run)],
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
        }
        for seq, state in read_states(run, rows)
    ]
