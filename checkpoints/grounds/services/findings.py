"""Examine an action once, in the background or for its first reader, and keep the findings."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction

from audit.database import in_snapshot
from audit.keys.encryption import Damaged
from audit.refusals import Erased
from checkpoints.content.grounds.documents import Budget
from checkpoints.content.grounds.evidence import Evidence
from checkpoints.content.grounds.findings import Findings, examine
from checkpoints.content.parsing.values import load
from checkpoints.conversations.services.catching_up import record_rebuild
from checkpoints.grounds.queries.evidence import evidence_for
from checkpoints.grounds.queries.other_actions import earlier_alike
from checkpoints.grounds.storage import read_findings, write_findings
from checkpoints.models import Action, StoredFindings
from checkpoints.runs.services.locks import lock_run

logger = logging.getLogger(__name__)


def findings_of(actions: Sequence[Action]) -> dict[UUID, Findings]:
    """One query for all that were examined before. Those of a run that is erased are left out."""
    rows = StoredFindings.objects.filter(action__in=[each.id for each in actions])
    blobs = dict(rows.values_list("action", "encrypted_findings"))
    found = {}
    for action in actions:
        with suppress(Erased):
            found[action.id] = _read_or_examine(action, blobs.get(action.id))
    return found


def brief_findings_of(actions: Sequence[Action]) -> dict[UUID, Findings]:
    """For those whose findings are large, and still hold as a whole since nobody made an edit."""
    unedited = {each.id: each for each in actions if not each.is_edited}
    rows = StoredFindings.objects.filter(action__in=[*unedited]).exclude(encrypted_brief=b"")
    found = {}
    for action_id, blob in rows.values_list("action", "encrypted_brief"):
        with suppress(Damaged):
            if findings := read_findings(unedited[action_id], bytes(blob), brief=True):
                found[action_id] = findings
    return found


def _read_or_examine(action: Action, blob: bytes | memoryview | None) -> Findings:
    try:
        stored = None if blob is None else read_findings(action, bytes(blob))
    except Damaged as damage:
        logger.error("The findings of action %s are made anew: %s", action.id, damage)
        return _examine(action, was_damaged=True)
    return stored or _examine(action)


def findings_at_claim(action: Action) -> Findings:
    """For a claim that is not saved yet, and so has no row for them to be kept under."""
    return _found(action)[0]


def _found(action: Action) -> tuple[Findings, bool]:
    """With whether the run could be read. Nothing is claimed about one that cannot."""
    alike = earlier_alike(action)
    try:
        return replace(examine(evidence_for(action)), alike=alike), True
    except Damaged:
        nothing = Evidence(action.name, load(action.claimed_params), budget=Budget(0))
        return replace(examine(nothing), alike=alike), False


def _examine(action: Action, *, was_damaged: bool = False) -> Findings:
    findings, is_whole = _found(action)
    if is_whole and not in_snapshot():
        with transaction.atomic():
            # The lock keeps an erasure out, which would otherwise leave this row behind.
            lock_run(action.run)
            write_findings(action, findings)
            if was_damaged:
                record_rebuild(action.run, "grounds of an action")
    return findings
