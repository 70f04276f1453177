"""Check that each action's stored findings are those that Waypost wrote.

They are made from the checkpoints and have no entries, so missing ones are no damage, unless
the action's `warning_bits` rest on them.
"""

from collections.abc import Iterator
from uuid import UUID

from audit.findings import Finding
from audit.keys.encryption import Damaged
from checkpoints.grounds.services.warning_bits import EVERY_BIT, bits_of
from checkpoints.grounds.storage import read_findings
from checkpoints.models import Action
from checkpoints.models.action import ANY_WARNING


def grounds_findings(stream_ids: list[UUID]) -> Iterator[Finding]:
    actions = Action.objects.brief().filter(run__stream__in=stream_ids)
    actions = actions.exclude(findings=None, warning_bits=ANY_WARNING)
    for action in actions.select_related("run__stream", "findings", "review").iterator(50):
        try:
            if _hides_a_warning(action):
                text = f"the warnings of action {action.id} differ from its grounds"
                yield Finding(text, action.run.stream_id)
        except Damaged:
            yield Finding(f"the grounds of action {action.id} cannot be read", action.run.stream_id)


def _hides_a_warning(action: Action) -> bool:
    """Whether a filter by warning could miss the action. Raises `Damaged`."""
    row = getattr(action, "findings", None)
    findings = row and read_findings(action, bytes(row.encrypted_findings))
    if action.warning_bits == ANY_WARNING:
        return False
    if not findings:
        return action.warning_bits != EVERY_BIT
    return bool(bits_of(action, findings) & ~action.warning_bits)
