"""Which of a graph's nodes run in a replay, since nothing can intercept a node's own I/O."""

import threading
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel

from waypost_client.langgraph.call_stack import Graph
from waypost_client.langgraph.gate import is_gated_function
from waypost_client.langgraph.replays import tools
from waypost_client.replays.routes import TrialRoutes
from waypost_client.replays.trials import NotRun, Trial
from waypost_client.runtime import complete

# A node's name, after the names of the nodes that it is inside.
Path: TypeAlias = tuple[str, ...]

_CREATE_AGENT = "langchain_create_agent"
# The types of tool that the app runs itself. Any other is run by the model's provider.
_OWN_TOOLS = (None, "function", "custom", "object")


class EndOfTurn(NotRun):
    """The candidate had answered the user when it came to something that it cannot pass."""


def runnables_of(graph: Graph, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """What each node runs, also in subgraphs, including those that a node's function calls."""
    for name, node in graph.nodes.items():
        yield (*path, name), node.bound
        for subgraph in node.subgraphs:
            if isinstance(subgraph, Pregel):
                yield from runnables_of(subgraph, (*path, name))
            else:
                yield (*path, name), subgraph


def async_only_nodes(graph: Graph) -> list[str]:
    return [
        path[-1]
        for path, runnable in runnables_of(graph)
        if getattr(runnable, "afunc", None) and not getattr(runnable, "func", None)
    ]


def ends_with_reply(state: Any) -> bool:
    messages = state.get("messages") if isinstance(state, Mapping) else state
    match getattr(messages, "messages", messages):
        case [*_, AIMessage() as last]:
            return not last.tool_calls
        case [*_, {"role": "assistant"} as message]:
            return not message.get("tool_calls")
    return False


class NodeGuard(BaseCallbackHandler):
    """Ends the trial before a node, a task or a provider's tool that may not run.

    The graph's first step is the decision under test, so its nodes run, also when the graph comes
    back to them. So do agents made by `create_agent`, and nodes with no code but tools and gates.
    """

    raise_error = True
    run_inline = True

    def __init__(self, trial: Trial, routes: TrialRoutes, runnables: Mapping[Path, Any]) -> None:
        self._trial, self._routes, self._runnables = trial, routes, runnables
        self._seen: set[str] = set()
        self._first_step: tuple[str, int] | None = None
        self._under_test: set[Path] = set()
        self._lock = threading.Lock()
        # Middleware may turn a model's failure into a reply, which would read as a dropped action.
        self.model_error: BaseException | None = None

    @property
    def has_begun(self) -> bool:
        return self._first_step is not None

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, metadata: Any = None, **kwargs: Any
    ) -> None:
        # Each task has a namespace of its own, and the first chain to start in it is the node.
        namespace = (metadata or {}).get("langgraph_checkpoint_ns")
        if namespace is None or namespace in self._seen:
            return
        self._seen.add(namespace)
        parts = [part.partition(":")[0] for part in namespace.split("|")]
        path = tuple(part for part in parts if not part.isdecimal())
        name, runnable = metadata["langgraph_node"], self._runnables.get(path)
        if name == START or isinstance(runnable, Pregel):
            return
        self._trial.count_call()
        step = namespace.rpartition("|")[0], metadata["langgraph_step"]
        with self._lock:
            self._first_step = self._first_step or step
            if step == self._first_step:
                self._under_test.add(path)
        in_agent = metadata.get("ls_integration") == _CREATE_AGENT
        if path in self._under_test or in_agent or _has_no_code_of_its_own(runnable):
            return
        why_not = f"The node or task {name!r} comes after the first step"
        if name not in self._trial.allowed and ends_with_reply(inputs):
            self._trial.stop(EndOfTurn(f"{why_not}, and was not allowed by name."))
        complete(self._routes.require_allowed(name, why_not))

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        """Catches a call through a `tool.run` that was bound before the method was wrapped."""
        if tools.admitted.get() != (name := serialized["name"]):
            why_not = f"The tool {name!r} was called in a way that cannot be given a result"
            complete(self._routes.require_allowed(name, why_not))

    def on_chat_model_start(self, serialized: Any, messages: Any, **kwargs: Any) -> None:
        self._trial.count_call()
        sent = kwargs.get("invocation_params") or {}
        kinds = [each.get("type") for each in sent.get("tools") or () if isinstance(each, Mapping)]
        for kind in [*kinds, "mcp" if sent.get("mcp_servers") else None]:
            if kind not in _OWN_TOOLS:
                why_not = f"The tool {kind!r} would be run by the model's provider"
                complete(self._routes.require_allowed(str(kind), why_not))

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        self.model_error = error if isinstance(error, Exception) else None

    def on_llm_end(self, response: Any, **kwargs: Any) -> None:
        self.model_error = None


def _has_no_code_of_its_own(runnable: Any) -> bool:
    if isinstance(runnable, BaseTool):
        return not tools.has_own_entrance(runnable)
    body = getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return type(runnable) is ToolNode or is_gated_function(body)
