from typing import Annotated, NotRequired, TypedDict, Unpack
from uuid import UUID

from checkpoints.content.parsing.values import Raw
from checkpoints.gate.api.presenters import (
    ActionData,
    ActionWithReasonsData,
    ClaimData,
    answer_claim,
    with_reasons,
)
from checkpoints.gate.queries.listing import weighed_actions
from checkpoints.gate.queries.outcome_reports import result_is_typed
from checkpoints.gate.services.claims import ReplayedClaim, claim_action
from checkpoints.gate.services.results import dismiss_dispute, report_result, settle_dispute
from checkpoints.gate.services.viewing import view_action
from checkpoints.runs.services.viewing import view_content
from checkpoints.visibility.lookups import actions_for, find_action, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json


class NewClaimBody(TypedDict):
    lease: NotRequired[Annotated[str, "Required: the lease that resuming gave"]]
    key: str
    name: str
    params: NotRequired[Json]
    summary: NotRequired[str]


def answer_replayed(claim: ReplayedClaim) -> Answer:
    """It is not remembered for an `Idempotency-Key`, since the same claim gets the same answer."""
    original = claim.original
    return Answer(
        {
            "status": "done",
            "action_id": claim.action.id,
            "params": Raw(original.params),
            "result": Raw(original.result),
            "result_typed": result_is_typed(original),
        }
    )


class Actions(Endpoint):
    @route(body="NewClaim", answers=dict.fromkeys((200, 201, 202), ClaimData))
    def post(self, run_id: UUID, **body: Unpack[NewClaimBody]) -> Answer:
        """Claim an action

        201 is go, said once. 202 is waiting: send the same claim again later. 200 is done before.
        """
        claim = claim_action(find_run(self.actor, run_id), actor=self.actor, **body)
        return answer_replayed(claim) if isinstance(claim, ReplayedClaim) else answer_claim(claim)

    @route(answers={200: list[ActionData]})
    def get(self, run_id: UUID) -> Answer:
        """List a run's ledger, oldest first"""
        run = find_run(self.actor, run_id)
        view_content(run, actor=self.actor, did="listed the run’s actions")
        ledger = actions_for(self.actor, with_replays=True).filter(run=run)
        return Answer(self.paged(weighed_actions(ledger), "position"))


class Action(Endpoint):
    @route(answers={200: ActionWithReasonsData})
    def get(self, action_id: UUID) -> Answer:
        """Read one attempt at an action, with what the policy found"""
        action = find_action(self.actor, action_id)
        view_action(action, actor=self.actor)
        return Answer(with_reasons(action, self.actor))


class ResultBody(TypedDict):
    ok: bool
    result: NotRequired[Json]
    error: NotRequired[str]
    reason: NotRequired[Annotated[str, "How a reviewer knows what happened"]]


class Result(Endpoint):
    @route(body="Result", answers={200: ActionData})
    def post(self, action_id: UUID, **body: Unpack[ResultBody]) -> Answer:
        """Record what came of an action"""
        return Answer(report_result(find_action(self.actor, action_id), actor=self.actor, **body))


class SettlementBody(TypedDict):
    ok: Annotated[bool, "Whether the action happened"]
    result: NotRequired[Annotated[Json, "For the agent. By default, the result that was reported."]]
    error: NotRequired[str]
    reason: Annotated[str, "How the reviewer knows"]


class Settlement(Endpoint):
    @route(body="Settlement", answers={200: ActionData})
    def post(self, action_id: UUID, **body: Unpack[SettlementBody]) -> Answer:
        """Say what is true of an action with two differing results"""
        return Answer(settle_dispute(find_action(self.actor, action_id), actor=self.actor, **body))


class DisputeDismissal(Endpoint):
    @route(body="Reason", answers={200: ActionData})
    def post(self, action_id: UUID, *, reason: str) -> Answer:
        """Take an action with two differing results out of the queue, unsettled

        The first result stands. If that is a failure, another attempt needs a review.
        """
        action = find_action(self.actor, action_id)
        return Answer(dismiss_dispute(action, actor=self.actor, reason=reason))
