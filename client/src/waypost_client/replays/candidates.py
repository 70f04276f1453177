"""What the replay's loop needs from a function or a graph, and how a trial's end is recorded."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from waypost_client import errors
from waypost_client.driver import SKIP_RUN_ERRORS
from waypost_client.outcomes import describe, storable
from waypost_client.replays.trials import Trial
from waypost_client.routes import Routes
from waypost_client.unwinding import FailedAfterRelease, Interrupted, Unwind, came_from_the_agent

logger = logging.getLogger("waypost_client")

# Another candidate took the case or ended it, or a person stopped or erased its run.
CASE_LOST_ERRORS = (*SKIP_RUN_ERRORS, errors.NotFound, errors.Erased, errors.ReplayDone)
# The candidate is not at fault for these, so its case is left to be run again.
_NO_VERDICT = (
    *CASE_LOST_ERRORS,
    errors.Unavailable,
    errors.Unauthenticated,
    errors.TenantSuspended,
)


class Candidate(Protocol):
    async def run_case(self, trial: Trial) -> None:
        """Resume the fork, run it and finish it. Raises `ForeignRun` if it is of another kind."""

    async def close(self) -> None: ...


async def attempt(trial: Trial, call: Callable[[], Awaitable[Any]]) -> BaseException | None:
    """Run the candidate's code, and return what ended it early."""
    raised: BaseException | None = None
    try:
        with trial.running():
            await call()
    except BaseException as error:
        if not came_from_the_agent(error):
            raise
        raised = error
    return trial.unwound or raised


async def conclude(routes: Routes, trial: Trial, lease: str, raised: BaseException | None) -> None:
    """Finish the fork, from which Waypost makes the verdict."""
    fork_id = str(trial.case.fork_run_id)
    if isinstance(raised, Interrupted):
        raise raised.error
    if isinstance(raised, _NO_VERDICT):
        raise raised
    # A recorded rejection or failure that the agent does not catch ended the original too.
    if raised is None or isinstance(raised, errors.ActionRejected | errors.ActionFailed):
        await routes.finish(fork_id, lease=lease)
        return
    error = raised.error if isinstance(raised, FailedAfterRelease) else raised
    if isinstance(error, Unwind):
        trial.cause = storable(str(error))
    else:
        logger.error("The candidate failed in %s.", trial.case.url, exc_info=error)
        trial.cause = describe(error)
    await routes.finish(fork_id, "failed", error=trial.cause, lease=lease)
