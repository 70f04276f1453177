"""Check that each action's stored findings are those that Waypost wrote.

They are made from the checkpoints and have no entries, so missing ones are no damage.
"""

from collections.abc import Iterator
from uuid import UUID

from audit.findings import Finding
from audit.keys.encryption import Damaged
from checkpoints.grounds.storage import read_findings
from checkpoints.models import StoredFindings


def grounds_findings(stream_ids: list[UUID]) -> Iterator[Finding]:
    rows = StoredFindings.objects.filter(action__run__stream__in=stream_ids)
    for row in rows.select_related("action__run__stream").iterator(50):
        try:
            read_findings(row.action, bytes(row.encrypted_findings))
        except Damaged:
            text = f"the grounds of action {row.action_id} cannot be read"
            yield Finding(text, row.action.run.stream_id)
