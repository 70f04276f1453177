"""An action's findings, compressed and encrypted under its run's key."""

from audit.keys.encryption import decrypt, encrypt
from checkpoints.content.grounds.findings import Findings
from checkpoints.content.grounds.stored import pack, unpack
from checkpoints.models import Action, StoredFindings
from checkpoints.runs.storage import deltas

# Raise this when the same run would give other findings. Each is then made anew when it is read.
# A migration must also set `Action.warning_bits` to `ANY_WARNING`.
VERSION = 1


def write_findings(action: Action, findings: Findings) -> None:
    """The caller holds the run's lock."""
    content = bytes([VERSION]) + deltas.compress(pack(findings), b"")
    blob = encrypt(action.stream.key, content, associated_data=_associated_data(action))
    StoredFindings.objects.update_or_create(
        action_id=action.id, defaults={"encrypted_findings": blob}
    )


def read_findings(action: Action, blob: bytes) -> Findings | None:
    """None if another version made them. Raises `Damaged`."""
    content = decrypt(action.stream.key, blob, associated_data=_associated_data(action))
    return unpack(deltas.decompress(content[1:], b"")) if content[0] == VERSION else None


def _associated_data(action: Action) -> str:
    return f"action {action.id} findings"
