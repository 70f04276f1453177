"""What a saver remembers between LangGraph's calls. Its copies and its two runtimes share it."""

import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from waypost_client.errors import LeaseLost
from waypost_client.langgraph.notes import Note
from waypost_client.langgraph.ownership import Outline
from waypost_client.runtime import Runtime

T = TypeVar("T")

# What LangGraph puts in the config of a graph that is running, and not in that of `get_state`.
RUNTIME = "__pregel_runtime"
TASK_ID = "__pregel_task_id"
# In a subgraph's config: whether it goes on from its checkpoint, and so ignores its input.
RESUMING = "__pregel_resuming"
# What a worker puts there. LangGraph saves no key that begins with two underscores.
IF_READY = "__waypost_if_ready"
USER_ID = "__waypost_user_id"

GLANCE_SECONDS = 0.01
_MOST_REMEMBERED = 10_000
# A request takes a state of the full size and this much beside it, even if all is escaped.
_MOST_CARRIED_BYTES = 256 * 1024
_MOST_CARRIED_TASKS = 500


class Thread(NamedTuple):
    user_id: str
    name: str


class Recent(Generic[T]):
    """The values that were used last."""

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > _MOST_REMEMBERED:
                self._values.popitem(last=False)


@dataclass(eq=False)
class Parcel:
    """A task's writes, which wait a moment to travel with the checkpoint that follows them."""

    namespace: str
    task: dict[str, Any]
    taken: bool = False
    saved: bool = False

    @property
    def size(self) -> int:
        return sum(len(channel) + len(packed[1]) + 30 for _, channel, packed in self.task["values"])

    @property
    def is_small(self) -> bool:
        return self.size <= _MOST_CARRIED_BYTES


class Caller(NamedTuple):
    """The task that runs a subgraph."""

    path: object
    tool_call_id: str | None


@dataclass(eq=False)
class Invocation:
    """One call of a graph. It has no lease while the run waits for an officer's answer."""

    run_id: str
    lease: str | None
    # The thread of the event loop that it runs on, if it runs on one.
    loop_thread: int | None
    # Going back to a checkpoint, LangGraph reads that one and then the newest.
    reads_again: bool
    graph: Outline | None
    # The keys of the ledger's actions that have one parameter only, each with that one's name.
    sole_parameters: dict[str, str]
    notes: set[Note] = field(default_factory=set)
    # As `Pauses.parked`, for the graph and its subgraphs, until each task is at the gate again.
    parked: dict[str, int] = field(default_factory=dict)
    waited_only_for_reviews: bool = False
    # With delta channels a checkpoint waits for its writes, so they must not wait for it.
    has_delta_channels: bool = False
    failure: Exception | None = None
    callers: dict[str, Caller] = field(default_factory=dict)
    _parcels: list[Parcel] = field(default_factory=list)
    _lease_changes: list[object] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def leave(self, parcel: Parcel) -> None:
        with self._lock:
            self._parcels.append(parcel)

    @contextmanager
    def carrying(self, namespace: str) -> Iterator[list[dict[str, Any]]]:
        """Take the writes that wait. They count as saved only if the block ends well."""
        taken: list[Parcel] = []
        room = _MOST_CARRIED_BYTES
        with self._lock:
            for parcel in self._parcels:
                if parcel.namespace == namespace and len(taken) < _MOST_CARRIED_TASKS:
                    if (room := room - parcel.size) < 0:
                        break
                    parcel.taken = True
                    taken.append(parcel)
            self._parcels = [parcel for parcel in self._parcels if not parcel.taken]
        try:
            yield [parcel.task for parcel in taken]
        except BaseException:
            with self._lock:
                self._parcels[:0] = taken
                for parcel in taken:
                    parcel.taken = False
            raise
        for parcel in taken:
            parcel.saved = True

    @contextmanager
    def changing_lease(self) -> Iterator[None]:
        """Around a call of ours that may end the lease while other branches are using it."""
        self._lease_changes.append(None)
        try:
            yield
        finally:
            self._lease_changes.pop()

    async def under_lease(self, runtime: Runtime, call: Callable[[str | None], Awaitable[T]]) -> T:
        """Call again if it was this invocation itself that ended the lease."""
        while True:
            lease = self.lease
            try:
                return await call(lease)
            except LeaseLost:
                while self._lease_changes and self.lease == lease:
                    await runtime.sleep(GLANCE_SECONDS)
                if self.lease == lease:
                    raise
