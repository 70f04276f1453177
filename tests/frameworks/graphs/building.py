"""Small graphs, and the one thread that tests run them on."""

import operator
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph

CASE = {"configurable": {"thread_id": "case"}}


class Log(TypedDict):
    log: Annotated[list, operator.add]


def extend(log, updates):
    return [*log, *(item for update in updates for item in update)]


class DeltaLog(TypedDict):
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=4)]


def says(word):
    return lambda state: {"log": [word]}


def chain(saver, state=Log, **nodes):
    graph = StateGraph(state).add_sequence(list(nodes.items()))
    return graph.add_edge(START, next(iter(nodes))).compile(checkpointer=saver)


def side_by_side(saver, **nodes):
    graph = StateGraph(Log)
    for name, node in nodes.items():
        graph.add_node(name, node).add_edge(START, name)
    return graph.compile(checkpointer=saver)


def start(graph, config=CASE, **options):
    return graph.invoke({"log": []}, config, **{"durability": "sync", **options})
