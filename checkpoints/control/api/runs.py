"""Resume, finish, retry, roll back and fork a run."""

from typing import Annotated, NotRequired, Required, TypedDict, Unpack
from uuid import UUID

from checkpoints.control.api.presenters import ResumedData, ResumeWaitingData, answer_resumption
from checkpoints.control.services import finish
from checkpoints.control.services.forks import fork_run
from checkpoints.control.services.lifting import request_lift
from checkpoints.control.services.resume import restore_checkpoint, resume_run
from checkpoints.control.services.rollback import request_rollback
from checkpoints.jobs.presenters import JobData
from checkpoints.runs.api.presenters import RunData
from checkpoints.visibility.lookups import find_checkpoint, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, OneOf, UserId

RESUMED = {200: ResumedData, 202: ResumeWaitingData}
BriefLedger = Annotated[bool, "Leaves large parameters and results out of `actions`"]


class ResumeBody(TypedDict, total=False):
    user_id: Required[UserId]
    run: str
    input: Annotated[Json, "The first checkpoint, if the run has none"]
    tags: Json
    label: str
    if_ready: bool
    if_quiet: bool
    new_message: Annotated[bool, "A chat goes on: voids reviews and unused approvals"]


class Resume(Endpoint):
    @route(body="Resume", answers=RESUMED, optimistic=True)
    def post(self, *, brief_ledger: BriefLedger = False, **body: Unpack[ResumeBody]) -> Answer:
        """Start or resume a run, and get its lease"""
        return answer_resumption(resume_run(actor=self.actor, **body), brief_ledger=brief_ledger)


class FinishBody(TypedDict):
    outcome: Annotated[str, OneOf(["finished", "failed"])]
    error: NotRequired[str]
    lease: NotRequired[str]


class Finish(Endpoint):
    @route(body="Finish", answers={200: RunData})
    def post(self, run_id: UUID, **body: Unpack[FinishBody]) -> Answer:
        """End a run"""
        return Answer(finish.finish_run(find_run(self.actor, run_id), actor=self.actor, **body))


class Retries(Endpoint):
    @route(answers={200: RunData})
    def post(self, run_id: UUID) -> Answer:
        """Retry a failed run from its head"""
        return Answer(finish.retry_run(find_run(self.actor, run_id), actor=self.actor))


class Wake(Endpoint):
    @route(answers={200: RunData})
    def post(self, run_id: UUID) -> Answer:
        """Mark a quiet run ready for a worker"""
        return Answer(finish.wake_run(find_run(self.actor, run_id), actor=self.actor))


class FailureDismissal(Endpoint):
    @route(body="Reason", answers={200: RunData})
    def post(self, run_id: UUID, *, reason: str) -> Answer:
        """Take a failed run out of the queue"""
        run = find_run(self.actor, run_id)
        return Answer(finish.dismiss_failure(run, actor=self.actor, reason=reason))


class RollbackBody(TypedDict):
    checkpoint_id: UUID
    reason: str
    acknowledge: NotRequired[Annotated[list[UUID], "The actions that stay done"]]


class Rollbacks(Endpoint):
    @route(body="Rollback", answers={202: JobData})
    def post(self, run_id: UUID, **body: Unpack[RollbackBody]) -> Answer:
        """Roll a run back"""
        return Answer(request_rollback(find_run(self.actor, run_id), actor=self.actor, **body), 202)


class Lifts(Endpoint):
    @route(body="Lift", answers={202: JobData})
    def post(self, run_id: UUID, *, reason: str) -> Answer:
        """Ask to lift the restriction of a run and its forks. Another reader approves the job"""
        run = find_run(self.actor, run_id)
        return Answer(request_lift(run, actor=self.actor, reason=reason), 202)


class Restore(Endpoint):
    @route(body="Restore", answers=RESUMED)
    def post(
        self, checkpoint_id: UUID, *, user_id: UserId, brief_ledger: BriefLedger = False
    ) -> Answer:
        """Resume a run from this checkpoint"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        resumption = restore_checkpoint(checkpoint, actor=self.actor, user_id=user_id)
        return answer_resumption(resumption, brief_ledger=brief_ledger)


class Forks(Endpoint):
    @route(body="Fork", answers={201: RunData})
    def post(self, checkpoint_id: UUID, *, run: str) -> Answer:
        """Start a run from this checkpoint, which never touches the world"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        return Answer(fork_run(checkpoint, actor=self.actor, run=run), 201)
