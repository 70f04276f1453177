"""Turn rows into answers. An agent gets content as it was sent, and a person gets it masked."""

from functools import singledispatch
from typing import TypedDict

from django.conf import settings

from checkpoints.content.masking.lens import REVEALED, Lens
from checkpoints.models import Action, Checkpoint, Job, Review, Run
from checkpoints.visibility.masking import secrets_of
from tenants.access import Caller
from tenants.models import AgentKey


def lens_for(actor: Caller, run: Run, *documents: bytes) -> Lens:
    return REVEALED if isinstance(actor, AgentKey) else Lens(*documents, known=secrets_of(run))


@singledispatch
def present(subject: object, actor: Caller) -> object:
    """The JSON form of an answer. A type with no registered presenter is sent as it is."""
    return subject


def url_of(row: Run | Checkpoint | Action | Review | Job) -> str:
    return settings.WAYPOST_URL + row.get_absolute_url()


class ProgressData(TypedDict):
    done: int
    total: int
