"""What the API answers with. Presenters build these, and the OpenAPI schema describes them."""

from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID


class SavedData(TypedDict):
    checkpoint_id: UUID
    run_id: UUID
    run: str
    user_id: str
    seq: int
    label: str | None
    created_at: datetime
    sha256: str | None
    size: int
    url: str
    tags: Any
    plan: Any
    restored_from: UUID | None
    superseded: bool


class CheckpointData(SavedData):
    state: Any


class ChangeData(TypedDict):
    op: Literal["add", "remove", "replace"]
    path: str
    before: Any
    after: Any


class DiffData(TypedDict):
    changes: list[ChangeData]
    total: int


class ProgressData(TypedDict):
    done: int
    total: int


class PlanData(TypedDict):
    plan: Any
    progress: ProgressData | None


class RunData(PlanData):
    run_id: UUID
    name: str
    user_id: str
    agent: str
    status: str
    ready: bool
    quiet: bool
    head_id: UUID | None
    error: str | None
    retries: int
    forked_from: UUID | None
    restricted: bool
    holds_card_data: bool
    customer: str | None
    case: str | None
    created_at: datetime
    last_call_at: datetime
    url: str


class ActionData(TypedDict):
    action_id: UUID
    run_id: UUID
    key: str
    name: str
    attempt: int
    status: str
    params: Any
    summary: str
    result: Any
    error: str | None
    idempotency_key: UUID | None
    policy_version: int
    rule: str | None
    approvals_needed: int
    review_id: UUID | None
    claimed_at: datetime
    approved_at: datetime | None
    released_at: datetime | None
    reported_at: datetime | None
    reported_by: str | None
    result_typed: bool
    disputed: bool


class ReviewedActionData(TypedDict):
    action_id: UUID
    key: str
    name: str
    params: Any


class DecisionData(TypedDict):
    decision: str
    by: str
    at: datetime
    reason: str
    answer: str | None
    params: Any
    digest: str


class ReviewData(TypedDict):
    review_id: UUID
    run_id: UUID
    kind: str
    status: str
    key: str | None
    summary: str
    question: str | None
    answer: str | None
    action: ReviewedActionData | None
    checkpoint_id: UUID | None
    rule: str | None
    policy_version: int | None
    digest: str
    approvals_needed: int
    decisions: list[DecisionData]
    asked_by: str
    assignee: str | None
    escalated: bool
    created_at: datetime
    due_at: datetime
    url: str


class StatementData(TypedDict):
    event: str
    by: str
    at: datetime
    ok: bool | None
    result: Any
    error: str | None
    reason: str


class EarlierData(TypedDict):
    relation: str
    action: ActionData
    claimed_params: Any
    edit_dropped: bool
    why_void: str | None
    reviewers_reason: str | None
    statements: list[StatementData]


class LostReleaseData(TypedDict):
    released_at: datetime
    same_run: bool
    same_key: bool
    same_parameters: bool
    same_idempotency_key: bool


class ReviewWithPastData(ReviewData):
    released_in_gap: list[LostReleaseData]
    past: list[EarlierData]
    past_untold: int


class ResumedData(TypedDict):
    run: RunData
    lease: UUID | None
    checkpoint: CheckpointData | None
    actions: list[ActionData]


class ResumeWaitingData(TypedDict):
    run: RunData
    reviews: list[ReviewData]


class ClaimData(TypedDict):
    status: Literal["go", "waiting", "done"]
    action_id: UUID
    params: NotRequired[Any]
    idempotency_key: NotRequired[UUID]
    review: NotRequired[ReviewData]
    result: NotRequired[Any]


class JobData(TypedDict):
    job_id: UUID
    kind: str
    status: str
    run_id: UUID | None
    asked_by: str
    approved_by: str | None
    progress: ProgressData
    error: str | None
    delayed_because: str | None
    created_at: datetime
    url: str
    download_url: str | None


class JobItemData(TypedDict):
    run_id: UUID
    target_id: UUID | None
    stay_done: list[UUID]
    outcome: str


class BulkPreviewData(TypedDict):
    previewed_at: datetime
    runs: list[JobItemData]


class EventData(TypedDict):
    seq: int
    event: str
    at: datetime
    actor: str
    actor_kind: str
    subject_id: UUID | None


class PolicyData(TypedDict):
    version: int
    rules: Any
    proposed_by: str | None
    approved_by: str | None
    created_at: datetime


class PolicyEffectData(TypedDict):
    days: int
    actions: int
    stricter: int
    looser: int
    freed: int
    unclear: int
    by_rule: dict[str, int]


class AgentData(TypedDict):
    name: str
    suspended: bool


class NoteData(TypedDict):
    note_id: UUID
    run_id: UUID
    checkpoint_id: UUID | None
    text: str
    by: str
    created_at: datetime
