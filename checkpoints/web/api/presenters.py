"""Turn rows into answers. An agent gets content as it was sent, and a person gets it masked."""

from functools import singledispatch
from typing import Any, TypedDict

from django.conf import settings

from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.values import Raw, load
from checkpoints.models import Checkpoint, Job, Review, Run
from checkpoints.visibility.masking import secrets_of
from tenants.access import Caller
from tenants.models import AgentKey


class AnswerLens:
    """Shows the content of one answer. Only `documents` can be given to `json`."""

    def __init__(self, actor: Caller, run: Run, *documents: bytes) -> None:
        self.masker = None
        if not isinstance(actor, AgentKey):
            self._values = {raw: load(raw) for raw in documents if raw}
            self.masker = Masker(*self._values.values(), known=secrets_of(run))

    def json(self, raw: bytes) -> Any:
        if not raw:
            return None
        return self.masker.mask(self._values[raw]) if self.masker else Raw(raw)

    def text(self, text: str) -> str:
        return self.masker.mask_text(text) if self.masker else text

    def name_of(self, run: Run) -> str:
        return self.masker.mask_text(run.name) if self.masker else run.name_for_agent


@singledispatch
def present(subject: object, actor: Caller) -> object:
    """What is not a row is in its final shape already."""
    return subject


def url_of(row: Run | Checkpoint | Review | Job) -> str:
    return settings.WAYPOST_URL + row.get_absolute_url()


class ProgressData(TypedDict):
    done: int
    total: int
