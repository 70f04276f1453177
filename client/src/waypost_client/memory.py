"""The saved state of a driven run, and how each call finds its saved result on a replay."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeAlias

from waypost_client import errors, values
from waypost_client.results import Action

Section: TypeAlias = Literal["steps", "lookups", "actions", "answers"]
SECTIONS: tuple[Section, ...] = ("steps", "lookups", "actions", "answers")

# The version of a driven run's state, and of the keys that `run.py` gives actions and questions.
FORMAT = 1

MAY_HAVE_HAPPENED = frozenset({"done", "in_progress", "outcome_unknown"})


def first_state(run_input: Any, program: str) -> dict[str, Any]:
    """The first state has the shape of later ones, so a rollback to it needs no special case."""
    return {"input": run_input, "steps": {}, "program": program, "format": FORMAT}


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
        kept = ("input", *SECTIONS, "program", "format")
        self.state = {name: value for name, value in state.items() if name in kept}
        self._visited: set[tuple[Section, str]] = set()
        self._occurrences: Counter[tuple[Section, str]] = Counter()

    def visit(self, section: Section, name: str) -> str:
        """The slot of this occurrence of a name: "Checked", then "Checked (2)"."""
        while True:
            self._occurrences[section, name] += 1
            slot = _slot(name, self._occurrences[section, name])
            if (section, slot) not in self._visited:
                self._visited.add((section, slot))
                return slot

    def next_is_saved(self, section: Section, name: str) -> bool:
        slot = _slot(name, self._occurrences[section, name] + 1)
        return slot in self.saved(section) and (section, slot) not in self._visited

    def saved(self, section: Section) -> dict[str, Any]:
        saved: dict[str, Any] = self.state.get(section, {})
        return saved

    def state_with(self, section: Section, slot: str, value: Any) -> dict[str, Any]:
        """The value goes last, also if it replaces one, so that the order says which is newest."""
        others = {name: saved for name, saved in self.saved(section).items() if name != slot}
        return self.state | {section: others | {slot: value}}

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


def _slot(name: str, occurrence: int) -> str:
    return name if occurrence == 1 else f"{name} ({occurrence})"


class Ledger:
    """The run's actions on the server, which take precedence over the records in the state."""

    def __init__(self, attempts: list[Action]) -> None:
        self._by_id = {attempt.action_id: attempt for attempt in attempts}
        self._by_key: dict[str, list[Action]] = defaultdict(list)
        for attempt in attempts:
            self._by_key[attempt.key].append(attempt)
        self._failures_to_replay = _failures_to_replay(attempts)
        self._just_denied: list[Action] = []

    def last_status(self, key: str) -> str | None:
        return self._by_key[key][-1].status if self._by_key[key] else None

    def attempt_for(self, key: str, record: dict[str, Any]) -> Action | None:
        """The attempt that a saved result or error came from. Old records have no `action_id`."""
        if "action_id" in record:
            return self._by_id.get(record["action_id"])
        status = "failed" if "error" in record else "done"
        released = [each for each in self._by_key[key] if each.released_at][::-1]
        return next(
            (each for each in released if each.status == status), next(iter(released), None)
        )

    async def pop_failure_to_replay(
        self, key: str, name: str, params: Any, whole: Callable[[Action], Awaitable[Action]]
    ) -> Action | None:
        """Pop a failure to replay. Name and parameters must match, since a key can be reused."""
        # The ledger has one attempt for a denied claim that was at once made again under new keys.
        failures = self._failures_to_replay[key] if self._by_key[key] else self._just_denied
        self._just_denied = []
        for attempt in failures:
            if attempt.name == name and values.same((await whole(attempt)).params, params):
                failures.remove(attempt)
                self._just_denied = [attempt] if attempt.status == "denied" else []
                return attempt
        return None


def denial_of(attempt: Action) -> errors.ActionRejected:
    """What the claim of a denied attempt raised."""
    problem = {"action_id": attempt.action_id, "reason": attempt.error, "rule": attempt.rule}
    return errors.ActionRejected("A rule of the policy denies this action.", problem=problem)


def is_outdated(record: dict[str, Any], attempt: Action) -> bool:
    """Whether a person has since given or corrected the result, or settled it the other way."""
    if "error" in record:
        return attempt.status != "failed"
    return attempt.status != "done" or not values.same(attempt.result, record["result"])


def _failures_to_replay(ledger: list[Action]) -> dict[str, list[Action]]:
    """By key, the failed or denied attempts that the agent followed with another action.

    That action may have been its second try or its fallback. Trying the first again after a
    rollback or a retry could then pay twice, so such a failure is replayed as a failure.
    """
    released = [index for index, each in enumerate(ledger) if each.status in MAY_HAVE_HAPPENED]
    tried_since = ledger[max(released, default=0) :]
    # An action may have been tried again under another key, but its idempotency key is the same.
    moved_on = {each.idempotency_key for each in (*(ledger[at] for at in released), *tried_since)}
    failures: dict[str, list[Action]] = defaultdict(list)
    for attempt in ledger:
        if attempt.status in ("failed", "denied") and attempt.idempotency_key not in moved_on:
            failures[attempt.key].append(attempt)
    return failures
