"""The Python client for Waypost. Start with `Waypost` or `AsyncWaypost`.

The names in `__all__` are public, here and in `langgraph`, `openai_agents` and `pydantic_ai`. Every
other module is internal, and may change in any release.
"""

# ruff: noqa: F403, F405 - `__all__` says which of the errors and results are public

from waypost_client.clients import AsyncWaypost, Waypost
from waypost_client.errors import *
from waypost_client.outcomes import Outcome
from waypost_client.results import *
from waypost_client.run import AsyncRun, Performed, Run
from waypost_client.unwinding import Waiting

__all__ = [
    "Action",
    "ActionConflict",
    "ActionFailed",
    "ActionInProgress",
    "ActionRejected",
    "AgentSuspended",
    "AsyncRun",
    "AsyncWaypost",
    "AttemptFailed",
    "Change",
    "Checkpoint",
    "CheckpointInfo",
    "Claim",
    "Conflict",
    "Decision",
    "Diff",
    "DryRun",
    "Erased",
    "Forbidden",
    "ForeignRun",
    "Identity",
    "InputDiffers",
    "Invalid",
    "LeaseLost",
    "NameRequired",
    "NotFailed",
    "NotFound",
    "NotJSON",
    "NotReady",
    "NotReleased",
    "Outcome",
    "OutcomeUnknown",
    "ParamsDiffer",
    "Performed",
    "Plan",
    "PlanItem",
    "Progress",
    "RateLimited",
    "ResultDiffers",
    "ResumeRequired",
    "Resumed",
    "RetriesExhausted",
    "Review",
    "ReviewClosed",
    "ReviewPending",
    "ReviewedAction",
    "RolledBack",
    "Run",
    "RunExists",
    "RunFinished",
    "RunInfo",
    "RunStopped",
    "TenantSuspended",
    "TooLarge",
    "ToolNotAssigned",
    "Unauthenticated",
    "Unavailable",
    "Unreachable",
    "Waiting",
    "Waypost",
    "WaypostError",
]
