from dataclasses import dataclass
from typing import Any, Literal

from waypost_client.errors import ActionFailed
from waypost_client.results import Review, RunInfo

LONGEST_ERROR = 2000


@dataclass(frozen=True)
class Outcome:
    """Where `drive` left a run.

    `reason` says why in a sentence, and `review` is what a waiting run waits for. `result` is
    what the agent's function returned, and `error` what was raised in this call.
    """

    status: Literal["finished", "waiting", "stopped", "failed"]
    run: RunInfo
    reason: str = ""
    review: Review | None = None
    result: Any = None
    error: BaseException | None = None

    def __str__(self) -> str:
        address = self.review.url if self.review else self.run.url
        return " ".join(filter(None, [f"{self.run.name}: {self.status}.", self.reason, address]))


def describe(error: BaseException) -> str:
    name = type(error).__name__
    return storable(f"{name}: {error}" if str(error) else name)


def failure_text(failure: ActionFailed) -> str:
    return storable(str(failure)).strip() or "The action failed."


def storable(message: str) -> str:
    """Text in a form that the server always takes, for a record that must not be lost."""
    text = message.encode("utf-8", "backslashreplace").decode().replace("\0", "\\0")
    return text[:LONGEST_ERROR]
