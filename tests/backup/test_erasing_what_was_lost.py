"""Erasure also reaches the holds and runs of which a recovery kept only a keyed hash."""

from tests.erasure.steps import (
    MARKER,
    answers,
    ask_for,
    ask_for_run,
    carry_out,
    hold_all,
    places_of,
    release,
)
from tests.records.story import damage


def test_a_released_hold_whose_reference_is_lost_goes_with_its_customer(
    backup, agent, reviewer, colleague
):
    backup.take()
    held = hold_all(reviewer, "customer", "C-1")
    backup.recover(reviewer, colleague)
    agent.start(tags={"customer": "C-1"})
    release(reviewer, held, reason=f"Settled with {MARKER}").expect(200)

    carry_out(colleague, ask_for(reviewer, "customer", "C-1"))

    assert places_of(MARKER) == set()
    assert not damage()


def test_no_new_run_gets_the_id_of_a_lost_one_that_was_erased_in_a_later_gap(
    backup, agent, reviewer, colleague
):
    backup.take()
    run = agent.start()
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    backup.recover(reviewer, colleague)
    backup.take()
    assert agent.start().run_id == run.run_id
    carry_out(colleague, ask_for_run(reviewer, run))
    backup.recover(reviewer, colleague)

    new = agent.start()
    backup.take()
    backup.recover(reviewer)

    assert answers(reviewer, new) == [200]
    assert not damage()
    for address in ("/log/", "/erasures/"):
        assert reviewer.client.get(address).status_code == 200
