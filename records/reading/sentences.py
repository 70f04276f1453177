"""Entries in words. Each app's `events.Event` holds the sentences for its own events."""

from typing import Any

from audit.content import RowText
from audit.keys.encryption import Damaged
from audit.models import Entry
from audit.refusals import REFUSED
from checkpoints.events import Event as CheckpointEvent
from records.events import Event as RecordEvent
from tenants.events import Event as TenantEvent

SENTENCES = {
    REFUSED: "was refused ({code})",
    **{event.value: str(event.label) for event in (*TenantEvent, *CheckpointEvent, *RecordEvent)},
}
_READS = ("checkpoint.compared", "content.revealed", "evidence.downloaded", "request.repeated")
_ACCESS = (
    "person.",
    "agent.",
    "key.",
    "tenant.",
    "invitation.",
    "network.",
    "team.",
    "access.",
    "run.restricted",
    "run.access_",
)


def kind_of(event: str) -> str:
    if event == REFUSED:
        return "refusals"
    if event.endswith(".read") or event in _READS:
        return "reads"
    if event.startswith(("review.", "job.approved")):
        return "reviews"
    return "access" if event.startswith(_ACCESS) else "changes"


def events_of(kind: str) -> set[str]:
    return {event for event in SENTENCES if kind_of(event) == kind}


def sentence(entry: Entry) -> str:
    """What the actor did, to follow their name. It is not masked yet."""
    words = SENTENCES.get(entry.event, entry.event).format_map(_Words(_content(entry)))
    return RowText(words, entry.stream)


def remark(entry: Entry) -> str:
    """The reason that was given, or why a call was refused."""
    content = _content(entry)
    return RowText(content.get("reason") or content.get("detail") or "", entry)


def _content(entry: Entry) -> dict[str, Any]:
    try:
        return entry.content
    except Damaged:
        if not entry.stream.wrapped_key:
            return {"detail": "The key to the details of this entry was destroyed."}
        return {"detail": "The details of this entry cannot be read."}


class _Words(dict[str, Any]):
    def __getitem__(self, name: str) -> str:
        value = self.get(name, "…")
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        return "none" if value in (None, "") else str(value)
