"""The agent's result arrives after a person has recorded the outcome."""

from datetime import date

import pytest

from tests.frameworks.graphs.building import CASE, chain, start
from waypost_client import LeaseLost
from waypost_client.langgraph import gated


@pytest.mark.parametrize("said_it_happened", [True, False])
def test_a_late_result_that_is_not_json_comes_back(saver, desk, officers, said_it_happened):
    @gated
    def free_pay():
        desk.waypost.resume(desk.user, "case")
        officers.record(desk.actions()[0], ok=said_it_happened)
        return date(2026, 1, 2)

    graph = chain(saver, pay=lambda _: {"log": [free_pay()]})
    with pytest.raises(LeaseLost):
        start(graph)
    if not said_it_happened:
        officers.settle(desk.actions()[0], ok=True)

    assert graph.invoke(None, CASE) == {"log": [date(2026, 1, 2)]}
