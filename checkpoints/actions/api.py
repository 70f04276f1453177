from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import Annotated, TypedDict, Unpack

from audit.keys.encryption import Damaged
from checkpoints.actions.queries import STATUSES
from checkpoints.actions.services import ANY, ActionList
from checkpoints.content.grounds.shown import LABELS
from checkpoints.gate.api.presenters import ActionData, action_data
from checkpoints.gate.queries.listing import weighed_actions
from checkpoints.models import Action
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf
from tenants.access import Caller, find_tenant


class ActionFilters(TypedDict, total=False):
    name: str
    status: Annotated[str, OneOf(tuple(STATUSES))]
    agent: str
    rule: Annotated[str, "The name of a rule of the policy"]
    decided_by: Annotated[str, "The username of someone who approved, edited or rejected it"]
    warning: Annotated[str, OneOf((ANY, *LABELS))]
    since: Annotated[datetime, "Claimed at or after this"]
    until: Annotated[datetime, "Claimed before this"]


class ListedActionData(ActionData):
    damaged: bool


class TenantActions(Endpoint):
    @route(answers={200: list[ListedActionData]})
    def get(self, slug: str, **filters: Unpack[ActionFilters]) -> Answer:
        """List the actions of all runs, newest first

        One whose stored content cannot be read is `damaged`, and comes without that content.
        """
        actions = ActionList(find_tenant(self.actor, slug), actor=self.actor, **filters)

        def confirm(rows: list[Action]) -> list[Action]:
            # A damaged action cannot be examined, so it may have any warning.
            kept = {each.id for each in actions.confirm(rows)} | actions.damaged.keys()
            return [each for each in rows if each.id in kept]

        page = self.paged(weighed_actions(actions.rows), "-claimed_at", confirm=confirm)
        log_listing(page.rows, "a list of actions", actor=self.actor)
        rows = [_listed(each, self.actor, each.id in actions.damaged) for each in page.rows]
        return Answer(replace(page, rows=rows))


def _listed(action: Action, actor: Caller, is_damaged: bool) -> ListedActionData:
    try:
        return {**action_data(action, actor), "damaged": is_damaged}
    except Damaged:
        bare = copy(action)
        for name in ("claimed_params", "edited_params", "summary", "result", "error"):
            setattr(bare, f"encrypted_{name}", b"")
        return {**action_data(bare, actor), "damaged": True}
