"""A checkpoint's state as the pages show it, and its place among the others."""

from checkpoints.models import Checkpoint
from checkpoints.reading.values import Value, load
from checkpoints.storage.states import read_state


def readable_state(checkpoint: Checkpoint) -> Value:
    """The one way in which a page gets a state. It is not masked yet."""
    return load(read_state(checkpoint))
