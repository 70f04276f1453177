import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command, interrupt

from tests.frameworks.graphs.building import CASE, DeltaLog, Log, chain, says, side_by_side, start
from waypost_client import LeaseLost, RunStopped


def at(checkpoint_id=None):
    return {"configurable": {"thread_id": "case", "checkpoint_id": checkpoint_id}}


def test_a_thread_is_a_run_with_tags_and_nodes_as_labels(new_saver, desk, user):
    config = {"configurable": {"thread_id": user, "customer": "C-1"}, "metadata": {"case": 7}}
    inner = chain(None, score=says("score"))
    start(chain(new_saver(user_id=None), pull=says("pull"), rules=inner), config)

    [run] = desk.waypost.runs(user)
    checkpoints = list(desk.waypost.checkpoints(run_id=run.run_id))[::-1]
    assert (run.name, run.user_id, run.customer, run.case) == (user, user, "C-1", "7")
    assert [each.label for each in checkpoints] == [
        *("Input received", "Started", "pull"),
        *("rules › Input received", "rules › Started", "rules › score"),
        "rules",
    ]


@pytest.mark.parametrize("unfit", ["x" * 300, "a\0b", " "], ids=["long", "NUL", "blank"])
def test_an_apps_own_config_that_cannot_be_a_tag_is_no_obstacle(saver, desk, unfit):
    settings = {"thread_id": "case", "case": unfit, "customer": "C-1"}
    config = {"configurable": settings, "metadata": {"run_id": unfit}}

    assert start(chain(saver, first=says("first")), config) == {"log": ["first"]}
    assert (desk.run.customer, desk.run.case) == ("C-1", None)


def test_the_head_stays_in_the_root_graph(saver, desk):
    start(chain(saver, pull=says("pull"), inner=chain(None, wait=lambda _: interrupt("Sure?"))))

    assert desk.labels()[-1] == "inner › Started"
    assert desk.run.head_id == desk.checkpoint("pull")["checkpoint_id"]


def test_writes_that_come_before_their_checkpoint_are_kept(saver):
    checkpoint = empty_checkpoint()
    saver.put_writes(at(checkpoint["id"]), [("log", "early")], "task")
    assert saver.get_tuple(at()) is None

    saver.put(at(), checkpoint, {}, {})

    assert saver.get_tuple(at()).pending_writes == [("task", "log", "early")]


def test_writes_are_ordered_and_only_special_ones_overwrite(saver, desk):
    saved = saver.put(at(), empty_checkpoint(), {}, {})
    saver.put_writes(saved, [("log", 3), ("log", 4)], "a", "~2")
    saver.put_writes(saved, [("log", 2), ("__error__", "first")], "c", "~1")
    saver.put_writes(saved, [("log", 1)], "b", "~1")
    saver.put_writes(saved, [("log", "ignored"), ("__error__", "second")], "c", "~1")

    assert [value for *_, value in saver.get_tuple(saved).pending_writes] == [1, "second", 2, 3, 4]
    assert desk.events().count("checkpoint.writes_saved") == 4


def test_a_finished_branch_is_saved_while_another_still_works(new_saver):
    onlooker = new_saver()

    def slow(_):
        while not any(write[1] == "log" for write in onlooker.get_tuple(at()).pending_writes):
            assert not gave_up.wait(0.02)
        return {"log": ["slow"]}

    gave_up = threading.Event()
    timer = threading.Timer(60, gave_up.set)
    timer.start()
    try:
        graph = side_by_side(new_saver(), quick=says("quick"), slow=slow)
        assert start(graph) == {"log": ["quick", "slow"]}
    finally:
        timer.cancel()


def test_a_copy_of_the_saver_uses_its_own_serializer(saver):
    clone = copy.copy(saver)
    clone.serde = JsonPlusSerializer(pickle_fallback=True)
    checkpoint = empty_checkpoint() | {"channel_values": {"odd": complex(1, 2), "raw": b"\0\xff"}}

    saved = clone.put(at(), checkpoint, {}, {})

    assert clone.get_tuple(saved).checkpoint == checkpoint
    with pytest.raises(NotImplementedError, match="pickle"):
        saver.get_tuple(saved)


