from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.conf import settings
from rest_framework.serializers import IntegerField

from checkpoints.api import shapes
from checkpoints.api.answers import Answer, answer_resumption
from checkpoints.api.endpoint import Endpoint, route
from checkpoints.api.fields import Id, Json, Text, UserId, shape
from checkpoints.api.paging import list_filters, paged
from checkpoints.api.presenting import with_state
from checkpoints.api.problems import HttpRefusal
from checkpoints.queries.finding import find_checkpoint, find_checkpoint_to_read
from checkpoints.queries.masking import secrets_of
from checkpoints.queries.states import previous_of, readable_state
from checkpoints.reading.diff import diff, hold_more_values, masked_diff
from checkpoints.reading.values import Raw
from checkpoints.services import viewing
from checkpoints.services.forks import fork_run
from checkpoints.services.resuming import restore_checkpoint
from checkpoints.services.saving import save_checkpoint
from checkpoints.storage.states import read_state
from tenants.models import Person

RESUMED = {200: shapes.ResumedData, 202: shapes.ResumeWaitingData}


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
        answers={201: shapes.SavedData},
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
        answers={200: list[shapes.SavedData]},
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
        rows = viewing.readable_checkpoints(self.actor, user_id, run, run_id, label, agent)
        page = paged(self.request, rows, "-entry_id", **paging)
        viewing.log_listing(page.rows, "a list of checkpoints", actor=self.actor)
        return Answer(page)


class Checkpoint(Endpoint):
    @route(answers={200: shapes.CheckpointData})
    def get(self, checkpoint_id: UUID) -> Answer:
        """Read a checkpoint"""
        checkpoint = find_checkpoint_to_read(self.actor, checkpoint_id)
        viewing.view_checkpoint(checkpoint, actor=self.actor)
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
            viewing.reveal(
                checkpoint.run, what, actor=self.actor, subject=checkpoint.id, reason=reason
            )
        else:
            viewing.view_checkpoint(checkpoint, actor=self.actor)
        return Answer(Raw(read_state(checkpoint)))


class Diff(Endpoint):
    @route(
        filters=shape(
            "DiffFilters",
            base=Id(help_text="The checkpoint before, if left out"),
            offset=IntegerField(min_value=0),
            limit=IntegerField(min_value=1, max_value=10_000),
        ),
        answers={200: shapes.DiffData},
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
        viewing.view_comparison(before or checkpoint, checkpoint, actor=self.actor)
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
        shown: list[shapes.ChangeData] = [
            {
                "op": change.op,
                "path": change.pointer,
                "before": change.before,
                "after": change.after,
            }
            for change in changes[offset : offset + limit]
        ]
        return Answer(shapes.DiffData(changes=shown, total=len(changes)))


class Restore(Endpoint):
    @route(body=shape("Restore", "user_id", user_id=UserId()), answers=RESUMED)
    def post(self, checkpoint_id: UUID, user_id: str) -> Answer:
        """Resume a run from this checkpoint"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        return answer_resumption(restore_checkpoint(checkpoint, actor=self.actor, user_id=user_id))


class Forks(Endpoint):
    @route(body=shape("Fork", "run", run=Text()), answers={201: shapes.RunData})
    def post(self, checkpoint_id: UUID, run: str) -> Answer:
        """Start a run from this checkpoint, which never touches the world"""
        checkpoint = find_checkpoint(self.actor, checkpoint_id)
        return Answer(fork_run(checkpoint, actor=self.actor, run=run), 201)
