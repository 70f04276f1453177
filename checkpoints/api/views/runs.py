from typing import Any
from uuid import UUID

from rest_framework.serializers import BooleanField, ListField

from checkpoints.api import shapes
from checkpoints.api.answers import Answer, answer_resumption
from checkpoints.api.endpoint import Endpoint, route
from checkpoints.api.fields import Choice, Flag, Id, Json, Text, Time, UserId, shape
from checkpoints.api.paging import DEFAULT_LIMIT, list_filters, paged
from checkpoints.api.presenting import plan_of
from checkpoints.api.views.checkpoints import RESUMED
from checkpoints.models.run import named
from checkpoints.queries.filters import STATUSES, filter_runs
from checkpoints.queries.finding import find_run, runs_for
from checkpoints.services import finishing, viewing
from checkpoints.services.restricting import restrict_run
from checkpoints.services.resuming import resume_run
from checkpoints.services.rollback import request_rollback
from checkpoints.services.saving import update_plan
from checkpoints.services.stopping import stop_run
from tenants.access import Right, require_somewhere

REASON = shape("Reason", "reason", reason=Text())
THE_RUN = {200: shapes.RunData}


class Runs(Endpoint):
    @route(
        filters=list_filters(
            "RunFilters",
            user_id=Text(),
            run=Text(help_text="The run's name"),
            status=Choice(STATUSES),
            ready=BooleanField(),
            quiet=BooleanField(),
            agent=Text(),
            customer=Text(),
            case=Text(),
            model=Text(),
            version=Text(),
            rule=Text(),
            since=Time(),
            until=Time(),
        ),
        answers={200: list[shapes.RunData]},
    )
    def get(self, limit: int = DEFAULT_LIMIT, cursor: str = "", **filters: Any) -> Answer:
        """List runs, newest first

        Workers ask for `ready=true`.
        """
        require_somewhere(self.actor, Right.READ)
        runs = runs_for(self.actor).filter(named(self.actor, filters.pop("run", None)))
        runs = filter_runs(runs, **filters)
        page = paged(self.request, runs, "-created_at", limit, cursor)
        is_poll = filters.get("ready") or filters.get("quiet")
        log = viewing.log_poll if is_poll else viewing.log_listing
        log(page.rows, "a list of runs", actor=self.actor)
        return Answer(page)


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


class Run(Endpoint):
    @route(answers=THE_RUN)
    def get(self, run_id: UUID) -> Answer:
        """Read a run"""
        run = find_run(self.actor, run_id)
        viewing.view_run(run, actor=self.actor)
        return Answer(run)


class Events(Endpoint):
    @route(filters=list_filters("EventFilters"), answers={200: list[shapes.EventData]})
    def get(self, run_id: UUID, **paging: Any) -> Answer:
        """List a run's log entries, oldest first"""
        run = find_run(self.actor, run_id)
        page = paged(self.request, run.stream.entries.all(), "seq", **paging)
        viewing.view_run(run, actor=self.actor, right=Right.READ_LOG)
        return Answer(page)


class Finish(Endpoint):
    @route(
        body=shape(
            "Finish", "outcome", outcome=Choice(["finished", "failed"]), error=Text(), lease=Text()
        ),
        answers=THE_RUN,
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """End a run"""
        return Answer(finishing.finish_run(find_run(self.actor, run_id), actor=self.actor, **body))


class Plan(Endpoint):
    @route(answers={200: shapes.PlanData})
    def get(self, run_id: UUID) -> Answer:
        """Read a run's plan and progress"""
        run = find_run(self.actor, run_id)
        viewing.view_content(run, actor=self.actor, right=Right.READ_PLAN)
        return Answer(plan_of(run, self.actor))

    @route(
        body=shape("NewPlan", "plan", plan=Json(), lease=Text(), label=Text()),
        answers={201: shapes.SavedData},
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Save a new plan with the same state"""
        return Answer(update_plan(find_run(self.actor, run_id), actor=self.actor, **body), 201)


class Retries(Endpoint):
    @route(answers=THE_RUN)
    def post(self, run_id: UUID) -> Answer:
        """Retry a failed run from its head"""
        return Answer(finishing.retry_run(find_run(self.actor, run_id), actor=self.actor))


class Wake(Endpoint):
    @route(answers=THE_RUN)
    def post(self, run_id: UUID) -> Answer:
        """Mark a quiet run ready for a worker"""
        return Answer(finishing.wake_run(find_run(self.actor, run_id), actor=self.actor))


class FailureDismissal(Endpoint):
    @route(body=REASON, answers=THE_RUN)
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Take a failed run out of the queue"""
        run = find_run(self.actor, run_id)
        return Answer(finishing.dismiss_failure(run, actor=self.actor, reason=reason))


class Grants(Endpoint):
    @route(body=shape("Grant", "people", people=ListField(child=Text())), answers=THE_RUN)
    def post(self, run_id: UUID, people: list[str]) -> Answer:
        """Restrict a run to yourself and these usernames, or let more people see it"""
        return Answer(restrict_run(find_run(self.actor, run_id), people, actor=self.actor))


class Stop(Endpoint):
    @route(body=REASON, answers=THE_RUN)
    def post(self, run_id: UUID, reason: str) -> Answer:
        """Stop a run"""
        return Answer(stop_run(find_run(self.actor, run_id), actor=self.actor, reason=reason))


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
        answers={202: shapes.JobData},
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Roll a run back"""
        return Answer(request_rollback(find_run(self.actor, run_id), actor=self.actor, **body), 202)
