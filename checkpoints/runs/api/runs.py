from datetime import datetime
from typing import Annotated, NotRequired, TypedDict, Unpack
from uuid import UUID

from checkpoints.runs.api.presenters import EventData, PlanData, RunData, SavedData, plan_of
from checkpoints.runs.queries.filters import STATUSES, filter_runs
from checkpoints.runs.services.restrictions import restrict_run
from checkpoints.runs.services.saving import update_plan
from checkpoints.runs.services.viewing import OPENED, view_content, view_log, view_run
from checkpoints.visibility.lookups import find_run, find_run_for_its_log, runs_for
from checkpoints.visibility.read_log import log_listing, log_poll
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, OneOf
from checkpoints.web.keyset import weighed
from tenants.access import Right, require_somewhere


class RunFilters(TypedDict, total=False):
    user_id: str
    run: Annotated[str, "The run's name"]
    status: Annotated[str, OneOf(STATUSES)]
    ready: bool
    quiet: bool
    agent: str
    customer: str
    case: str
    model: str
    version: str
    rule: str
    since: datetime
    until: datetime


class Runs(Endpoint):
    @route(answers={200: list[RunData]})
    def get(self, **filters: Unpack[RunFilters]) -> Answer:
        """List runs, newest first

        Workers ask for `ready=true`.
        """
        require_somewhere(self.actor, Right.READ)
        runs = filter_runs(runs_for(self.actor), self.actor, **filters)
        page = self.paged(weighed(runs, "encrypted_plan"), "-created_at")
        is_poll = filters.get("ready") or filters.get("quiet")
        log = log_poll if is_poll else log_listing
        log(page.rows, "a list of runs", actor=self.actor)
        return Answer(page)


class Run(Endpoint):
    @route(answers={200: RunData})
    def get(self, run_id: UUID) -> Answer:
        """Read a run"""
        run = find_run(self.actor, run_id)
        view_run(run, actor=self.actor, did=OPENED)
        return Answer(run)


class Events(Endpoint):
    @route(answers={200: list[EventData]})
    def get(self, run_id: UUID) -> Answer:
        """List a run's log entries, oldest first

        They remain when the run is erased.
        """
        run = find_run_for_its_log(self.actor, run_id)
        page = self.paged(run.stream.entries.all(), "seq")
        view_log(run, actor=self.actor)
        return Answer(page)


class NewPlanBody(TypedDict):
    plan: Json
    lease: NotRequired[str]
    label: NotRequired[str]


class Plan(Endpoint):
    @route(answers={200: PlanData})
    def get(self, run_id: UUID) -> Answer:
        """Read a run's plan and progress"""
        run = find_run(self.actor, run_id)
        view_content(run, actor=self.actor, right=Right.READ_PLAN, did="read the run’s plan")
        return Answer(plan_of(run, self.actor))

    @route(body="NewPlan", answers={201: SavedData})
    def post(self, run_id: UUID, **body: Unpack[NewPlanBody]) -> Answer:
        """Save a new plan with the same state"""
        return Answer(update_plan(find_run(self.actor, run_id), actor=self.actor, **body), 201)


class Grants(Endpoint):
    @route(body="Grant", answers={200: RunData})
    def post(self, run_id: UUID, *, people: list[str]) -> Answer:
        """Restrict a run to yourself and these usernames, or let more people see it"""
        return Answer(restrict_run(find_run(self.actor, run_id), people, actor=self.actor))
