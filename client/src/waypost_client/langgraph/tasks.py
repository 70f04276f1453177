"""The task that a graph is running, as the gate needs it: its lease, and names for its calls."""

import hashlib
import json
import threading
import weakref
from collections import Counter
from typing import Any, NoReturn

from langgraph.config import get_config
from langgraph.types import interrupt

from waypost_client import errors, values
from waypost_client.langgraph.invocations import GLANCE_SECONDS, RUNTIME
from waypost_client.langgraph.saver import threads_behind
from waypost_client.langgraph.states import Place
from waypost_client.results import Review

_GLANCES_BEFORE_ASKING = 100
_MOST_ASKS = 120

# The calls that each running task has made. A task's counter of interrupts lives as long as it.
_calls: weakref.WeakKeyDictionary[Any, Counter[str]] = weakref.WeakKeyDictionary()
_calls_lock = threading.Lock()


class Task:
    def __init__(self, *, is_async: bool) -> None:
        try:
            config = get_config()
        except RuntimeError:
            raise RuntimeError("Call this from a node or a tool of a running graph.") from None
        self._settings, self._metadata = config.get("configurable", {}), config.get("metadata", {})
        self.threads = threads_behind(
            self._settings.get("__pregel_checkpointer"), is_async=is_async
        )
        self._thread = self.threads.thread_of(config)
        invocation = self.threads.invocation_of(config)
        if invocation is None:
            raise errors.LeaseLost("This call of the graph holds no lease. Invoke the graph again.")
        if self._settings.get("__pregel_durability") == "exit":
            raise ValueError(
                'With durability="exit" a reviewer would see no state to decide on. Use "sync".'
            )
        if not is_async and invocation.loop_thread == threading.get_ident():
            raise TypeError("In an async node, use aask, and gate an async function.")
        self.invocation = invocation

    def count(self, name: str, content: Any) -> list[Any]:
        """Tell this call from the task's others, in a way that is the same when it runs again.

        A node's calls go by their order. A model's tool calls run side by side in no order, and
        go by their `content`, which is in a checkpoint and so cannot have changed.
        """
        namespace = next(reversed(self._settings["checkpoint_map"]))
        caller = self.invocation.callers.get(namespace)
        tool_call_id = self._metadata.get("lc_tool_call_id")
        in_tool = tool_call_id is not None and not (caller and caller.tool_call_id == tool_call_id)
        call = [name, values.dump(content).decode() if in_tool else None]
        attempt = self._settings[RUNTIME].execution_info.node_attempt
        slot = json.dumps([attempt, call])
        with _calls_lock:
            made = _calls.setdefault(
                self._settings["__pregel_scratchpad"].get_null_resume, Counter()
            )
            made[slot] += 1
            return [*call, made[slot]]

    async def saved_places(self) -> list[Any]:
        """Where the task stands, once Waypost has the state that it started from."""
        steps: list[Any] = []
        for namespace, checkpoint_id in self._settings["checkpoint_map"].items():
            place = await self._saved_place(namespace, checkpoint_id)
            if namespace:
                # A node's second subgraph has a number after the node's own namespace.
                last = namespace.rpartition("|")[2]
                nth = last if last.isdecimal() else None
                steps += [self.invocation.callers[namespace].path, nth, place.turn]
            else:
                steps += [place.salt, place.turn]
        return [*steps, self._metadata["langgraph_node"], self._metadata["langgraph_path"]]

    async def _saved_place(self, namespace: str, checkpoint_id: str) -> Place:
        """LangGraph saves in the background, so the checkpoint may still be on its way."""
        key = self._thread, namespace, checkpoint_id
        for _ in range(_MOST_ASKS):
            for _ in range(_GLANCES_BEFORE_ASKING):
                if place := self.threads.memory.places.get(key):
                    return place
                if self.invocation.failure:
                    raise self.invocation.failure
                await self.threads.runtime.sleep(GLANCE_SECONDS)
            await self.threads.place_of(*key)
        raise errors.Unavailable("The checkpoint that this step began from has not been saved.")

    async def end_lease(self) -> None:
        """Swap the lease for a new one, so that what was released under it counts as unknown."""
        with self.invocation.changing_lease():
            self.invocation.lease = (await self.threads.routes.resume(*self._thread)).lease


def key_for(name: str, *parts: Any) -> str:
    """Ledgers store these keys. Change what goes into one, and a done action is done again."""
    digest = hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()
    return f"{name[:200]}:{digest[:12]}"


def park(reason: str, review: Review | None = None) -> NoReturn:
    """Interrupt the graph. Whatever it is resumed with is no answer, so that interrupts again."""
    about = {"review_id": review.review_id, "url": review.url} if review else {}
    while True:
        interrupt({"waypost": reason, **about})
