"""Resume a graph's threads as they become ready."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import RunControl

from waypost_client import errors
from waypost_client.connection import given
from waypost_client.driver import SKIP_RUN_ERRORS, StopSignal, Worker
from waypost_client.langgraph import states
from waypost_client.langgraph.call_stack import Graph
from waypost_client.langgraph.invocations import IF_READY, USER_ID, Thread
from waypost_client.langgraph.ownership import Outline, is_own
from waypost_client.langgraph.pauses import is_waypost_interrupt
from waypost_client.langgraph.saver import threads_of
from waypost_client.outcomes import Outcome, describe
from waypost_client.results import RunInfo
from waypost_client.runtime import complete

logger = logging.getLogger("waypost_client")

Options: TypeAlias = Callable[[RunInfo], Mapping[str, Any]] | None
OnReply: TypeAlias = Callable[[Outcome], Any] | None

_UNDELIVERED = "waypost:undelivered"


def work(
    graph: Graph,
    *,
    once: bool = False,
    interval: float = 2.0,
    stop: StopSignal | None = None,
    options: Options = None,
    on_reply: OnReply = None,
) -> list[Outcome]:
    """Resume the graph's threads as they become ready, one at a time, until `stop` is set.

    With `once`, resume those that are ready now and return their outcomes. `options` gives more
    arguments for a run's `invoke`, such as `config` and `context`. `on_reply` gets the outcome
    of each thread that has ended its turn, or that now waits at an `interrupt()` of the app's.
    """
    worker = _GraphWorker(graph, options, on_reply, is_async=False)
    return complete(
        worker.work(graph.invoke, once=once, user_id=worker.user_id, interval=interval, stop=stop)
    )


async def awork(
    graph: Graph,
    *,
    once: bool = False,
    interval: float = 2.0,
    stop: StopSignal | None = None,
    options: Options = None,
    on_reply: OnReply = None,
) -> list[Outcome]:
    """As `work`, with `ainvoke`."""
    worker = _GraphWorker(graph, options, on_reply, is_async=True)
    return await worker.work(
        graph.ainvoke, once=once, user_id=worker.user_id, interval=interval, stop=stop
    )


class _GraphWorker(Worker[Callable[..., Any]]):
    def __init__(
        self, graph: Graph, options: Options, on_reply: OnReply, *, is_async: bool
    ) -> None:
        self._threads = threads_of(graph.checkpointer, is_async=is_async)
        self._graph, self._options, self._on_reply = graph, options, on_reply
        self._warned_of: list[Outline | None] = []
        self.user_id = self._threads.memory.user_id
        super().__init__(self._threads.connection)
        if on_reply:
            self.connection.runtime.check(on_reply)

    async def _is_ours(self, info: RunInfo) -> bool:
        step = await self._threads.fetch(Thread(info.user_id, info.name))
        if step is None:
            return False
        head, position = states.unpack_step(self._threads.serde, step)
        ours = is_own(self._graph, position.graph, head.checkpoint)
        if not ours and position.graph not in self._warned_of:
            self._warned_of.append(position.graph)
            logger.warning("%s is ready, and left to the worker of another graph.", info.url)
        return ours

    async def _resume(self, function: Callable[..., Any], info: RunInfo, quiet: bool) -> Outcome:
        options = {"durability": "sync", **(self._options(info) if self._options else {})}
        config: RunnableConfig = {**options.pop("config", {})}
        control = options.setdefault("control", RunControl())
        config["configurable"] = {
            **given(customer=info.customer, case=info.case),
            **config.get("configurable", {}),
            "thread_id": info.name,
            USER_ID: info.user_id,
            IF_READY: True,
        }
        try:
            # No resume value: one would be left over for the next `interrupt()` in the node.
            output = await self.connection.runtime.resolve(
                function(None, config, version="v2", **options)
            )
            now = await self.run(info.run_id)
            if output.interrupts:
                outcome = Outcome("waiting", now, "The graph is interrupted.", result=output.value)
                has_news = not all(map(is_waypost_interrupt, output.interrupts))
            else:
                outcome = Outcome("finished", now, result=output.value)
                # A thread with nothing left to run ends on a reply that the app has had already.
                has_news = now.head_id != info.head_id
            await self._reply(outcome, config, has_news=has_news)
        except (errors.Unavailable, *SKIP_RUN_ERRORS):
            raise
        except Exception as error:
            invocation = self._threads.memory.invocations.get(
                (Thread(info.user_id, info.name), control)
            )
            if invocation is None or invocation.lease is None:
                raise
            # Resuming cleared `ready`, so fail the run, or nobody would pick it up again.
            logger.error("The run %s failed.", info.url, exc_info=error)
            reason = describe(error)
            failed = await self.finish(info.run_id, "failed", error=reason, lease=invocation.lease)
            return Outcome("failed", failed, reason, error=error)
        return outcome

    async def _reply(self, outcome: Outcome, config: RunnableConfig, *, has_news: bool) -> None:
        """A reply that could not be passed on is marked, so that a retry of the run offers it."""
        if self._on_reply is None:
            return
        head = await self._threads.read(self._threads.thread_of(config))
        if head is None:
            return
        if has_news or any(channel == _UNDELIVERED for _, channel, _ in head.pending_writes or ()):
            try:
                await self.connection.runtime.resolve(self._on_reply(outcome))
            except Exception:
                await self._threads.write_extra(config, head.checkpoint["id"], (_UNDELIVERED, True))
                raise
