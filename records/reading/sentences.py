"""Entries in words. Each app's `events.Event` holds the sentences for its own events."""

import re
from typing import Any

from audit.content import RowText
from audit.keys.encryption import Damaged
from audit.models import Entry
from audit.refusals import REFUSED
from checkpoints.events import Event as CheckpointEvent
from records.events import Event as RecordEvent
from tenants.events import Event as TenantEvent
from tenants.templatetags.times import duration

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
    "run.restrict",
    "run.access_",
)
# Lists that were taken away as a file, in each of the words that they have been logged under.
_DOWNLOAD = re.compile(r"looked at (?:(.*?),? as CSV|a download of (.*))")
# What a sentence can still say when its entry's content was erased.
_WITHOUT_DETAILS = {
    "checkpoint {source_seq} as {seq}": "an earlier checkpoint",
    "checkpoint {source_seq}, as checkpoint {seq}": "an earlier checkpoint",
    "checkpoints {base_seq} and {seq}": "two checkpoints",
    " at checkpoint {seq}": "",
    "checkpoint {seq}": "a checkpoint",
    "checkpoints {seqs}": "checkpoints",
    "the action {name}": "an action",
    "the look-up {name}": "a look-up",
    "the {name} {value}": "a reference",
    "the job “{job}”": "a job",
    "the stored {what}": "what was stored",
    "saw {what}": "had access to the run",
    " on {what}": "",
    "its {scope}": "others",
    "try {try}": "a try",
    " of {about}": "",
    "{about}": "a request",
    "{name}": "an action",
    "{count}": "some",
    "{people}": "named people",
    "{username}": "someone",
    "{to}": "a colleague",
    "{how}": "",
    "{teams}": "another team",
    **dict.fromkeys((" at {node}", ": {prompt}", ": {why}", " ({code})", ", {masking}"), ""),
    **dict.fromkeys((" “{mark}”", " of {percent}%", ", with the verdict {verdict}"), ""),
}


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
    pattern, content = SENTENCES.get(entry.event, entry.event), _content(entry)
    if content.get("did"):
        return RowText(content["did"], entry.stream)
    if not entry.stream.wrapped_key:
        pattern = without_details(pattern)
    words = pattern.format_map(_Words(content))
    if entry.event == CheckpointEvent.LISTED and (download := _DOWNLOAD.fullmatch(words)):
        words = f"downloaded {download[1] or f'a list of {download[2]}'} as CSV"
    return RowText(words, entry.stream)


def without_details(pattern: str) -> str:
    for detail, general in _WITHOUT_DETAILS.items():
        pattern = pattern.replace(detail, general)
    return pattern


def remark(entry: Entry) -> str:
    """The reason that was given, or why a call was refused."""
    content = _content(entry)
    if entry.event == CheckpointEvent.RUN_RESUMED and content.get("interrupted"):
        silence = duration(content["silent_seconds"])
        return f"It took over from a worker whose last step or claim was {silence} earlier."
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
