"""LangGraph chats as they really go: recorded text in message dicts, over many invocations."""

import json
import operator
import os
import random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, milliseconds
from benchmarks.speed.peers import new_database, postgres_saver
from waypost_client.langgraph import WaypostSaver

PEER = "`PostgresSaver`"
# The average of the recorded messages, apart from their system prompts.
_MESSAGE_BYTES = 385

Message: TypeAlias = dict[str, Any]


class Turn(NamedTuple):
    """An invocation's input, and one message for each of its steps."""

    given: list[Message]
    replies: list[Message]


class Chat(TypedDict):
    messages: Annotated[list[Message], operator.add]


def measure(bench: Bench) -> Iterator[Figure]:
    runs = recorded_runs()
    size = {"invocations": bench.sized(20, 2), "steps": bench.sized(50, 3)}
    chat = long_chat(as_recorded(runs) if runs else _made_up(), **size)
    work = f"A LangGraph chat of {'recorded' if runs else 'made-up'} text"
    taken = _race(bench, "chat", [chat], rounds=bench.sized(2, 1))
    yield Figure(f"{work}: 20 invocations of 50 steps", *taken, "ms a step", at_most=0.7)
    messages = in_kilobytes(runs) if runs else prose.messages("chat")
    taken = _race(bench, "long", [long_chat(messages, **size)], rounds=1)
    yield Figure("The same in messages of 1 KB", *taken, "ms a step", at_most=0.7)
    if runs:
        chats = [turns_of(run) for run in runs[: bench.sized(len(runs), 1)]]
        taken = _race(bench, "airline", chats, rounds=1)
        yield Figure("The 50 recorded airline runs, through LangGraph", *taken, "ms a step")


def recorded_runs() -> list[list[Message]]:
    if not (folder := os.environ.get("WAYPOST_TEST_DATA")):
        return []
    return [run["traj"] for run in json.loads(Path(folder, "tau-airline/runs.json").read_bytes())]


def long_chat(messages: Iterator[Message], *, invocations: int, steps: int) -> list[Turn]:
    return [Turn([next(messages)], list(islice(messages, steps))) for _ in range(invocations)]


def as_recorded(runs: list[list[Message]]) -> Iterator[Message]:
    """The recorded runs one after the other, under one system prompt."""
    yield from runs[0]
    yield from (each for run in runs[1:] for each in run if each["role"] != "system")


def in_kilobytes(runs: list[list[Message]]) -> Iterator[Message]:
    """Their text cut anew. There is too little, so it comes round again, cut in other places."""
    characters = cycle("\n".join(each["content"] or "" for each in as_recorded(runs)))
    for role in cycle(("user", "assistant")):
        yield {"role": role, "content": "".join(islice(characters, prose.MESSAGE_BYTES - 35))}


def _made_up() -> Iterator[Message]:
    chance = random.Random("chat")
    while True:
        for role in ("user", "assistant"):
            yield {"role": role, "content": prose.text(chance, _MESSAGE_BYTES - 35)}


def turns_of(run: list[Message]) -> list[Turn]:
    """Each of the user's messages starts an invocation, and the first brings the system prompt."""
    starts = [at for at, each in enumerate(run) if each["role"] == "user"]
    ends = [*starts[1:], len(run)]
    return [
        Turn(run[first : at + 1], run[at + 1 : end])
        for first, at, end in zip([0, *starts[1:]], starts, ends, strict=True)
    ]


def _race(
    bench: Bench, name: str, chats: list[list[Turn]], rounds: int
) -> tuple[list[float], str, list[float]]:
    steps = sum(len(turn.replies) for chat in chats for turn in chat)
    taken: tuple[list[float], list[float]] = [], []
    with (
        WaypostSaver(bench.on_postgres.url, bench.on_postgres.key) as ours,
        postgres_saver(new_database(bench.cluster)) as theirs,
    ):
        for number in range(rounds):
            for saver, times in zip((ours, theirs), taken, strict=True):
                times.append(milliseconds(partial(play, saver, f"{name}-{number}", chats)) / steps)
                if saver is ours:
                    # The indexing of Waypost's chat must not slow the peer's.
                    bench.cluster.inside("benchmarks.cast", "wait_until_indexed()")
    return taken[0], PEER, taken[1]


def play(saver: BaseCheckpointSaver[Any], name: str, chats: list[list[Turn]]) -> None:
    """Each chat is a thread. A script stands in for the model and the tools."""
    script: list[Message] = []

    def reply(state: Chat) -> Chat:
        return {"messages": [script.pop(0)]}

    def route(state: Chat) -> str:
        return "reply" if script else END

    builder = StateGraph(Chat).add_node(reply)
    builder.add_conditional_edges(START, route).add_conditional_edges("reply", route)
    graph = builder.compile(checkpointer=saver)
    for number, chat in enumerate(chats):
        config = RunnableConfig(configurable={"thread_id": f"{name}-{number}"}, recursion_limit=200)
        for turn in chat:
            script[:] = turn.replies
            state = graph.invoke({"messages": turn.given}, config, durability="sync")
        assert state["messages"] == [each for turn in chat for each in turn.given + turn.replies]
