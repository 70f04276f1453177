from functools import partial

import pytest

from tests.client.line import Crash, crash


def get_card(card, detail="short", **more):
    return {"status": "active"}


def state_of(waypost, outcome):
    return waypost.checkpoint(outcome.run.head_id).state


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "saved"),
    [
        (get_card, ["4417"], {}, {"card": "4417"}),
        (get_card, ["4417", "long"], {"name": 1}, {"card": "4417", "detail": "long", "name": 1}),
        (get_card, [], {"card": {"id": 7}}, {"card": {"id": 7}}),
        (get_card, [{"card": "4417"}], {}, {"card": "4417"}),
        (partial(get_card, object()), ["long"], {}, {"detail": "long"}),
        (dict, [], {"status": "active"}, {"status": "active"}),
    ],
)
def test_arguments_are_saved_by_name(waypost, drive, function, args, kwargs, saved):
    outcome = drive(lambda run: run.lookup("get_card", function, *args, **kwargs))

    assert outcome.result == {"status": "active"}
    assert state_of(waypost, outcome)["lookups"] == {
        "get_card": {"name": "get_card", "arguments": saved, "result": {"status": "active"}}
    }


def test_a_replay_looks_up_again_only_what_has_other_arguments(waypost, drive):
    cards, calls = ["a", "b"], []

    def look(params):
        calls.append(params.pop("card"))
        return calls[-1].upper()

    def agent(run):
        found = [run.lookup("get_card", look, {"card": card}) for card in cards]
        return crash() if "a" in cards else found

    with pytest.raises(Crash):
        drive(agent)
    cards[0] = "c"
    outcome = drive(agent)

    assert (calls, outcome.result) == (["a", "b", "c"], ["C", "B"])
    newest_last = state_of(waypost, outcome)["lookups"].values()
    assert [each["arguments"] for each in newest_last] == [{"card": "b"}, {"card": "c"}]


def test_a_run_that_saved_it_as_a_step_keeps_that_result_as_a_step(waypost, drive):
    def before(run):
        run.step("Card read", str, "as it was")
        crash()

    def after(run):
        return [run.lookup("get_card", get_card, "4417", label="Card read") for _ in range(2)]

    with pytest.raises(Crash):
        drive(before, program="triage")
    outcome = drive(after, program="triage")

    assert outcome.result == ["as it was", {"status": "active"}]
    state = state_of(waypost, outcome)
    assert (list(state["steps"]), list(state["lookups"])) == (["Card read"], ["get_card (2)"])


def test_an_argument_that_cannot_be_saved_is_named_and_nothing_is_called(drive):
    calls = []

    outcome = drive(lambda run: run.lookup("get_card", lambda db: calls.append(db), object()))

    assert (outcome.status, calls) == ("failed", [])
    assert "In look-up 'get_card', arguments['db'] is of type object" in outcome.reason
