"""Which errors the agent's function may handle, and which end it whatever it catches."""

from collections.abc import Iterator
from contextlib import contextmanager

from waypost_client import errors
from waypost_client.errors import ActionFailed, WaypostError
from waypost_client.results import Review

# Refusals of what the agent asked for, which are its to handle. Any other unwinds it.
FOR_THE_AGENT = (
    errors.ActionRejected,
    errors.DryRun,
    errors.Invalid,
    errors.ParamsDiffer,
    errors.TooLarge,
)


class Unwind(BaseException):
    """Ends the agent's function early. `except Exception` cannot swallow it."""


class Waiting(Unwind):
    """The run needs a person before it can go on."""

    def __init__(
        self, reason: str, review: Review | None = None, error: BaseException | None = None
    ) -> None:
        super().__init__(reason)
        self.review = review
        self.error = error


class Interrupted(Unwind):
    """Waypost was away, or took the run from this worker. The agent is not at fault."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


class Broken(Unwind):
    """A fault after an action was done. An agent that caught it might do the action again."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


@contextmanager
def unwinding() -> Iterator[None]:
    """Keep from the agent's own `except` clauses the errors that it must not carry on after."""
    try:
        yield
    except FOR_THE_AGENT:
        raise
    except errors.ActionConflict as conflict:
        raise Waiting(conflict.detail) from conflict
    except WaypostError as error:
        raise Interrupted(error) from error


@contextmanager
def past_recall() -> Iterator[None]:
    """Once an action is released, only `ActionFailed` may tell the agent to try another way."""
    try:
        yield
    except ActionFailed:
        raise
    except Exception as error:
        raise Broken(error) from error
