"""What can go wrong, with one exception for each problem `code` that an agent can get."""

from collections.abc import Mapping
from typing import Any, ClassVar


class NotJSON(ValueError):
    """A value cannot be written as JSON. The message says where it is. Nothing was sent."""


class ActionFailed(Exception):
    """Raise this from an action's function when the action certainly did not happen."""


class WaypostError(Exception):
    """A call did not succeed. `problem` is the server's whole problem document, if it sent one."""

    code: str = "error"
    _by_code: ClassVar[dict[str, type["WaypostError"]]] = {}

    def __init_subclass__(cls, code: str | None = None) -> None:
        if code:
            cls.code = code
            cls._by_code[code] = cls

    def __init__(
        self, detail: str, status: int | None = None, problem: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.problem = dict(problem or {})
        self.code = self.problem.get("code", self.code)

    @classmethod
    def from_problem(cls, status: int, problem: Mapping[str, Any]) -> "WaypostError":
        """A code that this client does not know gets the class of its HTTP status."""
        general = Unavailable if status >= 500 else _BY_STATUS.get(status, WaypostError)
        kind = cls._by_code.get(problem.get("code", ""), general)
        return kind(problem["detail"], status, problem)


class Unavailable(WaypostError, code="unavailable"):
    """There was no usable answer. The call may or may not have taken effect."""


class Unreachable(Unavailable, code="unreachable"):
    """The connection failed or timed out, on every try."""


class RateLimited(Unavailable, code="rate_limited"):
    """The key was over its request limit, on every try."""


class Busy(RateLimited, code="busy"):
    """Large or slow requests were ahead of this one, for minutes. It was not begun."""


class Invalid(WaypostError, code="invalid"):
    """The request was malformed."""

    @property
    def errors(self) -> dict[str, list[str]]:
        return dict(self.problem.get("errors", {}))

    def __str__(self) -> str:
        unsaid = [
            f"{field}: {message}"
            for field, messages in self.errors.items()
            for message in messages
            if str(message) not in self.detail
        ]
        return " ".join([self.detail, *unsaid])


class TooLarge(WaypostError, code="too_large"):
    """A value is past one of the server's limits."""


class Unauthenticated(WaypostError, code="unauthenticated"):
    """The key is unknown or revoked."""


class Forbidden(WaypostError, code="forbidden"):
    """This agent may not do that."""


class ToolNotAssigned(Forbidden, code="tool_not_assigned"):
    """The agent lacks the tool for this route."""


class AgentSuspended(Forbidden, code="agent_suspended"):
    """A person suspended the agent."""


class TenantSuspended(Forbidden, code="tenant_suspended"):
    """An operator suspended the agent's tenant."""


class ReplayDone(Forbidden, code="replay_done"):
    """Every case has its verdict, so the replay's key opens no run any more."""


class ActionRejected(WaypostError, code="action_rejected"):
    """A reviewer said no, or a rule of the policy denies the action."""

    @property
    def rule(self) -> str | None:
        """The rule that denied it. None for a reviewer's rejection, which alone is lasting."""
        rule = self.problem.get("rule")
        return None if rule is None else str(rule)

    @property
    def reason(self) -> str:
        return str(self.problem.get("reason", ""))

    def __str__(self) -> str:
        return self.detail if self.reason in self.detail else f"{self.detail} ({self.reason})"


class NotFound(WaypostError, code="not_found"):
    """It does not exist, or this agent may not see it."""


class Erased(WaypostError, code="erased"):
    """The run was erased."""


class Conflict(WaypostError):
    """The run, action or review is not in a state that allows the call."""


class RunDamaged(Conflict, code="run_damaged"):
    """Verification found that the run differs from its log, so no approval in it can be used."""


class RunStopped(Conflict, code="run_stopped"):
    """A person stopped the run."""


class RunFinished(Conflict, code="run_finished"):
    """The run has finished or failed."""


class LeaseLost(Conflict, code="lease_lost"):
    """The lease has ended, most often because another worker resumed the run."""


class StaleBase(Conflict, code="stale_base"):
    """A difference was not from the run's head. The client then sends the whole state by itself."""


class ResumeRequired(Conflict, code="resume_required"):
    """The run was stopped since the agent last resumed it."""


class NotReady(Conflict, code="not_ready"):
    """The run is not ready or quiet, or another worker took it first."""


class NameRequired(Conflict, code="name_required"):
    """The `default` run takes no actions and never finishes."""


class RolledBack(Conflict, code="rolled_back"):
    """A person superseded that checkpoint."""

    @property
    def head_id(self) -> str:
        return str(self.problem["head_id"])

    @property
    def reason(self) -> str:
        return str(self.problem["reason"])


class NotFailed(Conflict, code="not_failed"):
    """Only a failed run can be retried."""


class RetriesExhausted(Conflict, code="retries_exhausted"):
    """Only a person can retry the run now."""


class ReviewClosed(Conflict, code="review_closed"):
    """The review is no longer pending."""


class ReviewPending(Conflict, code="review_pending"):
    """A run cannot be forked while it waits for a resume review."""


class RunExists(Conflict, code="run_exists"):
    """The user already has a run with the fork's name."""


class ActionConflict(Conflict):
    """The ledger of actions does not allow the claim or the report."""

    @property
    def action_id(self) -> str | None:
        return self.problem.get("action_id")


class ActionInProgress(ActionConflict, code="action_in_progress"):
    """The action was released under this lease and has no result yet."""


class OutcomeUnknown(ActionConflict, code="outcome_unknown"):
    """The action was released under an ended lease and has no result."""


class AttemptFailed(ActionConflict, code="attempt_failed"):
    """A repeated claim's attempt was recorded as failed in the meantime."""


class ParamsDiffer(ActionConflict, code="params_differ"):
    """The key was already released with another name or other parameters."""


class DryRun(ActionConflict, code="dry_run"):
    """The run is a fork, and there is no recorded result to replay."""


class NotReleased(ActionConflict, code="not_released"):
    """A result was reported for an attempt that never got a "go"."""


class ResultDiffers(ActionConflict, code="result_differs"):
    """The attempt already has another result."""


class ForeignRun(WaypostError):
    """The run's state was not written by `drive`, or was by a newer client in another format."""

    code = "foreign_run"


class InputDiffers(WaypostError):
    """The run was started with another input, and a run has only one."""

    code = "input_differs"


_BY_STATUS: dict[int, type[WaypostError]] = {
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    429: RateLimited,
}
