"""Further messages to an agent of the OpenAI Agents SDK or Pydantic AI."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.scripted_agents import OpenAIKit, PydanticKit, call
from waypost_client import RunFinished, RunStopped, Waypost, model_messages


@pytest.fixture(params=[OpenAIKit, PydanticKit])
def kit(request, bank):
    return request.param(bank)


@pytest.fixture
def gate(gate_for, kit):
    return gate_for(kit)


@pytest.fixture
def waiting(kit, gate):
    kit.script.moves = ["Hello.", [call("look_up"), call("refund", eur=240)]]
    assert gate.send("Hi").result == "Hello."
    return gate.send("Refund me")


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_message_calls_off_what_has_not_gone_out(
    waypost, kit, gate, officers, waiting, is_approved
):
    if is_approved:
        officers.decide(waiting.review, "approve")

    outcome = gate.send("Stop, I want to keep it")

    assert (outcome.status, outcome.run.status, outcome.run.ready) == ("finished", "running", False)
    assert (waypost.review(waiting.review.review_id).status, kit.bank.keys) == ("void", [])
    assert kit.script.heard[-2:] == [
        ("tool", model_messages.CANCELLED),
        ("user", "Stop, I want to keep it"),
    ]
    assert kit.script.said_by("user")[:2] == ["Hi", "Refund me"]


def test_a_call_that_is_still_wanted_is_reviewed_with_the_message(
    waypost, kit, gate, officers, waiting
):
    kit.script.moves = [call("refund", eur=240), "Refunded."]
    replies = []

    review = gate.send("Any\nnews?\0\x1b").review

    assert review.summary.startswith("refund. The user has since written: “Any news?")
    assert "news?" in str(waypost.checkpoint(review.checkpoint_id).state["messages"])
    officers.decide(review, "approve")
    gate.work(on_reply=lambda outcome: replies.append(outcome.result))
    assert (replies, len(kit.bank.paid)) == (["Refunded."], 1)
    kit.script.moves = [call("refund", eur=5)]
    assert "has since written" not in gate.send("And the fee?").review.summary


def test_a_rejection_is_still_told_when_a_message_comes_first(kit, gate, officers, waiting):
    officers.decide(waiting.review, "reject", reason="Paid by phone")

    gate.send("Any news?")

    assert kit.script.said_by("tool")[-1].endswith("Paid by phone")
    assert kit.script.heard[-1] == ("user", "Any news?")


def test_messages_are_kept_while_an_outcome_is_unknown(waypost, kit, gate, officers):
    kit.script.moves = [[call("refund", eur=1), call("free_refund", eur=5)]]
    kit.bank.faults = [TimeoutError()]
    run = gate.send("Refund me").run

    assert [gate.send(each).status for each in ("Hello?", "Anyone?")] == ["waiting"] * 2
    officers.record([*waypost.actions(run.run_id)][-1], ok=True, result="R-7")

    assert [each.result for each in gate.work()] == ["Done."]
    assert sorted(kit.script.said_by("tool")) == ["R-7", model_messages.CANCELLED]
    assert all(each in str(kit.script.said_by("user")[1:]) for each in ("Hello?", "Anyone?"))


def test_a_message_that_comes_while_the_model_thinks_answers_for_both(url, key, kit, gate, user):
    outcomes = []

    def write_meanwhile():
        with Waypost(url, key) as other, ThreadPoolExecutor(1) as pool:
            send = kit.module.Gate(other, kit.agent()).send
            outcomes.append(pool.submit(send, "No, wait", user_id=user, run="case").result())
        return call("free_refund", eur=5)

    kit.script.moves = [write_meanwhile, "I will wait."]

    assert gate.send("Refund me").status == "waiting"

    assert ([each.result for each in outcomes], kit.bank.keys) == (["I will wait."], [])
    assert all(each in str(kit.script.heard) for each in ("Refund me", "No, wait"))


def test_a_message_is_saved_though_another_takes_the_lease_first(waypost, kit, gate, line, user):
    line.before("/checkpoints", lambda: waypost.resume(user, "case"))

    assert (gate.send("Hi").result, kit.script.heard) == ("Done.", [("user", "Hi")])


def test_a_chat_outlasts_an_outage_of_the_model(kit, gate, officers, waiting):
    kit.script.moves = [OSError("Away"), OSError("Still away")]
    officers.decide(waiting.review, "approve")
    assert [each.status for each in gate.work()] == ["failed"]
    with pytest.raises(OSError, match="Still away"):
        gate.send("Any news?")

    assert gate.send("Hello?").result == "Done."

    assert all(each in str(kit.script.heard) for each in ("receipt", "Any news?", "Hello?"))
    assert len(kit.bank.paid) == 1


def test_a_reply_that_could_not_be_delivered_comes_again_and_only_then(
    waypost, kit, gate, officers, waiting, user
):
    kit.script.moves, replies = ["Refunded."], []
    officers.decide(waiting.review, "approve")
    [failed] = gate.work(on_reply=lambda outcome: 1 / 0)
    waypost.retry(failed.run.run_id)

    gate.work(on_reply=replies.append)
    officers.decide(officers.roll_back(failed.run, next(waypost.checkpoints(user)).seq), "approve")
    gate.work(on_reply=replies.append)

    assert [each.result for each in replies] == ["Refunded."]


def test_a_message_that_cannot_be_kept_is_refused(gate, officers, waiting):
    officers.roll_back(waiting.run, 1)
    gate.run("One task", run="task")

    with pytest.raises(RunStopped, match="not taken"):
        gate.send("Hello?")
    with pytest.raises(RunFinished, match="not taken"):
        gate.send("Hello?", run="task")
    with pytest.raises(ValueError, match="empty"):
        gate.send(" \n")
    with pytest.raises(TypeError, match="A message is text"):
        gate.send([5], run="other")


def test_no_message_or_result_spoils_the_rest_of_a_chat(kit, gate):
    kit.bank.pay = lambda params, key: "cut \ud83d"
    kit.script.moves = [call("free_refund", eur=5), "Done.", kit.bad_request()]
    gate.send("cut \ud83d \0")
    with pytest.raises(type(kit.bad_request())):
        gate.send("Too long for the model")

    assert gate.send("Shorter").result == "Done."
    assert kit.script.said_by("user") == ["cut \ufffd \0", "Shorter"]


@pytest.mark.parametrize("other_went_out", [False, True])
def test_a_later_request_after_a_rollback_is_not_taken_for_the_old_call(
    kit, gate, officers, other_went_out
):
    kit.script.moves = ["Hello.", call("free_refund", eur=5)]
    gate.send("Hi")
    officers.decide(officers.roll_back(gate.send("Refund the fee").run, 2), "approve")
    if other_went_out:
        kit.script.moves = [call("refund", eur=9)]
        officers.decide(gate.send("Refund the charge").review, "approve")
        gate.work()
    kit.script.moves = [call("free_refund", eur=5)]

    outcome = gate.send("There is a fee again")

    assert outcome.status == ("waiting" if other_went_out else "finished")
    assert len(kit.bank.paid) == 1 + other_went_out
