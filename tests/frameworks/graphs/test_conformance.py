from langgraph.checkpoint.conformance import checkpointer_test, validate

from tests.event_loops import run_apart


def test_the_saver_passes_all_of_langgraphs_conformance_suite(new_saver):
    @checkpointer_test(name="WaypostSaver")
    async def saver():
        async with new_saver(user_id=None) as made:
            yield made

    results = run_apart(validate(saver)).results.values()

    assert [failure for result in results for failure in result.failures] == []
    assert [result.detected for result in results] == [True] * 8
    assert sum(result.tests_passed for result in results) == 81
