"""What each of a run's checkpoints added to the one before it, apart from its messages."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from audit.keys.encryption import Damaged
from checkpoints.content.conversations.unparsed import Found
from checkpoints.content.parsing.graph_states import GraphState
from checkpoints.content.parsing.values import Value
from checkpoints.content.search.other_values import OtherValues
from checkpoints.content.search.passages import Speaker
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage.states import read_state, read_states

# So much of states may be taken ahead of `of`. What they added stays in memory until then.
_MOST_BYTES_AHEAD = 128 * 1024 * 1024


class Added(NamedTuple):
    values: list[tuple[Speaker, Value]]
    delta_channels: tuple[str, ...]


class AddedValues:
    """For consecutive checkpoints after `previous`. It reads only the states it was not offered."""

    def __init__(
        self, run: Run, checkpoints: Sequence[Checkpoint], previous: Checkpoint | None
    ) -> None:
        self._run, self._previous = run, previous
        self._waiting = deque(checkpoints)
        self._added: dict[int, Added] = {}
        self._offered_bytes = 0
        self._states: Iterator[tuple[int, bytes]] | None = None
        # By namespace, the last state that was taken.
        self._before: dict[str, OtherValues] = {}

    def offer(self, checkpoint: Checkpoint, state: bytes | GraphState, found: Found) -> None:
        """Take a state that was read for the transcript, if it is the next one."""
        is_next = self._waiting and self._waiting[0].seq == checkpoint.seq
        if is_next and self._offered_bytes < _MOST_BYTES_AHEAD:
            self._offered_bytes += checkpoint.size
            self._take(OtherValues.of(state, found))

    def is_ready(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.seq in self._added

    def of(self, checkpoint: Checkpoint) -> Added:
        """Ask for each checkpoint once and in order, after the last offer."""
        if not self.is_ready(checkpoint):
            if self._states is None:
                self._states = read_states(self._run, [each.seq for each in self._waiting])
            self._take(_other_values(checkpoint, next(self._states)[1]))
        return self._added.pop(checkpoint.seq)

    def _take(self, values: OtherValues) -> None:
        checkpoint = self._waiting.popleft()
        added = [*values.added_to(self._values_before(checkpoint))]
        self._added[checkpoint.seq] = Added(added, values.delta_channels)
        self._before[checkpoint.namespace], self._previous = values, checkpoint

    def _values_before(self, checkpoint: Checkpoint) -> OtherValues:
        if checkpoint.namespace in self._before:
            return self._before[checkpoint.namespace]
        if (previous := self._previous) and previous.namespace == checkpoint.namespace:
            with suppress(Damaged):
                return _other_values(previous, read_state(previous))
        return OtherValues()


def _other_values(checkpoint: Checkpoint, state: bytes) -> OtherValues:
    return OtherValues.of(GraphState(state) if checkpoint.framework else state)
