"""What holds alike for the gates of the OpenAI Agents SDK and Pydantic AI."""

import pytest

from tests.client.line import Crash, crash, drop
from tests.client.scripted_agents import OpenAIKit, PydanticKit, call
from tests.event_loops import run_apart
from waypost_client import (
    ActionFailed,
    AsyncWaypost,
    ForeignRun,
    InputDiffers,
    NotFound,
    RunStopped,
    Unreachable,
    model_messages,
)


@pytest.fixture(params=[OpenAIKit, PydanticKit])
def kit(request, bank):
    return request.param(bank)


@pytest.fixture
def gate(gate_for, kit):
    return gate_for(kit, summaries={"refund": "Refund {eur} euros", "free_refund": "{missing}"})


def pending(waypost, outcome):
    reviews = waypost.reviews(outcome.run.run_id, status="pending")
    return sorted(reviews, key=lambda review: review.action.key)


def test_an_approved_call_runs_once_and_the_task_keeps_its_reply(waypost, kit, gate, officers):
    kit.script.moves = [call("refund", eur=240)]
    waiting = gate.run("Refund me")
    assert (waiting.review.summary, kit.bank.paid) == ("Refund 240 euros", [])
    assert gate.run("Refund me").review.review_id == waiting.review.review_id
    officers.decide(waiting.review, "approve")

    [outcome] = gate.work()

    assert (outcome.result, outcome.run.status) == ("Done.", "finished")
    assert (gate.run("Refund me").result, gate.run().result) == ("Done.", "Done.")
    assert kit.bank.paid == [{"eur": 240, "to": "card"}]
    assert kit.bank.keys == [each.idempotency_key for each in waypost.actions(outcome.run.run_id)]
    with pytest.raises(InputDiffers):
        gate.run("Refund me twice")


def test_the_model_is_told_of_an_edit_also_on_a_replay(kit, gate, officers, line):
    kit.script.moves = [call("refund", eur=240)]
    officers.decide(gate.run("Refund me").review, "edit", params={"eur": 125})
    line.before("/checkpoints", drop, times=7)
    with pytest.raises(Unreachable):
        gate.run()

    assert gate.run().status == "finished"

    [told] = kit.script.said_by("tool")
    assert told.endswith('eur was 125 instead of 240. Its result: {"receipt":1}')
    assert kit.bank.paid == [{"eur": 125, "to": "card"}]


@pytest.mark.parametrize(
    ("params", "named"),
    [({"eur": "lots"}, "eur"), ({"eur": -5}, "eur"), ({}, "eur"), ({"eur": 5, "too": "x"}, "too")],
)
def test_an_edit_that_breaks_the_schema_runs_nothing(waypost, kit, gate, officers, params, named):
    kit.script.moves = [call("refund", eur=240)]
    officers.decide(gate.run("Refund me").review, "edit", params=params)

    [outcome] = gate.work()

    [attempt] = waypost.actions(outcome.run.run_id)
    assert (attempt.status, named in attempt.error, kit.bank.keys) == ("failed", True, [])
    assert "did not happen. The parameters do not fit" in kit.script.said_by("tool")[0]


def test_nobody_is_asked_about_arguments_that_could_not_run(waypost, kit, gate):
    kit.script.moves = [call("refund", eur="lots")]

    outcome = gate.run("Refund me")

    assert (outcome.status, list(waypost.actions(outcome.run.run_id))) == ("finished", [])
    assert "eur" in kit.script.said_by("tool")[0]


def test_the_calls_of_one_turn_are_reviewed_side_by_side(waypost, kit, gate, officers):
    turn = [
        call("refund", eur=1),
        call("look_up"),
        call("refund", eur=2),
        call("free_refund", eur=3),
    ]
    kit.script.moves = [turn]
    first, second = pending(waypost, gate.run("Refund me"))
    assert kit.bank.paid == [{"eur": 3}]

    officers.decide(second, "approve")
    assert [each.review.review_id for each in gate.work()] == [first.review_id]
    assert [each["eur"] for each in kit.bank.paid] == [3, 2]
    officers.decide(first, "reject", reason="Paid by phone")

    assert [each.status for each in gate.work()] == ["finished"]
    assert (len(kit.bank.paid), kit.lookups, len(kit.script.said_by("tool"))) == (2, 1, 4)
    assert any(told.endswith("The reason: Paid by phone") for told in kit.script.said_by("tool"))


def test_a_decision_between_two_claims_is_not_slept_through(
    waypost, kit, gate, officers, line, user
):
    def approve_the_first():
        [review] = waypost.reviews(next(waypost.runs(user)).run_id)
        officers.decide(review, "approve")

    kit.script.moves = [[call("refund", eur=1), call("refund", eur=2)]]
    line.after("/actions", approve_the_first)

    assert gate.run("Refund me").review.action.params == {"eur": 2}
    assert [each["eur"] for each in kit.bank.paid] == [1]


def test_after_a_rollback_another_path_to_the_same_action_runs_it_once(kit, gate, officers):
    kit.script.moves = [call("free_refund", eur=240)]
    officers.decide(officers.roll_back(gate.run("Refund me").run, 1), "approve")
    # The call that could not run takes the first key, so the refund comes under another.
    kit.script.moves = [call("look_up"), call("free_refund", eur=-1), call("free_refund", eur=240)]

    assert [each.status for each in gate.work()] == ["finished"]

    assert (kit.bank.paid, "receipt" in kit.script.said_by("tool")[-1]) == ([{"eur": 240}], True)


