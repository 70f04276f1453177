"""What has been said about an attempt's outcome, by the agent and by people."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, cast

from audit.models import Entry
from checkpoints.content.parsing.values import Raw, dump, load, same_meaning
from checkpoints.events import Event
from checkpoints.models import Action

_SAID = (
    *(Event.ACTION_DONE, Event.ACTION_FAILED, Event.ACTION_CONFIRMED),
    *(Event.ACTION_DISPUTED, Event.DISPUTE_SETTLED, Event.DISPUTE_DISMISSED),
)


@dataclass(frozen=True)
class Report:
    ok: bool
    result: bytes = b"null"
    error: str = ""

    @classmethod
    def from_text(cls, text: str | bytes) -> Self:
        fields = cast(dict[str, Any], load(text))
        return cls(fields["ok"], dump(fields.get("result")), fields.get("error", ""))

    def as_text(self) -> str:
        said = {"result": Raw(self.result)} if self.ok else {"error": self.error}
        return dump({"ok": self.ok, **said}).decode()

    @property
    def has_result(self) -> bool:
        return self.result != b"null"

    def says_the_same_as(self, other: "Report") -> bool:
        return same_meaning(load(self.as_text()), load(other.as_text()))


@dataclass(frozen=True)
class Statement:
    """One entry about the outcome. A dismissal has no `report`."""

    event: str
    who: str
    by_person: bool
    at: datetime
    reason: str
    report: Report | None
    # Whether it became the report that the agent gets.
    took_effect: bool

    @property
    def is_settlement(self) -> bool:
        return self.event == Event.DISPUTE_SETTLED


def recorded_report(action: Action) -> Report | None:
    if action.reported_at is None:
        return None
    return Report(action.status == Action.Status.DONE, action.result or b"null", action.error)


def other_report(action: Action) -> Report | None:
    return Report.from_text(action.other_report) if action.encrypted_other_report else None


def statements_on(action: Action) -> list[Statement]:
    """Oldest first."""
    if action.reported_at is None:
        return []
    found = action.stream.entries.filter(subject_id=action.id, event__in=_SAID)
    entries = [(entry, entry.content) for entry in found.order_by("seq")]
    # The first entry holds only a hash of its result, which stays in the row until it is replaced.
    replaced = next((content["replaced"] for _, content in entries if "replaced" in content), None)
    first = Report.from_text(replaced) if replaced else recorded_report(action)
    return [_statement(entry, content, first) for entry, content in entries]


def statement_of_result(action: Action) -> Statement:
    """The statement whose report the agent gets. The action must have been reported."""
    return next(each for each in reversed(statements_on(action)) if each.took_effect)


def result_is_typed(action: Action) -> bool:
    """Whether the result is a person's own, and not one that the agent reported first."""
    if action.reported_by_id is None or action.result in (b"", b"null"):
        return False
    stands = Report(True, action.result)
    said = statements_on(action)
    return next((s.by_person for s in said if s.report and s.report.says_the_same_as(stands)), True)


def _statement(entry: Entry, content: dict[str, Any], first: Report | None) -> Statement:
    is_first = entry.event in (Event.ACTION_DONE, Event.ACTION_FAILED)
    later = Report.from_text(content["report"]) if "report" in content else None
    return Statement(
        entry.event,
        entry.actor_name,
        entry.actor_kind == "person",
        entry.at,
        content.get("reason", ""),
        first if is_first else later,
        took_effect=is_first or "replaced" in content,
    )
