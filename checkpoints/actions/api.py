from datetime import datetime
from typing import Annotated, TypedDict, Unpack

from checkpoints.actions.queries import STATUSES
from checkpoints.actions.services import ANY, ActionList
from checkpoints.content.grounds.shown import LABELS
from checkpoints.gate.api.presenters import ActionData
from checkpoints.gate.queries.listing import weighed_actions
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import OneOf
from tenants.access import find_tenant


class ActionFilters(TypedDict, total=False):
    name: str
    status: Annotated[str, OneOf(tuple(STATUSES))]
    agent: str
    rule: Annotated[str, "The name of a rule of the policy"]
    decided_by: Annotated[str, "The username of someone who approved, edited or rejected it"]
    warning: Annotated[str, OneOf((ANY, *LABELS))]
    since: Annotated[datetime, "Claimed at or after this"]
    until: Annotated[datetime, "Claimed before this"]


class TenantActions(Endpoint):
    @route(answers={200: list[ActionData]})
    def get(self, slug: str, **filters: Unpack[ActionFilters]) -> Answer:
        """List the actions of all runs, newest first"""
        actions = ActionList(find_tenant(self.actor, slug), actor=self.actor, **filters)
        page = self.paged(weighed_actions(actions.rows), "-claimed_at", confirm=actions.confirm)
        log_listing(page.rows, "a list of actions", actor=self.actor)
        return Answer(page)