def test_after_a_rollback_two_actions_in_another_order_run_once(kit, gate, officers):
    kit.script.moves = [call("free_refund", eur=1), call("free_refund", eur=2)]
    officers.decide(officers.roll_back(gate.run("Refund me").run, 1), "approve")
    kit.script.moves = [call("free_refund", eur=eur) for eur in (2, 1, 3)]

    [outcome] = gate.work()

    assert (outcome.review.action.params, kit.bank.paid) == ({"eur": 3}, [{"eur": 1}, {"eur": 2}])


def test_an_error_in_a_tool_goes_to_a_person_and_not_to_the_model(waypost, kit, gate, officers):
    kit.script.moves = [call("free_refund", eur=5)]
    kit.bank.faults = [TimeoutError("No answer in 30 s")]
    waiting = gate.run("Refund me")
    [attempt] = waypost.actions(waiting.run.run_id)
    assert (waiting.status, attempt.status) == ("waiting", "outcome_unknown")
    assert (gate.run().status, kit.script.said_by("tool")) == ("waiting", [])

    officers.record(attempt, ok=True)

    assert [each.status for each in gate.work()] == ["finished"]
    assert (kit.script.said_by("tool"), len(kit.bank.keys)) == ([model_messages.NO_RESULT], 1)


def test_a_certain_failure_is_told_and_recorded(waypost, kit, gate):
    kit.script.moves = [call("free_refund", eur=5)]
    kit.bank.faults = [ActionFailed("Card closed.")]

    [attempt] = waypost.actions(gate.run("Refund me").run.run_id)

    assert (attempt.status, attempt.error) == ("failed", "Card closed.")
    assert kit.script.said_by("tool") == ["The action did not happen. Card closed."]


def test_a_retry_repeats_neither_a_lookup_nor_an_action(waypost, kit, gate):
    outage = OSError("The model is away")
    kit.script.moves = [call("look_up"), outage, call("free_refund", eur=5), outage]
    waypost.retry(gate.run("Refund me").run.run_id)
    [failed] = gate.work()
    assert failed.reason == "OSError: The model is away"
    waypost.retry(failed.run.run_id)

    assert [each.status for each in gate.work()] == ["finished"]
    assert (kit.lookups, len(kit.bank.paid), kit.script.said_by("user")) == (1, 1, ["Refund me"])


def test_a_stop_ends_the_agent_before_its_next_model_call(waypost, kit, gate, officers, user):
    def stop_and_look():
        officers.stop(next(waypost.runs(user)))
        return call("look_up")

    kit.script.moves = [stop_and_look, "Never said."]

    assert (gate.run("Refund me").status, gate.run().status) == ("stopped", "stopped")
    with pytest.raises(RunStopped):
        gate.send("Hello?")
    assert kit.script.moves == ["Never said."]


def test_a_fork_tells_the_model_that_nothing_ran(waypost, kit, gate, user):
    gate.run("Refund me")
    waypost.fork([*waypost.checkpoints(user)][-1].checkpoint_id, "what-if")
    kit.script.moves = [call("free_refund", eur=5)]

    assert [each.status for each in gate.work()] == ["finished"]
    assert ("is a fork" in kit.script.said_by("tool")[0], kit.bank.keys) == (True, [])


def test_a_gate_takes_only_the_runs_of_its_agent(
    waypost, kit, gate, gate_for, officers, work, user
):
    kit.script.moves = [call("refund", eur=5)]
    officers.decide(gate.run("Refund me").review, "approve")
    waypost.save(user, {"mine": 1}, run="by-hand")

    assert gate_for(kit, lambda: kit.agent("Loans")).work() == work(crash) == []
    with pytest.raises(ForeignRun):
        gate.send("Hello", run="by-hand")
    with pytest.raises(NotFound):
        gate.run(run="typo")
    renamed = gate_for(kit, program=["Payouts", "Refunds"])
    assert [each.status for each in renamed.work()] == ["finished"]


def test_a_state_grows_with_its_history_and_not_with_its_pauses(waypost, kit, gate, user):
    kit.script.moves = [call("free_refund", eur=eur) for eur in range(1, 6)]

    gate.run("x" * 100_000)

    sizes = [each.size for each in waypost.checkpoints(user) if "asked" in each.label]
    assert (len(sizes), max(sizes) - min(sizes) < 100_000) == (5, True)


def test_the_async_gate_waits_and_delivers_the_reply(url, key, kit, officers, user):
    replies = []

    async def deliver(outcome):
        replies.append((outcome.run.name, outcome.result))

    async def chat():
        async with AsyncWaypost(url, key) as waypost:
            gate = kit.module.AsyncGate(waypost, kit.agent())
            waiting = await gate.send("Refund me", user_id=user, run="case")
            officers.decide(waiting.review, "approve")
            await gate.work(on_reply=deliver, once=True, user_id=user)

    kit.script.moves = [call("refund", eur=5), "Refunded."]
    run_apart(chat())

    assert (replies, len(kit.bank.paid)) == ([("case", "Refunded.")], 1)


def test_a_crash_after_the_result_repeats_nothing(kit, gate, line):
    kit.script.moves = [call("free_refund", eur=5)]
    line.after("/result", crash)
    with pytest.raises(Crash):
        gate.run("Refund me")

    assert (gate.run().status, len(kit.bank.paid)) == ("finished", 1)
