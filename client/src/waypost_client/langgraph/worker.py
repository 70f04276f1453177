"""Resume a graph's threads as they become ready."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.runtime import RunControl

from waypost_client import errors
from waypost_client.connection import given
from waypost_client.driver import NOT_OURS_NOW, StopSignal, Worker
from waypost_client.langgraph.invocations import IF_READY, USER_ID, Thread
from waypost_client.langgraph.saver import threads_behind
from waypost_client.outcomes import Outcome, describe
from waypost_client.results import RunInfo
from waypost_client.runtime import complete

logger = logging.getLogger("waypost_client")

Graph: TypeAlias = Pregel[Any, Any, Any, Any]
Options: TypeAlias = Callable[[RunInfo], Mapping[str, Any]] | None


def work(
    graph: Graph,
    *,
    once: bool = False,
    interval: float = 2.0,
    stop: StopSignal | None = None,
    options: Options = None,
) -> list[Outcome]:
    """Resume the graph's threads as they become ready, one at a time, until `stop` is set.

    With `once`, resume those that are ready now and return their outcomes. `options` gives more
    arguments for a run's `invoke`, such as `config` and `context`.
    """
    worker = _GraphWorker(graph, options, is_async=False)
    user_id = worker.user_id
    return complete(
        worker.work(graph.invoke, once=once, user_id=user_id, interval=interval, stop=stop)
    )


async def awork(
    graph: Graph,
    *,
    once: bool = False,
    interval: float = 2.0,
    stop: StopSignal | None = None,
    options: Options = None,
) -> list[Outcome]:
    """As `work`, with `ainvoke`."""
    worker = _GraphWorker(graph, options, is_async=True)
    user_id = worker.user_id
    return await worker.work(
        graph.ainvoke, once=once, user_id=user_id, interval=interval, stop=stop
    )


class _GraphWorker(Worker[Callable[..., Any]]):
    def __init__(self, graph: Graph, options: Options, *, is_async: bool) -> None:
        self._threads = threads_behind(graph.checkpointer, is_async=is_async)
        self._options = options
        self.user_id = self._threads.memory.user_id
        super().__init__(self._threads.connection)

    async def _is_ours(self, info: RunInfo) -> bool:
        return await self._threads.read(Thread(info.user_id, info.name)) is not None

    async def _carry_on(self, function: Callable[..., Any], info: RunInfo, quiet: bool) -> Outcome:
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
        except (errors.Unavailable, *NOT_OURS_NOW):
            raise
        except Exception as error:
            invocation = self._threads.memory.invocations.get(
                (Thread(info.user_id, info.name), control)
            )
            if invocation is None or invocation.lease is None:
                raise
            # The wake-up is used, so only the queue of failed runs would bring this one back.
            logger.error("The run %s failed.", info.url, exc_info=error)
            reason = describe(error)
            failed = await self.finish(info.run_id, "failed", error=reason, lease=invocation.lease)
            return Outcome("failed", failed, reason, error=error)
        info = await self.run(info.run_id)
        if output.interrupts:
            return Outcome("waiting", info, "The graph is interrupted.", result=output.value)
        return Outcome("finished", info, result=output.value)
