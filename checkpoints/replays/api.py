"""Start, read, run and sign off a replay."""

from typing import Annotated, Any, NotRequired, TypedDict, Unpack
from uuid import UUID

from audit.refusals import Invalid
from checkpoints.models import ReplayCase
from checkpoints.replays.presenters import CaseData, ReplayData, StartedReplayData
from checkpoints.replays.queries.replays import cases_of, find_case, find_replay
from checkpoints.replays.services import candidates, ending, starting, viewing
from checkpoints.search.queries.selections import select_ids
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, Limits, OneOf
from tenants.access import find_tenant


class Replays(Endpoint):
    @route(body="NewReplay", answers={202: StartedReplayData})
    def post(
        self,
        slug: str,
        *,
        reason: str,
        action_ids: list[UUID] | None = None,
        run_ids: Annotated[list[UUID] | None, "Whole runs, in place of `action_ids`"] = None,
        step: Annotated[str, "For runs that are no chats: the label of the step that decides"] = "",
        every_turn: Annotated[bool, "In whole runs, also turns that led to no action"] = False,
    ) -> Answer:
        """Start a replay, and get its key this once"""
        tenant = find_tenant(self.actor, slug)
        starting.require_may_start(tenant, self.actor)
        if bool(action_ids) == bool(run_ids):
            raise Invalid.field("action_ids", "Name either some actions or, in run_ids, some runs.")
        if action_ids:
            selection = starting.select_actions(tenant, self.actor, action_ids)
        else:
            selection = select_ids(tenant, self.actor, run_ids or ())
        started = starting.request_replay(
            selection, actor=self.actor, reason=reason, step=step, every_turn=every_turn
        )
        return Answer(started, 202, is_final=True)


class Replay(Endpoint):
    @route(answers={200: ReplayData})
    def get(self, replay_id: UUID) -> Answer:
        """Read a replay's status, and how many cases have each verdict"""
        replay = find_replay(self.actor, replay_id)
        viewing.view_replay(replay, actor=self.actor)
        return Answer(replay)


class Cases(Endpoint):
    @route(answers={200: list[CaseData]})
    def get(
        self,
        replay_id: UUID,
        *,
        pending: Annotated[bool, "Only those without a verdict"] = False,
        verdict: Annotated[str, OneOf(ReplayCase.Verdict.values)] = "",
    ) -> Answer:
        """List a replay's cases, oldest first"""
        cases = cases_of(find_replay(self.actor, replay_id), self.actor)
        cases = cases.filter(verdict="") if pending else cases
        page = self.paged(cases.filter(verdict=verdict) if verdict else cases, "created_at")
        viewing.view_cases(page.rows, actor=self.actor)
        return Answer(page)


class Case(Endpoint):
    @route(answers={200: CaseData})
    def get(self, replay_id: UUID, case_id: UUID) -> Answer:
        """Read one case"""
        case = find_case(self.actor, find_replay(self.actor, replay_id), case_id)
        viewing.view_cases([case], actor=self.actor)
        return Answer(case)


class Version(Endpoint):
    @route(body="ReplayVersion", answers={200: ReplayData})
    def post(self, replay_id: UUID, *, version: str) -> Answer:
        """Name the version that the replay tests"""
        replay = find_replay(self.actor, replay_id)
        return Answer(candidates.name_version(replay, actor=self.actor, version=version))


class LookupBody(TypedDict):
    name: str
    arguments: Json
    occurrence: NotRequired[Annotated[int, Limits(1), "Counts equal calls in this try, from 1"]]


class LookupData(TypedDict):
    recorded: bool
    result: Any
    error: bool


class Lookups(Endpoint):
    @route(body="ReplayLookup", answers={200: LookupData}, only_reads=True)
    def post(self, replay_id: UUID, case_id: UUID, **body: Unpack[LookupBody]) -> Answer:
        """Get the result that the original recorded for a tool's call"""
        case = find_case(self.actor, find_replay(self.actor, replay_id), case_id)
        if found := candidates.look_up(case, actor=self.actor, **body):
            return Answer(LookupData(recorded=True, result=found.result, error=found.is_error))
        return Answer(LookupData(recorded=False, result=None, error=False))


class LiveCalls(Endpoint):
    @route(body="LiveCall", answers={200: CaseData})
    def post(
        self, replay_id: UUID, case_id: UUID, *, name: str, lease: str | None = None
    ) -> Answer:
        """Say that a tool or a step is about to run for real, since the user allowed it"""
        case = find_case(self.actor, find_replay(self.actor, replay_id), case_id)
        return Answer(candidates.note_live_call(case, actor=self.actor, name=name, lease=lease))


class ReplayCancellation(Endpoint):
    @route(answers={200: ReplayData})
    def post(self, replay_id: UUID) -> Answer:
        """Cancel a replay, and end its key"""
        return Answer(ending.cancel_replay(find_replay(self.actor, replay_id), actor=self.actor))


class SignOff(Endpoint):
    @route(body="SignOff", answers={200: ReplayData})
    def post(self, replay_id: UUID, *, accepted: bool, reason: str) -> Answer:
        """Accept or refuse the version, and end the replay's key"""
        replay = find_replay(self.actor, replay_id)
        return Answer(ending.sign_off(replay, actor=self.actor, accepted=accepted, reason=reason))
