from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class Finding:
    """One piece of damage. It names ids and columns, never content or references.

    `stream_id` is the damaged stream, which decides who may see the finding. None means the log.
    """

    text: str
    stream_id: UUID | None = None
