"""The actions that a rollback will not undo, as a person is asked to acknowledge them."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from audit.content import RowText
from checkpoints.content.display.phrases import cut, gist
from checkpoints.content.masking.masker import Masker
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action
from checkpoints.visibility.masking import secrets_of

MOST_LISTED = 60
_MOST_NAMES = 10


@dataclass(frozen=True)
class Listed:
    action: Action
    title: str
    name: str
    params: str
    approvers: list[str]


@dataclass(frozen=True)
class IrreversibleActions:
    """Each `listed` action has its own checkbox, and one more checkbox covers all the `rest`."""

    listed: list[Listed]
    rest: list[tuple[UUID, str]]

    @property
    def total(self) -> int:
        return len(self.listed) + len(self.rest)

    @property
    def rest_token(self) -> str:
        """The `rest` checkbox's value. It changes with the actions, so a stale tick is void."""
        return hashlib.sha256(b"".join(action_id.bytes for action_id, _ in self.rest)).hexdigest()

    @property
    def rest_by_name(self) -> list[tuple[str, int]]:
        return Counter(name for _, name in self.rest).most_common(_MOST_NAMES)

    def acknowledged(self, ticked: Collection[str]) -> set[UUID]:
        ids = {one.action.id for one in self.listed if str(one.action.id) in ticked}
        return ids | {action_id for action_id, _ in self.rest} if self.rest_token in ticked else ids


def irreversible_actions(actions: QuerySet[Action]) -> IrreversibleActions:
    first = actions.select_related("review").prefetch_related("review__decisions__person")
    listed = [_listed(action) for action in first[:MOST_LISTED]]
    rest = actions.values_list("id", "name")[MOST_LISTED:]
    return IrreversibleActions(
        listed, [(id_, RowText(name, listed[0].action)) for id_, name in rest]
    )


def _listed(action: Action) -> Listed:
    params = action.document("params").value
    masker = Masker(params, known=secrets_of(action))
    approvals = action.review.approvals if hasattr(action, "review") else []
    return Listed(
        action,
        title_of(action, limit=200),
        cut(masker.mask_text(action.name), 80),
        gist(masker.lazily(params), 160) if params else "",
        [approval.person.username for approval in approvals],
    )
