from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.conf import settings
from rest_framework.serializers import IntegerField

from checkpoints.content.diffs.diff import diff, hold_more_values, masked_diff
from checkpoints.content.parsing.values import Raw
from checkpoints.runs.api.presenters import (
    ChangeData,
    CheckpointData,
    DiffData,
    SavedData,
    with_state,
)
from checkpoints.runs.queries.states import previous_of, readable_state
from checkpoints.runs.services.saving import save_checkpoint
from checkpoints.runs.services.viewing import (
    readable_checkpoints,
    reveal,
    view_checkpoint,
    view_comparison,
)
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.lookups import find_checkpoint_to_read
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Id, Json, Text, UserId, shape
from checkpoints.web.api.paging import list_filters, paged
from checkpoints.web.api.problems import HttpRefusal
from tenants.models import Person


class Checkpoints(Endpoint):
    @route(
        body=shape(
            "Save",
            "user_id",
            "state",
            user_id=UserId(),
            state=Json(help_text="Any JSON value. It comes back byte for byte."),
            label=Text(),
            run=Text(help_text="The run's name; `default` if left out"),
            lease=Text(),
            plan=Json(help_text='[{"step", "status"}]'),
            tags=Json(help_text="Names to text, numbers or lists of them"),
        ),
        answers={201: SavedData},
    )
    def post(self, **body: Any) -> Answer:
        """Save a checkpoint"""
        return Answer(save_checkpoint(actor=self.actor, **body), 201)

    @route(
        filters=list_filters(
            "CheckpointFilters",
            user_id=Text(),
            run=Text(),
            run_id=Id(),
            label=Text(),
            agent=Text(
                help_text="An agent lists its own, unless it names a peer in its network here"
            ),
        ),
        answers={200: list[SavedData]},
    )
    def get(
        self,
        user_id: str | None = None,
        run: str | None = None,
        run_id: UUID | None = None,
        label: str | None = None,
        agent: str | None = None,
        **paging: Any,
    ) -> Answer:
        """List checkpoints, newest first and without their states"""
        rows = readable_checkpoints(self.actor, user_id, run, run_id, label, agent)
        page = paged(self.request, rows, "-entry_id", **paging)
        log_listing(page.rows, "a list of checkpoints", actor=self.actor)
        return Answer(page)


class Checkpoint(Endpoint):
    @route(answers={200: CheckpointData})
    def get(self, checkpoint_id: UUID) -> Answer:
        """Read a checkpoint"""
        checkpoint = find_checkpoint_to_read(self.actor, checkpoint_id)
        view_checkpoint(checkpoint, actor=self.actor)
        return Answer(with_state(checkpoint, self.actor))


class State(Endpoint):
    @route(filters=shape("StateFilters", reason=Text()), answers={200: Any})
    def get(self, checkpoint_id: UUID, reason: str = "Asked the API for the exact bytes") -> Answer:
        """Read a state's exact bytes

        A person needs the right to reveal. That is logged, with `reason`.
        """
        checkpoint = find_checkpoint_to_read(self.actor, checkpoint_id)
        if isinstance(self.actor, Person):
            what = f"checkpoint {checkpoint.seq}"
            reveal(checkpoint.run, what, actor=self.actor, subject=checkpoint.id, reason=reason)
        else:
            view_checkpoint(checkpoint, actor=self.actor)
        return Answer(Raw(read_state(checkpoint)))


class Diff(Endpoint):
    @route(
        filters=shape(
            "DiffFilters",
            base=Id(help_text="The checkpoint before, if left out"),
            offset=IntegerField(min_value=0),
            limit=IntegerField(min_value=1, max_value=10_000),
        ),
        answers={200: DiffData},
    )
    def get(
        self, checkpoint_id: UUID, base: UUID | None = None, offset: int = 0, limit: int = 1000
    ) -> Answer:
        """Compare two checkpoints

        Applied in order, the changes turn the base into this one. A first checkpoint is compared
        with an empty object.
        """
        checkpoint = find_checkpoint_to_read(self.actor, checkpoint_id)
        before = previous_of(checkpoint, even_if_hidden=isinstance(self.actor, Person))
        if base:
            before = find_checkpoint_to_read(self.actor, base)
        view_comparison(before or checkpoint, checkpoint, actor=self.actor)
        states = readable_state(before) if before else {}, readable_state(checkpoint)
        changes = diff(*states)
        # Before masking, which is what takes the time.
        if hold_more_values(changes[offset : offset + limit], settings.MAX_DIFF_VALUES):
            detail = (
                f"These changes hold more than {settings.MAX_DIFF_VALUES:,} values. "
                "Ask for fewer with `limit`, or read the two checkpoints."
            )
            raise HttpRefusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", detail)
        if isinstance(self.actor, Person):
            changes = masked_diff(*states, known=secrets_of(before, checkpoint))
        shown: list[ChangeData] = [
            {
                "op": change.op,
                "path": change.pointer,
                "before": change.before,
                "after": change.after,
            }
            for change in changes[offset : offset + limit]
        ]
        return Answer(DiffData(changes=shown, total=len(changes)))
