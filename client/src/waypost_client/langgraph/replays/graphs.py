"""Run a copy of the user's graph on a fork, with a checkpointer that has the replay's key."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt import ToolNode
from langgraph.pregel.remote import RemoteGraph
from langgraph.runtime import RunControl
from langgraph.store.base import BaseStore, Op, Result

from waypost_client import errors
from waypost_client.connection import Connection, given
from waypost_client.langgraph.call_stack import Graph
from waypost_client.langgraph.invocations import IF_READY, USER_ID, Thread
from waypost_client.langgraph.replays import nodes, tools
from waypost_client.langgraph.replays.nodes import EndOfTurn, NodeGuard
from waypost_client.langgraph.saver import WaypostSaver
from waypost_client.langgraph.threads import Threads
from waypost_client.replays.candidates import attempt, conclude
from waypost_client.replays.routes import TrialRoutes
from waypost_client.replays.running import Options
from waypost_client.replays.trials import NotRun, Trial
from waypost_client.routes import Routes
from waypost_client.runtime import AsyncRuntime, complete

STORE = "store"

# The hook reaches models and graphs that a node calls with callbacks of its own.
_guard: ContextVar[BaseCallbackHandler | None] = ContextVar("waypost_node_guard", default=None)
register_configure_hook(_guard, inheritable=True)


class GraphCandidate:
    def __init__(self, connection: Connection, graph: Graph, options: Options) -> None:
        self._routes, self._options = Routes(connection), options
        self._is_async = isinstance(connection.runtime, AsyncRuntime)
        _refuse_unless_contained(graph)
        if not self._is_async and (names := nodes.async_only_nodes(graph)):
            raise TypeError(f"The node {names[0]!r} is async, so it needs AsyncWaypost.")
        tools.wrap_tools()
        serde = getattr(graph.checkpointer, "serde", None)
        self._saver = _ReplaySaver(connection.url, connection.authorization, serde=serde)
        store = _GuardedStore(graph.store, self._saver) if graph.store is not None else None
        # With the cache, a node would give what the old version gave.
        self._graph = graph.copy({"checkpointer": self._saver, "store": store, "cache": None})
        self._runnables = dict(nodes.runnables_of(graph))

    async def run_case(self, trial: Trial) -> None:
        case, saver = trial.case, self._saver
        if case.framework != "langgraph":
            raise errors.ForeignRun("It was not saved by LangGraph.")
        saver.trial = trial
        guard = NodeGuard(trial, saver.routes(is_async=False), self._runnables)
        config, options = await self._arguments(trial, guard)
        routes_token = tools.trial_routes.set(saver.routes)
        guard_token = _guard.set(guard)
        try:
            raised = await attempt(trial, lambda: self._invoke(config, options, guard))
        finally:
            _guard.reset(guard_token)
            tools.trial_routes.reset(routes_token)

        thread = Thread(case.user_id, case.run)
        invocation = saver._memory.invocations.get((thread, options["control"]))
        if invocation is None or invocation.lease is None:
            raise raised if isinstance(raised, Exception) else errors.RunStopped("It must wait.")
        # With fewer claims than the original, the rest may have been about to come.
        if isinstance(raised, EndOfTurn) and trial.claims >= len(case.action_ids):
            raised = None
        await conclude(self._routes, trial, invocation.lease, raised)

    async def close(self) -> None:
        if self._is_async:
            await self._saver.aclose()
        else:
            self._saver.close()

    async def _invoke(
        self, config: RunnableConfig, options: dict[str, Any], guard: NodeGuard
    ) -> None:
        invoke: Any = self._graph.ainvoke if self._is_async else self._graph.invoke
        await self._routes.connection.runtime.resolve(invoke(None, config, **options))
        if guard.model_error:
            raise guard.model_error
        # The output shows no interrupt that was compiled into the graph, and may lack the messages.
        thread: RunnableConfig = {"configurable": config["configurable"]}
        graph = self._graph
        state = await graph.aget_state(thread) if self._is_async else graph.get_state(thread)
        if state.tasks:
            stop = EndOfTurn if nodes.ends_with_reply(state.values) else NotRun
            raise stop(f"It stopped to wait for the app's input, at {state.tasks[0].name!r}.")
        if not guard.has_begun:
            raise NotRun("No node ran. The graph may lack the node that was due.")

    async def _arguments(
        self, trial: Trial, guard: NodeGuard
    ) -> tuple[RunnableConfig, dict[str, Any]]:
        """The config and the other arguments of `invoke`, as a worker gives them."""
        info = await self._routes.run(str(trial.case.fork_run_id))
        own = self._options(info) if self._options else {}
        options = {**await self._routes.connection.runtime.resolve(own), "durability": "sync"}
        options.setdefault("control", RunControl())
        fork = {"thread_id": trial.case.run, USER_ID: trial.case.user_id}
        config = merge_configs(
            {"configurable": given(customer=info.customer, case=info.case)},
            options.pop("config", None),
            {"configurable": fork | {IF_READY: not trial.case.tries or None}, "callbacks": [guard]},
        )
        return config, options


def _refuse_unless_contained(graph: Graph) -> None:
    for path, runnable in nodes.runnables_of(graph):
        if isinstance(runnable, RemoteGraph):
            raise TypeError(
                f"The node {path[-1]!r} runs a graph on another server, where a replay cannot "
                "keep its tools from running."
            )
        held = runnable.tools_by_name.values() if isinstance(runnable, ToolNode) else [runnable]
        for tool in held:
            if isinstance(tool, BaseTool) and tools.has_own_entrance(tool):
                raise TypeError(
                    f"The class of the tool {tool.name!r} overrides `invoke` or `run`, so a replay "
                    "cannot keep it from running. Put its work in `_run`."
                )


class _ReplaySaver(WaypostSaver):
    """Gates and questions take their routes from the graph's checkpointer."""

    # An attribute, since LangGraph saves a task's result from a thread without the context.
    trial: Trial

    def routes(self, is_async: bool) -> TrialRoutes:
        threads = super()._async_core if is_async else super()._core
        return TrialRoutes(threads.connection, self.trial)

    @property
    def _core(self) -> Threads:
        return Threads(self.routes(is_async=False), self.serde, self._memory)

    @property
    def _async_core(self) -> Threads:
        return Threads(self.routes(is_async=True), self.serde, self._memory)


class _GuardedStore(BaseStore):
    """The graph's long-term memory is part of the world, and holds today's facts."""

    _WHY_NOT = f"The graph's {STORE!r} is live"

    def __init__(self, store: BaseStore, saver: _ReplaySaver) -> None:
        self._store, self._saver = store, saver
        self.supports_ttl, self.ttl_config = store.supports_ttl, store.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        complete(self._saver.routes(is_async=False).require_allowed(STORE, self._WHY_NOT))
        return self._store.batch(ops)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        await self._saver.routes(is_async=True).require_allowed(STORE, self._WHY_NOT)
        return await self._store.abatch(ops)
