"""A new input drops the step that a graph stood in, and the graph starts over."""

from contextlib import suppress

import pytest

from tests.frameworks.graphs.building import chain, start
from waypost_client.langgraph import gated, work


@pytest.fixture
def pay(paid):
    return gated(name="free_pay")(lambda amount: paid.append(amount))


@pytest.mark.parametrize("ending", ["waits", "raises"])
def test_what_the_dropped_step_had_done_is_not_repeated_without_a_person(
    saver, desk, paid, pay, ending
):
    def settle(_):
        pay(5)
        if ending == "raises":
            raise OSError
        gated(name="close")(lambda: None)()

    graph = chain(saver, settle=settle)

    for _ in range(2):
        with suppress(OSError):
            start(graph)

    assert paid == [5]
    [review] = desk.pending()
    assert "This was already done." in desk.person.get(review.url).text


def test_once_a_step_has_ended_with_it_the_same_call_is_new_again(saver, desk, officers, paid, pay):
    faults = [OSError]

    def settle(_):
        pay(5)
        if faults:
            raise faults.pop()

    graph = chain(saver, settle=settle)
    with pytest.raises(OSError):  # noqa: PT011
        start(graph)
    start(graph)
    officers.decide(desk.pending()[0], "approve")
    work(graph, once=True)

    start(graph)

    assert (paid, desk.pending()) == ([5, 5, 5], [])
