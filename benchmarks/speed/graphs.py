"""A LangGraph agent whose conversation grows by a message at each step."""

import operator
import random
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypedDict

import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.nodes import wait_until
from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, interleaved
from benchmarks.speed.peers import new_database, postgres_saver
from waypost_client.langgraph import WaypostSaver

PLAIN, DELTA = "`PostgresSaver`", "with `DeltaChannel`"


def _extend(messages: list[Any], updates: Sequence[list[Any]]) -> list[Any]:
    return messages + [message for update in updates for message in update]


class Whole(TypedDict):
    messages: Annotated[list[Any], operator.add]


class InDeltas(TypedDict):
    messages: Annotated[list[Any], DeltaChannel(_extend)]


def measure(bench: Bench) -> Iterator[Figure]:
    rounds, steps = bench.sized(3, 1), bench.sized(1000, 5)
    # Bare texts, since a `DeltaChannel` turns what looks like a message into something larger.
    chance = random.Random("graph")
    messages = [prose.text(chance, prose.MESSAGE_BYTES) for _ in range(steps)]
    urls = {name: new_database(bench.cluster) for name in (PLAIN, DELTA)}
    urls["PostgreSQL"] = bench.cluster.environment["DATABASE_URL"]
    sizes: dict[str, list[float]] = {name: [] for name in urls}
    with (
        postgres_saver(urls[PLAIN]) as plain,
        postgres_saver(urls[DELTA]) as delta,
        WaypostSaver(bench.on_postgres.url, bench.on_postgres.key) as ours,
        WaypostSaver(bench.on_sqlite.url, bench.on_sqlite.key) as embedded,
    ):

        def weigh() -> None:
            if not bench.quick:
                _wait_for_the_seal(urls["PostgreSQL"])
            for name, url in urls.items():
                sizes[name].append(_megabytes(url))

        savers = {"PostgreSQL": ours, "SQLite": embedded, PLAIN: plain, DELTA: delta}
        contenders = {
            name: _agent(saver, InDeltas if name == DELTA else Whole, messages)
            for name, saver in savers.items()
        }
        weigh()
        taken = interleaved(contenders, rounds)
        weigh()

    each = {name: [whole / steps for whole in runs] for name, runs in taken.items()}
    work, unit = "A LangGraph run of 1,000 steps", "ms a step"
    yield Figure(work, each["PostgreSQL"], PLAIN, each[PLAIN], unit, at_most=1.0)
    yield Figure("The same", each["PostgreSQL"], DELTA, each[DELTA], unit)
    yield Figure("The same on SQLite", each["SQLite"], PLAIN, each[PLAIN], unit)
    grown = {name: [(after - before) / rounds or 0.001] for name, (before, after) in sizes.items()}
    work = "Its size, with the log and seals"
    yield Figure(work, grown["PostgreSQL"], PLAIN, grown[PLAIN], "MB", at_most=1 / 40)
    yield Figure("The same", grown["PostgreSQL"], DELTA, grown[DELTA], "MB", at_most=1.0)


def _agent(saver: BaseCheckpointSaver[Any], schema: Any, messages: list[Any]) -> Any:
    def reply(state: Any) -> dict[str, list[Any]]:
        return {"messages": [messages[len(state["messages"])]]}

    builder = StateGraph(schema).add_node(reply).add_edge(START, "reply")
    builder.add_conditional_edges(
        "reply", lambda state: END if len(state["messages"]) == len(messages) else "reply"
    )
    graph = builder.compile(checkpointer=saver)

    def run(round_number: int) -> None:
        config = RunnableConfig(
            configurable={"thread_id": f"chat-{round_number}"}, recursion_limit=len(messages) + 5
        )
        assert graph.invoke({"messages": []}, config, durability="sync")["messages"] == messages

    return run


def _wait_for_the_seal(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        unsealed = "SELECT 1 FROM audit_stream WHERE unsealed_from IS NOT NULL"
        wait_until(lambda: not connection.execute(unsealed).fetchall(), "the log to be sealed")


def _megabytes(url: str) -> float:
    """Every table of the database, with its indexes and its dead rows."""
    with psycopg.connect(url) as connection:
        total = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return float(connection.execute(total).fetchall()[0][0]) / 10**6
