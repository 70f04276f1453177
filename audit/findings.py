from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class Finding:
    """One piece of damage. It names ids and columns, never content or references.

    `stream_id` says whose record it is in, and so who may be told. None means the whole log's.
    """

    text: str
    stream_id: UUID | None = None
