"""A reason that is given once for many runs.

Entries never change, so a copy in each run's log would outlive the erasure of the customer whom it
names. It is therefore logged once, in the first entry of a stream of its own, which can be erased
alone. Entries in other streams hold that stream's id under `reason_in`.
"""

from typing import Any
from uuid import UUID

ERASED_REASON = "(This reason was given for several runs, and was erased with one of them.)"


class SharedReason(str):
    stream_id: UUID


def without_shared_reason(content: dict[str, Any], stream_id: UUID) -> dict[str, Any]:
    """Replace a shared reason in `content` with the id of the stream that holds it."""
    reason = content.get("reason")
    if isinstance(reason, SharedReason) and reason.stream_id != stream_id:
        return content | {"reason": "", "reason_in": reason.stream_id}
    return content
