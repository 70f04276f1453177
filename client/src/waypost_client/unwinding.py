"""Which errors the agent's function may handle, and which end it whatever it catches."""

from collections.abc import Iterator
from contextlib import contextmanager

from waypost_client import errors
from waypost_client.errors import ActionFailed, WaypostError
from waypost_client.results import Review

# The agent's function may catch these errors. Any other `WaypostError` ends the function.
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


class _WrappedError(Unwind):
    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        self.error = error


class Interrupted(_WrappedError):
    """Waypost was unreachable, or took the run from this worker. The agent is not at fault."""


class FailedAfterRelease(_WrappedError):
    """A fault after an action was done. An agent that caught it might do the action again."""


@contextmanager
def unwinding() -> Iterator[None]:
    """Turn errors that the agent must not catch into `Unwind`, which `except Exception` misses."""
    try:
        yield
    except FOR_THE_AGENT:
        raise
    except errors.ActionConflict as conflict:
        raise Waiting(conflict.detail) from conflict
    except WaypostError as error:
        raise Interrupted(error) from error


@contextmanager
def after_release() -> Iterator[None]:
    """Once an action is released, only `ActionFailed` may tell the agent to try another way."""
    try:
        yield
    except ActionFailed:
        raise
    except Exception as error:
        raise FailedAfterRelease(error) from error


def came_from_the_agent(error: BaseException) -> bool:
    """False for what must pass through, such as a cancellation or a `KeyboardInterrupt`."""
    if isinstance(error, BaseExceptionGroup):
        # A task group wraps what unwinds through it.
        return error.split((Exception, Unwind))[1] is None
    return isinstance(error, Exception | Unwind)
