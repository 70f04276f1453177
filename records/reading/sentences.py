"""Entries in words. Each app's `events.Event` holds the sentences for its own events."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from audit.encryption import Damaged
from audit.models import Entry
from audit.refusals import REFUSED

_APPS = ("tenants", "checkpoints", "records")
_READS = ("checkpoint.compared", "content.revealed", "request.repeated")
_ACCESS = (
    "person.",
    "agent.",
    "key.",
    "tenant.",
    "invitation.",
    "network.",
    "access.",
    "run.restricted",
    "run.access_granted",
)


@cache
def templates() -> dict[str, str]:
    modules = [import_module(f"{app}.events") for app in _APPS if find_spec(f"{app}.events")]
    sentences = {event.value: event.label for module in modules for event in module.Event}
    return sentences | {REFUSED: "was refused ({code})"}


def kind_of(event: str) -> str:
    if event == REFUSED:
        return "refusals"
    if event.endswith(".read") or event in _READS:
        return "reads"
    if event.startswith(("review.", "job.approved")):
        return "reviews"
    return "access" if event.startswith(_ACCESS) else "changes"


def sentence(entry: Entry) -> str:
    """What the actor did, to follow their name. It is not masked yet."""
    return templates().get(entry.event, entry.event).format_map(_Words(_content(entry)))


def remark(entry: Entry) -> str:
    """The reason that was given, or why a call was refused."""
    content = _content(entry)
    return str(content.get("reason") or content.get("detail") or "")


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
