"""State kept between LangGraph's calls, shared by a saver's copies and by sync and async calls."""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from waypost_client.errors import LeaseLost
from waypost_client.langgraph.notes import Note
from waypost_client.langgraph.ownership import Outline
from waypost_client.runtime import AsyncRuntime, Runtime

T = TypeVar("T")

# What LangGraph puts in the config of a graph that is running, and not in that of `get_state`.
RUNTIME = "__pregel_runtime"
TASK_ID = "__pregel_task_id"
# In a subgraph's config: whether it goes on from its checkpoint, and so ignores its input.
RESUMING = "__pregel_resuming"
# Config keys that our worker sets. LangGraph saves no key that begins with two underscores.
IF_READY = "__waypost_if_ready"
USER_ID = "__waypost_user_id"

POLL_SECONDS = 0.01
# How much of the queued writes fits in one request beside a state of the maximum size.
_MAX_BATCH_BYTES = 256 * 1024
_MAX_BATCH_TASKS = 500


class Thread(NamedTuple):
    user_id: str
    name: str


@dataclass(eq=False)
class QueuedWrite:
    """A task's writes, queued briefly so that they can share a request with the next checkpoint."""

    namespace: str
    task: dict[str, Any]
    saved: futures.Future[None] = field(default_factory=futures.Future)

    async def is_saved_soon(self, runtime: Runtime) -> bool:
        """Waits a moment. A future wakes both threads and coroutines, whichever saves it."""
        if isinstance(runtime, AsyncRuntime):
            await asyncio.wait([asyncio.wrap_future(self.saved)], timeout=POLL_SECONDS)
        else:
            futures.wait([self.saved], timeout=POLL_SECONDS)
        return self.saved.done()

    @property
    def size(self) -> int:
        return sum(len(channel) + len(packed[1]) + 30 for _, channel, packed in self.task["values"])

    @property
    def is_small(self) -> bool:
        return self.size <= _MAX_BATCH_BYTES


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
    # By action key, the parameter's name, for actions that have exactly one parameter.
    sole_parameters: dict[str, str]
    notes: set[Note] = field(default_factory=set)
    # As `Pauses.parked`, for the graph and its subgraphs, until each task is at the gate again.
    parked: dict[str, int] = field(default_factory=dict)
    waited_only_for_reviews: bool = False
    # With delta channels a checkpoint waits for its writes, so they must not wait for it.
    has_delta_channels: bool = False
    failure: Exception | None = None
    callers: dict[str, Caller] = field(default_factory=dict)
    _queue: list[QueuedWrite] = field(default_factory=list)
    # By namespace, the requests under way that took from the queue or could have.
    _sending: Counter[str] = field(default_factory=Counter)
    _lease_changes: list[object] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    async def save_writes(
        self,
        runtime: Runtime,
        queued: QueuedWrite,
        send: Callable[[list[dict[str, Any]]], Awaitable[None]],
    ) -> None:
        """Returns once Waypost has the writes. They go with the next checkpoint if that comes at
        once, or at once after the request that is under way. Otherwise `send` takes them."""
        with self._lock:
            self._queue.append(queued)
        while True:
            was_sending = self._sending[queued.namespace]
            if await queued.is_saved_soon(runtime):
                return
            if not (was_sending or self._sending[queued.namespace]):
                with self.dequeuing(queued.namespace) as tasks:
                    if tasks:
                        await send(tasks)

    @contextmanager
    def dequeuing(self, namespace: str) -> Iterator[list[dict[str, Any]]]:
        """Take the queued writes. They are queued again if the block raises."""
        taken: list[QueuedWrite] = []
        room = _MAX_BATCH_BYTES
        with self._lock:
            for queued in self._queue:
                if queued.namespace == namespace and len(taken) < _MAX_BATCH_TASKS:
                    if (room := room - queued.size) < 0:
                        break
                    taken.append(queued)
            taken_now = set(taken)
            self._queue = [queued for queued in self._queue if queued not in taken_now]
            self._sending[namespace] += 1
        try:
            yield [queued.task for queued in taken]
        except BaseException:
            with self._lock:
                self._queue[:0] = taken
            raise
        else:
            for queued in taken:
                queued.saved.set_result(None)
        finally:
            with self._lock:
                self._sending -= Counter([namespace])

    @contextmanager
    def changing_lease(self) -> Iterator[None]:
        """Wrap a request that may end the lease while parallel branches are using it."""
        self._lease_changes.append(None)
        try:
            yield
        finally:
            self._lease_changes.pop()

    async def under_lease(self, runtime: Runtime, call: Callable[[str | None], Awaitable[T]]) -> T:
        """Make the call with the lease, and retry if this invocation replaced the lease
        meanwhile."""
        while True:
            lease = self.lease
            try:
                return await call(lease)
            except LeaseLost:
                while self._lease_changes and self.lease == lease:
                    await runtime.sleep(POLL_SECONDS)
                if self.lease == lease:
                    raise
