"""Resume, finish, retry, roll back and fork a run."""

from typing import Any
from uuid import UUID

from rest_framework.serializers import ListField

from checkpoints.control.api.presenters import ResumedData, ResumeWaitingData, answer_resumption
from checkpoints.control.services import finish
from checkpoints.control.services.forks import fork_run
from checkpoints.control.services.resume import restore_checkpoint, resume_run
from checkpoints.control.services.rollback import request_rollback
from checkpoints.jobs.presenters import JobData
from checkpoints.runs.api.presenters import RunData
from checkpoints.runs.api.runs import THE_RUN
from checkpoints.visibility.lookups import find_checkpoint, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import REASON, Choice, Flag, Id, Json, Text, UserId, shape

RESUMED = {200: ResumedData, 202: ResumeWaitingData}


class Resume(Endpoint):
    @route(
        body=shape(
            "Resume",
            "user_id",
            user_id=UserId(),
            run=Text(),
            input=Json(help_text="The first checkpoint, if the run has none"),
            tags=Json(),
            label=Text(),
            if_ready=Flag(),
            if_quiet=Flag(),
            new_message=Flag(help_text="A chat goes on: voids reviews and unused approvals"),
        ),
        answers=RESUMED,
    )
    def post(self, **body: Any) -> Answer:
        """Start or resume a run, and get its lease"""
        return answer_resumption(resume_run(actor=self.actor, **body))


class Finish(Endpoint):
    @route(
        body=shape(
            "Finish", "outcome", outcome=Choice(["finished", "failed"]), error=Text(), lease=Text()
        ),
        answers=THE_RUN,
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """End a run"""
        return Answer(finish.finish_run(find_run(self.actor, run_id), actor=self.actor, **body))


class Retries(Endpoint):
    @route(answers=THE_RUN)
    def post(self, run_id: UUID) -> Answer:
        """Retry a failed run from its head"""
        return Answer(finish.retry_run(find_run(self.actor, run_id), actor=self.actor))


class Wake(Endpoint):
    @route(answers=THE_RUN)
    def post(self, run_id: UUID) -> Answer:
        """Mark a quiet run ready for a worker"""
        return Answer(finish.wake_run(find_run(self.actor, run_id), actor=self.actor))


class FailureDismissal(Endpoint):
    @route(body=REASON, answers=THE_RUN)
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Take a failed run out of the queue"""
        run = find_run(self.actor, run_id)
        return Answer(finish.dismiss_failure(run, actor=self.actor, reason=reason))


class Rollbacks(Endpoint):
    @route(
        body=shape(
            "Rollback",
            "checkpoint_id",
            "reason",
            checkpoint_id=Id(),
            reason=Text(),
            acknowledge=ListField(child=Id(), help_text="The actions that stay done"),
        ),
        answers={202: JobData},
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Roll a run back"""
        return Answer(request_rollback(find_run(self.actor, run_id), actor=self.actor, **body), 202)


class Restore(Endpoint):
    @route(body=shape("Restore", "user_id", user_id=UserId()), answers=RESUMED)
    def post(self, checkpoint_id: UUID, user_id: str) -> Answer:
        """Resume a run from this checkpoint"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        return answer_resumption(restore_checkpoint(checkpoint, actor=self.actor, user_id=user_id))


class Forks(Endpoint):
    @route(body=shape("Fork", "run", run=Text()), answers={201: RunData})
    def post(self, checkpoint_id: UUID, run: str) -> Answer:
        """Start a run from this checkpoint, which never touches the world"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        return Answer(fork_run(checkpoint, actor=self.actor, run=run), 201)
