"""A driven function goes by the ledger: what really ran, and what people found out later."""

import pytest

from waypost_client import ActionFailed, ResultDiffers


@pytest.fixture
def last_attempt(waypost):
    return lambda outcome: [*waypost.actions(outcome.run.run_id)][-1]


@pytest.mark.parametrize("goes_back_to", [None, 1])
def test_a_function_learns_of_an_edit_on_every_replay(drive, work, officers, bank, goes_back_to):
    seen = []

    def agent(run):
        run.act("pay", bank.pay, {"eur": 240})
        seen.append((run.last_action.params, run.last_action.edit))
        run.act("free", bank.pay, {"fee": 1})
        assert run.last_action.edit is None
        run.ask("Anything else?")

    officers.decide(drive(agent).review, "edit", params={"eur": 125})
    [waiting] = work(agent)
    review = officers.roll_back(waiting.run, goes_back_to) if goes_back_to else waiting.review
    officers.decide(review, "approve")
    [outcome] = work(agent)

    edit = "A reviewer changed this call before it ran: eur was 125 instead of 240."
    assert (seen, outcome.error, len(bank.paid)) == ([({"eur": 125}, edit)] * 2, None, 2)


@pytest.mark.parametrize("first", [{}, {"result": {"refund": "typo"}}], ids=["none", "mistyped"])
def test_a_retry_gets_the_result_that_a_reviewer_gave_later(
    drive, work, officers, bank, last_attempt, first
):
    def agent(run):
        return run.act("free", bank.pay)["refund_id"]

    bank.faults = [TimeoutError()]
    attempt = last_attempt(drive(agent))
    officers.record(attempt, ok=True, **first)
    [failed] = work(agent)
    assert failed.status == "failed"

    officers.record(attempt, ok=True, result={"refund_id": "R-7"})
    officers.retry(failed.run)

    assert ([each.result for each in work(agent)], len(bank.keys)) == (["R-7"], 1)
    assert last_attempt(failed).reported_by == "reviewer-1"


def test_a_result_given_later_reaches_a_record_that_names_no_attempt(waypost, work, officers, user):
    remembered = {"free:1": {"name": "free", "requested": {}, "result": None}}
    state = {"input": None, "steps": {}, "actions": remembered, "format": 1}
    resumed = waypost.resume(user, "case", input=state)
    claim = waypost.claim(resumed.run.run_id, "free", key="free:1", lease=resumed.lease)
    waypost.finish(resumed.run.run_id, "failed")
    officers.record(claim, ok=True, result="R-7")
    officers.retry(resumed.run)

    assert [each.result for each in work(lambda run: run.act("free", print))] == ["R-7"]


def test_a_failure_that_is_settled_as_done_is_replayed_as_done(
    waypost, drive, work, officers, bank, last_attempt
):
    def agent(run):
        try:
            result = run.act("free", bank.pay)
        except ActionFailed:
            result = None
        run.ask("Close the case?")
        return result

    bank.faults = [ActionFailed("Busy")]
    waiting = drive(agent)
    attempt = last_attempt(waiting)
    with pytest.raises(ResultDiffers):
        waypost.report(attempt.action_id, "R-7")
    officers.settle(attempt, ok=True, result="R-7")
    officers.decide(waiting.review, "approve")

    assert ([each.result for each in work(agent)], len(bank.keys)) == (["R-7"], 1)


def test_after_a_rollback_another_path_to_the_same_action_runs_it_once(drive, work, officers, bank):
    keys = ["by-invoice", "by-charge"]

    def agent(run):
        key = run.step("Model asked", keys.pop, 0)
        return run.act("free", bank.pay, {"eur": 240}, key=key)

    officers.decide(officers.roll_back(drive(agent).run, 1), "approve")

    assert ([each.result for each in work(agent)], len(bank.keys)) == ([{"receipt": 1}], 1)


def test_a_plain_claim_under_a_new_key_after_a_rollback_is_done(waypost, officers, user):
    first = waypost.resume(user, "case", input=1)
    claim = waypost.claim(first.run.run_id, "free", {"eur": 240}, key="a", lease=first.lease)
    waypost.report(claim.action_id, "R-7")
    officers.decide(officers.roll_back(first.run, 1), "approve")

    lease = waypost.resume(user, "case").lease
    again = waypost.claim(first.run.run_id, "free", {"eur": 240}, key="b", lease=lease)

    assert (again.status, again.result, again.params) == ("done", "R-7", {"eur": 240})


def test_a_failure_that_succeeded_under_another_key_does_not_lead_to_its_fallback(
    drive, work, officers, bank
):
    keys = ["a", "b", "a"]

    def agent(run):
        key = keys.pop(0)
        try:
            return run.act("free", bank.pay, {"by": "wire"}, key=key)
        except ActionFailed:
            return None if keys else run.act("free_cheque", bank.pay, {"by": "cheque"})

    bank.faults = [ActionFailed("Busy")]
    run = drive(agent).run
    for _ in range(2):
        officers.decide(officers.roll_back(run, 1), "approve")
        assert [each.result for each in work(agent)] == [{"receipt": 1}]

    assert (bank.paid, len(set(bank.keys))) == ([{"by": "wire"}], 1)


def test_an_old_failure_is_not_replayed_for_another_action_under_its_key(
    drive, work, officers, bank
):
    payees = ["closed", "open"]

    def agent(run):
        while True:
            try:
                return run.act("free", bank.pay, {"to": payees.pop(0)})
            except ActionFailed:
                continue

    bank.faults = [ActionFailed("Account closed")]
    officers.decide(officers.roll_back(drive(agent).run, 1), "approve")
    payees[:] = ["open"]

    assert ([each.result for each in work(agent)], len(bank.paid)) == ([{"receipt": 1}], 1)


def test_a_replay_fetches_what_the_brief_ledger_left_out(drive, work, officers, bank, waypost):
    letter, seen = "Nothing of note on this page. " * 1000, []

    def agent(run):
        result = run.act("free", lambda params, key: seen.append(key) or params, {"text": letter})
        assert run.last_action.params == result
        run.ask("Anything else?")
        return len(result["text"])

    waiting = drive(agent)
    officers.decide(waiting.review, "approve")
    [outcome] = work(agent)

    assert (outcome.result, len(seen)) == (len(letter), 1)
    names = waiting.run.user_id, waiting.run.name
    assert waypost.resume(*names).actions[0].result == {"text": letter}
    assert set(waypost.resume(*names, brief_ledger=True).actions[0].left_out) == {
        "params",
        "result",
    }
