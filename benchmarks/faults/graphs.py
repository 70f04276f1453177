"""A LangGraph agent, on a saver that notes each step that Waypost acknowledged."""

import operator
import random
from contextlib import suppress
from queue import SimpleQueue
from typing import Annotated, Any, TypedDict
from unittest import mock

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph

from benchmarks.faults.agents import CASES_AT_ONCE, INSTRUCTIONS
from benchmarks.faults.history import Told, notes_digest
from waypost_client import Action, ActionFailed, ActionRejected, Unavailable, Waypost
from waypost_client.driver import SKIP_RUN_ERRORS
from waypost_client.langgraph import WaypostSaver, gated, idempotency_key

NODES = ("read", "look_up", "draft", "pay", "reply", "file")


class State(TypedDict):
    instructions: str
    amount: int
    notes: Annotated[list[str], operator.add]


class NotingSaver(WaypostSaver):
    def __init__(self, waypost: Waypost, user_id: str, told: Told) -> None:
        # The saver takes no transport, and its calls must pass the witness like all others.
        with mock.patch("waypost_client.langgraph.saver.Waypost", return_value=waypost):
            super().__init__(waypost.connection.url, "unused", user_id=user_id)
        self._told = told

    def put(self, config: RunnableConfig, checkpoint: Any, *rest: Any) -> RunnableConfig:
        step = {
            "run": config["configurable"]["thread_id"],
            "framework_id": checkpoint["id"],
            "notes": notes_digest(repr(checkpoint["channel_values"]).encode()),
        }
        saved: RunnableConfig = super().put(config, checkpoint, *rest)
        self._told.steps.append(step)
        return saved


class GraphWorker:
    """Drives threads that each make one gated refund, between steps that add a note."""

    def __init__(
        self, name: str, waypost: Waypost, seed: int, told: Told, unknown: SimpleQueue[Action]
    ) -> None:
        self._name, self._waypost, self._told, self._unknown = name, waypost, told, unknown
        self._chance = random.Random(f"{seed} {name}")
        self._begun = 0
        self._open: list[str] = []
        builder = StateGraph(State)
        builder.add_sequence([(node, self._pay if node == "pay" else self._note) for node in NODES])
        builder.add_edge(START, NODES[0])
        self._graph = builder.compile(checkpointer=NotingSaver(waypost, name, told))

    def turn(self) -> None:
        if len(self._open) < CASES_AT_ONCE:
            self._open.append(f"{self._name}-{self._begun}")
            self._begun += 1
        thread = self._open.pop(0)
        if not self._drive(thread):
            self._open.append(thread)

    def clear_up(self) -> bool:
        """True once all its runs have finished. A rollback may have reopened any of them."""
        left = [run.name for run in self._waypost.runs(self._name) if run.status != "finished"]
        for thread in left:
            self._drive(thread)
        return not left

    def _drive(self, thread: str) -> bool:
        config: RunnableConfig = {"configurable": {"thread_id": thread}}
        with suppress(Unavailable, *SKIP_RUN_ERRORS):
            amount = self._chance.choice([40, 900, 7000])
            start = State(instructions=INSTRUCTIONS, amount=amount, notes=[])
            is_new = self._graph.get_state(config).created_at is None
            output = self._graph.invoke(start if is_new else None, config, durability="sync")
            [run] = self._waypost.runs(self._name, run=thread)
            if "__interrupt__" not in output:
                self._waypost.finish(run.run_id)
                return True
            for action in self._waypost.actions(run.run_id):
                if action.status == "outcome_unknown":
                    self._unknown.put(action)
        return False

    def _note(self, state: State) -> dict[str, Any]:
        return {"notes": [f"note-{self._chance.randbytes(16).hex()}"]}

    def _pay(self, state: State, config: RunnableConfig) -> dict[str, Any]:
        @gated
        def refund(amount: int) -> str:
            self._told.deeds.append(idempotency_key())
            self._told.tool_runs.append(config["configurable"]["thread_id"])
            return "done"

        with suppress(ActionRejected, ActionFailed):
            refund(state["amount"])
        return self._note(state)
