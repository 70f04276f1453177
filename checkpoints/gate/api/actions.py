from typing import Any
from uuid import UUID

from checkpoints.gate.api.presenters import ActionData, ClaimData, answer_claim
from checkpoints.gate.services.claims import claim_action
from checkpoints.gate.services.results import dismiss_dispute, report_result, settle_dispute
from checkpoints.gate.services.viewing import view_action
from checkpoints.runs.services.viewing import view_content
from checkpoints.visibility.lookups import actions_for, find_action, find_run
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import REASON, Flag, Json, Text, shape
from checkpoints.web.api.paging import list_filters, paged

THE_ACTION = {200: ActionData}


class Actions(Endpoint):
    @route(
        body=shape(
            "NewClaim",
            "key",
            "name",
            lease=Text(help_text="Required: the lease that resuming gave"),
            key=Text(),
            name=Text(),
            params=Json(),
            summary=Text(),
        ),
        answers=dict.fromkeys((200, 201, 202), ClaimData),
    )
    def post(self, run_id: UUID, **body: Any) -> Answer:
        """Claim an action

        201 is go, said once. 202 is waiting: send the same claim again later. 200 is done before.
        """
        return answer_claim(claim_action(find_run(self.actor, run_id), actor=self.actor, **body))

    @route(filters=list_filters("ActionFilters"), answers={200: list[ActionData]})
    def get(self, run_id: UUID, **paging: Any) -> Answer:
        """List a run's ledger, oldest first"""
        run = find_run(self.actor, run_id)
        view_content(run, actor=self.actor)
        ledger = actions_for(self.actor).filter(run=run)
        return Answer(paged(self.request, ledger, "position", **paging))


class Action(Endpoint):
    @route(answers=THE_ACTION)
    def get(self, action_id: UUID) -> Answer:
        """Read one attempt at an action"""
        action = find_action(self.actor, action_id)
        view_action(action, actor=self.actor)
        return Answer(action)


class Result(Endpoint):
    @route(
        body=shape(
            "Result",
            "ok",
            ok=Flag(),
            result=Json(),
            error=Text(),
            reason=Text(help_text="How a reviewer knows what happened"),
        ),
        answers=THE_ACTION,
    )
    def post(self, action_id: UUID, **body: Any) -> Answer:
        """Record what came of an action"""
        return Answer(report_result(find_action(self.actor, action_id), actor=self.actor, **body))


class Settlement(Endpoint):
    @route(
        body=shape(
            "Settlement",
            "ok",
            "reason",
            ok=Flag(help_text="Whether the action happened"),
            result=Json(help_text="For the agent. By default, the result that was reported."),
            error=Text(),
            reason=Text(help_text="How the reviewer knows"),
        ),
        answers=THE_ACTION,
    )
    def post(self, action_id: UUID, **body: Any) -> Answer:
        """Say what is true of an action with two differing results"""
        return Answer(settle_dispute(find_action(self.actor, action_id), actor=self.actor, **body))


class DisputeDismissal(Endpoint):
    @route(body=REASON, answers=THE_ACTION)
    def post(self, action_id: UUID, reason: str) -> Answer:
        """Take an action with two differing results out of the queue, unsettled

        The first result stands. If that is a failure, another attempt needs a review.
        """
        action = find_action(self.actor, action_id)
        return Answer(dismiss_dispute(action, actor=self.actor, reason=reason))
