"""What a driven run remembers, and where each call finds its place in that on a replay."""

from collections import Counter, defaultdict, deque
from typing import Any, Literal, TypeAlias

from waypost_client.results import Action

Section: TypeAlias = Literal["steps", "actions", "answers"]
SECTIONS: tuple[Section, ...] = ("steps", "actions", "answers")

# The version of a driven run's state, and of the keys that `run.py` gives actions and questions.
FORMAT = 1

MAY_HAVE_HAPPENED = frozenset({"done", "in_progress", "outcome_unknown"})


def first_state(run_input: Any) -> dict[str, Any]:
    """It has the shape of every later state, so a rollback to the start needs no special case."""
    return {"input": run_input, "steps": {}, "format": FORMAT}


def is_driven(state: Any) -> bool:
    """Whether `drive` wrote this state, in the format that this client reads."""
    return (
        isinstance(state, dict)
        and state.get("format") == FORMAT
        and "input" in state
        and isinstance(state.get("steps"), dict)
    )


class Memory:
    """The head's state, and how far the agent's function has come through it."""

    def __init__(self, state: dict[str, Any]) -> None:
        kept = ("input", *SECTIONS, "format")
        self.state = {name: value for name, value in state.items() if name in kept}
        self._visited: set[tuple[Section, str]] = set()
        self._occurrences: Counter[tuple[Section, str]] = Counter()

    def visit(self, section: Section, name: str) -> str:
        """The slot of this occurrence of a name: "Checked", then "Checked (2)"."""
        while True:
            self._occurrences[section, name] += 1
            occurrence = self._occurrences[section, name]
            slot = name if occurrence == 1 else f"{name} ({occurrence})"
            if (section, slot) not in self._visited:
                self._visited.add((section, slot))
                return slot

    def saved(self, section: Section) -> dict[str, Any]:
        saved: dict[str, Any] = self.state.get(section, {})
        return saved

    def state_with(self, section: Section, slot: str, value: Any) -> dict[str, Any]:
        return self.state | {section: self.saved(section) | {slot: value}}

    def state_for_retry(self) -> dict[str, Any] | None:
        """The state with every failed action marked to be tried again, if that is a change."""
        actions = self.saved("actions")
        marked = {
            slot: record | {"try_again": True}
            for slot, record in actions.items()
            if "error" in record and not record.get("try_again")
        }
        return self.state | {"actions": actions | marked} if marked else None

    @property
    def replaying(self) -> bool:
        """Whether the function has yet to reach something that it saved before."""
        return any(
            (section, slot) not in self._visited
            for section in SECTIONS
            for slot in self.saved(section)
        )


def standing_failures(ledger: list[Action]) -> dict[str, deque[str]]:
    """By key, the errors of failed attempts that the agent followed with another action.

    That action may have been its second try or its fallback. Trying the first again after a
    rollback or a retry could then pay twice, so such a failure is replayed as a failure.
    """
    released = [index for index, each in enumerate(ledger) if each.status in MAY_HAVE_HAPPENED]
    tried_since = ledger[max(released, default=0) :]
    moved_on = {ledger[index].key for index in released} | {each.key for each in tried_since}
    failures: dict[str, deque[str]] = defaultdict(deque)
    for attempt in ledger:
        if attempt.status == "failed" and attempt.key not in moved_on:
            failures[attempt.key].append(attempt.error or "")
    return failures
