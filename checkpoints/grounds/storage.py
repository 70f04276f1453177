"""An action's findings, compressed and encrypted under its run's key."""

from dataclasses import replace

from audit.keys.encryption import decrypt, encrypt
from checkpoints.content.grounds.concerns import Concern
from checkpoints.content.grounds.findings import Findings
from checkpoints.content.grounds.stored import pack, unpack
from checkpoints.models import Action, StoredFindings
from checkpoints.models.documents import LARGE_BYTES
from checkpoints.runs.storage import deltas

# Raise this when the same run would give other findings. Each is then made anew when it is read.
# A migration must also set `Action.warning_bits` to `ANY_WARNING`.
VERSION = 1
_BRIEF = "brief findings"


def write_findings(action: Action, findings: Findings) -> None:
    """The caller holds the run's lock."""
    packed = pack(findings)
    is_large = len(packed) > LARGE_BYTES or action.document("claimed_params").is_large
    columns = {
        "encrypted_findings": _sealed(action, packed, "findings"),
        "encrypted_brief": _sealed(action, pack(_brief(findings)), _BRIEF) if is_large else b"",
    }
    StoredFindings.objects.update_or_create(action_id=action.id, defaults=columns)


def read_findings(action: Action, blob: bytes, *, brief: bool = False) -> Findings | None:
    """None if another version made them. Raises `Damaged`."""
    bound_to = _associated_data(action, _BRIEF if brief else "findings")
    content = decrypt(action.stream.key, blob, associated_data=bound_to)
    return unpack(deltas.decompress(content[1:], b"")) if content[0] == VERSION else None


def _brief(findings: Findings) -> Findings:
    """They say which warnings there are, and not about what."""
    concerns = [*map(Concern, dict.fromkeys(each.code for each in findings.concerns))]
    return replace(findings, values=[], records=[], concerns=concerns, quoted={})


def _sealed(action: Action, packed: bytes, what: str) -> bytes:
    content = bytes([VERSION]) + deltas.compress(packed, b"")
    return encrypt(action.stream.key, content, associated_data=_associated_data(action, what))


def _associated_data(action: Action, what: str) -> str:
    return f"action {action.id} {what}"
