from http import HTTPStatus
from typing import Annotated, Any, Required, TypedDict, Unpack
from uuid import UUID

from django.conf import settings

from checkpoints.content.diffs.diff import diff, exceeds_value_limit, masked_diff
from checkpoints.content.parsing.values import Raw
from checkpoints.runs.api import presenters
from checkpoints.runs.queries.states import previous_of, readable_state
from checkpoints.runs.services import viewing
from checkpoints.runs.services.saving import save_checkpoint
from checkpoints.runs.services.secrets import scan_ahead
from checkpoints.runs.storage.states import read_state
from checkpoints.visibility.lookups import find_checkpoint_to_read
from checkpoints.visibility.masking import secrets_of
from checkpoints.visibility.read_log import log_listing
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Json, KeepsNull, Limits, UserId
from checkpoints.web.api.problems import HttpRefusal
from checkpoints.web.keyset import weighed
from tenants.models import Person


class SaveBody(TypedDict, total=False):
    user_id: Required[UserId]
    state: Annotated[Json, "Any JSON value. It comes back byte for byte.", KeepsNull()]
    state_difference: Annotated[Json, 'In place of `state`: {"base", "sha256", "parts"}']
    label: str
    run: Annotated[str, "The run's name; `default` if left out"]
    lease: str
    plan: Annotated[Json, '[{"step", "status"}]']
    tags: Annotated[Json, "Names to text, numbers or lists of them"]


def _scan(body: dict[str, Any]) -> None:
    scan_ahead(body.get("state") or b"")


class Checkpoints(Endpoint):
    @route(body="Save", answers={201: presenters.SavedData}, optimistic=True, prepare=_scan)
    def post(self, **body: Unpack[SaveBody]) -> Answer:
        """Save a checkpoint"""
        return Answer(save_checkpoint(actor=self.actor, **body), 201)

    @route(answers={200: list[presenters.SavedData]})
    def get(
        self,
        *,
        user_id: str | None = None,
        run: str | None = None,
        run_id: UUID | None = None,
        label: str | None = None,
        agent: Annotated[
            str | None, "An agent lists its own, unless it names a peer in its network here"
        ] = None,
    ) -> Answer:
        """List checkpoints, newest first and without their states"""
        rows = viewing.readable_checkpoints(self.actor, user_id, run, run_id, label, agent)
        page = self.paged(weighed(rows, "encrypted_plan", "run__encrypted_plan"), "-entry_id")
        log_listing(page.rows, "a list of checkpoints", actor=self.actor)
        return Answer(page)


class Checkpoint(Endpoint):
    @route(answers={200: presenters.CheckpointData})
    def get(self, checkpoint_id: UUID) -> Answer:
        """Read a checkpoint"""
        checkpoint = find_checkpoint_to_read(self.actor, checkpoint_id)
        viewing.view_checkpoint(checkpoint, actor=self.actor)
        return Answer(presenters.with_state(checkpoint, self.actor))


class State(Endpoint):
    @route(answers={200: Any})
    def get(
        self, checkpoint_id: UUID, *, reason: str = "Asked the API for the exact bytes"
    ) -> Answer:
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
    @route(answers={200: presenters.DiffData})
    def get(
        self,
        checkpoint_id: UUID,
        *,
        base: Annotated[UUID | None, "The checkpoint before, if left out"] = None,
        offset: Annotated[int, Limits(0)] = 0,
        limit: Annotated[int, Limits(1, 10_000)] = 1000,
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
        if exceeds_value_limit(changes[offset : offset + limit], settings.MAX_DIFF_VALUES):
            detail = (
                f"These changes hold more than {settings.MAX_DIFF_VALUES:,} values. "
                "Ask for fewer with `limit`, or read the two checkpoints."
            )
            raise HttpRefusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", detail)
        if isinstance(self.actor, Person):
            changes = masked_diff(*states, known=secrets_of(before, checkpoint))
        shown: list[presenters.ChangeData] = [
            {
                "op": change.op,
                "path": change.pointer,
                "before": change.before,
                "after": change.after,
            }
            for change in changes[offset : offset + limit]
        ]
        return Answer(presenters.DiffData(changes=shown, total=len(changes)))