def test_reading_takes_no_lease(new_saver, desk):
    def look(_):
        for reader in (graph, chain(new_saver(), first=says("first"), look=look)):
            assert reader.get_state(CASE).next == ("look",)
            assert len(list(reader.get_state_history(CASE))) == 3
        return {"log": ["look"]}

    graph = chain(new_saver(), first=says("first"), look=look)

    assert start(graph) == {"log": ["first", "look"]}
    assert desk.events().count("run.resumed") == 1


def test_a_stalled_worker_cannot_overwrite_its_successor(saver):
    stalled, woken = threading.Event(), threading.Event()

    def stall(_):
        stalled.set()
        woken.wait(60)
        return {"log": ["A"]}

    successor = chain(saver, work=says("B"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(start, chain(saver, work=stall))
        stalled.wait(60)
        successor.invoke(None, CASE)
        woken.set()
        assert isinstance(first.exception(), LeaseLost)

    assert successor.get_state(CASE).values == {"log": ["B"]}


def test_a_stopped_thread_can_be_neither_run_nor_read_nor_deleted(saver, desk, officers):
    graph = chain(saver, first=says("first"))
    start(graph)
    officers.stop(desk.run)

    for call in (
        lambda: start(graph),
        lambda: graph.get_state(CASE),
        lambda: saver.get_delta_channel_history(config=CASE, channels=["log"]),
        lambda: saver.put_writes(at("1"), [("log", 1)], "task"),
        lambda: saver.delete_thread("case"),
    ):
        with pytest.raises(RunStopped):
            call()
    assert list(saver.list(None)) == []


def test_another_agent_finds_nothing(saver, new_saver):
    start(chain(saver, first=says("first")), CASE | {"metadata": {"run_id": "call-1"}})
    stranger = new_saver("other")

    stranger.delete_for_runs(["call-1"])
    stranger.delete_thread("case")

    assert (stranger.get_tuple(CASE), list(stranger.list(None))) == (None, [])
    assert len(list(saver.list(None))) == 3


def test_deleting_hides_from_the_agent_and_not_from_people(saver, desk, user):
    start(chain(saver, first=says("first")))

    saver.delete_thread("case")

    assert saver.get_tuple(CASE) is None
    assert list(desk.waypost.checkpoints(user)) == []
    assert desk.waypost.resume(user, "case").checkpoint is None
    assert desk.head() == {"log": ["first"]}
    assert "checkpoint.hidden" in desk.events()


def test_an_id_used_again_after_deleting_has_none_of_the_old_writes(saver):
    checkpoint = empty_checkpoint()
    saver.put_writes(saver.put(at(), checkpoint, {}, {}), [("log", "old")], "task")
    saver.delete_thread("case")

    assert saver.get_tuple(saver.put(at(), checkpoint, {}, {})).pending_writes == []


def test_pruning_keeps_a_delta_channel_whole(saver, desk):
    graph = chain(saver, DeltaLog, **{name: says(name) for name in "abcde"})
    start(graph)

    saver.prune(["case"])

    assert [each.values for each in graph.get_state_history(CASE)] == [{"log": [*"abcde"]}]
    assert desk.head() == {"log": [*"abcde"]}
    with pytest.raises(ValueError, match="delta channels"):
        saver.copy_thread("case", "copy")


@pytest.mark.parametrize("state", [Log, DeltaLog])
def test_an_imported_thread_goes_on_where_it_paused(saver, state):
    ran = []

    def graph(checkpointer):
        inner = chain(None, once=lambda _: ran.append(1), wait=lambda _: {"log": [interrupt("?")]})
        return chain(
            checkpointer, state, a=says("a"), b=lambda _: inner.invoke({"log": []}), c=says("c")
        )

    old = InMemorySaver()
    start(graph(old))

    assert saver.import_threads(old) == len(list(old.list(None)))
    assert saver.import_threads(old, ["case"]) == 0
    assert graph(saver).invoke(Command(resume="b"), CASE) == {"log": ["a", "b", "c"]}
    assert ran == [1]
