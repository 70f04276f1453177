import contextlib

import pytest

from tests.client.line import Crash, crash
from waypost_client import ActionFailed, ActionRejected, DryRun, ParamsDiffer


def paying(bank, name="pay"):
    return lambda run: run.act(name, bank.pay, {"eur": 1000})


def test_an_action_waits_for_approval_even_inside_except_exception(drive, work, officers, bank):
    def agent(run):
        with contextlib.suppress(Exception):
            return run.act("pay", bank.pay, {"eur": 1000}, summary="Pay the refund")
        return crash()

    waiting = drive(agent)
    assert (waiting.status, waiting.review.summary, bank.paid) == ("waiting", "Pay the refund", [])
    assert drive(agent).review.review_id == waiting.review.review_id
    officers.decide(waiting.review, "edit", params={"eur": 900})

    assert [each.result for each in work(agent)] == [{"receipt": 1}]
    assert bank.paid == [{"eur": 900}]


def test_a_rejection_reaches_the_agent_with_its_reason(drive, work, officers, bank):
    officers.decide(drive(paying(bank)).review, "reject", reason="Already refunded")

    [outcome] = work(paying(bank))

    assert (type(outcome.error), outcome.error.reason) == (ActionRejected, "Already refunded")
    assert ("Already refunded" in outcome.run.error, bank.paid) == (True, [])


def test_a_rollback_repeats_no_action(waypost, drive, work, officers, bank):
    def agent(run):
        return [run.act("free", bank.pay, {"eur": 5}, key=key) for key in (None, "own", None)]

    first = drive(agent)
    officers.decide(officers.roll_back(first.run, 1), "approve")

    assert [each.result for each in work(agent)] == [first.result]
    assert len(set(bank.keys)) == len(bank.paid) == 3
    assert {each.key for each in waypost.actions(first.run.run_id)} == {"free:1", "own", "free:2"}


@pytest.mark.parametrize("seq", [1, 2])
def test_a_done_action_is_not_mistaken_for_another(drive, work, officers, bank, seq):
    payees = ["A", "B"]

    def agent(run):
        run.act("free", bank.pay, {"to": payees.pop(0)})

    officers.decide(officers.roll_back(drive(agent).run, seq), "approve")

    [outcome] = work(agent)
    if seq == 1:
        assert outcome.review.action.params == {"to": "B"}
    else:
        assert type(outcome.error) is ParamsDiffer  # the run did not go back past the action
    assert bank.paid == [{"to": "A"}]


def test_a_crash_between_the_result_and_its_checkpoint_repeats_nothing(line, drive, bank):
    line.after("/result", crash)
    with pytest.raises(Crash):
        drive(paying(bank, "free"))

    assert (drive(paying(bank, "free")).result, len(bank.paid)) == ({"receipt": 1}, 1)


def test_a_crash_before_the_result_waits_for_a_person(waypost, line, drive, work, officers, bank):
    line.before("/result", crash)
    with pytest.raises(Crash):
        drive(paying(bank, "free"))

    waiting = drive(paying(bank, "free"))
    assert waiting.status == "waiting"
    officers.record(next(waypost.actions(waiting.run.run_id)), ok=True, result="Seen at the bank")

    assert [each.result for each in work(paying(bank, "free"))] == ["Seen at the bank"]
    assert len(bank.paid) == 1


def test_a_timeout_is_unknown_until_a_person_says_it_did_not_pay(
    waypost, drive, work, officers, bank
):
    def agent(run):
        for _ in range(2):
            with contextlib.suppress(TimeoutError):
                return run.act("free", bank.pay)
        return None

    bank.faults = [TimeoutError("No answer in 30 s")]
    waiting = drive(agent)
    [attempt] = waypost.actions(waiting.run.run_id)
    assert (waiting.status, attempt.status) == ("waiting", "outcome_unknown")
    assert "No answer in 30 s" in str(waypost.checkpoint(waiting.run.head_id).state)
    assert (drive(agent).status, bank.paid) == ("waiting", [])

    officers.record(attempt, ok=False, error="Not at the bank")
    assert [each.result for each in work(agent)] == [{"receipt": 1}]


def test_a_failed_action_is_attempted_again_on_a_retry(drive, work, officers, bank):
    bank.faults = [ActionFailed("Bank closed")]
    failed = drive(paying(bank, "free"))
    assert (failed.status, failed.reason) == ("failed", "ActionFailed: Bank closed")

    officers.retry(failed.run)

    assert [each.status for each in work(paying(bank, "free"))] == ["finished"]
    assert (len(bank.paid), bank.keys[0]) == (1, bank.keys[1])


def test_a_caught_failure_is_replayed_while_its_fallback_waits(drive, work, officers, bank):
    def agent(run):
        try:
            run.act("free", bank.pay, {"by": "wire"})
        except ActionFailed:
            run.act("cheque", bank.pay, {"by": "cheque"})

    bank.faults = [ActionFailed()]
    officers.decide(drive(agent).review, "approve")
    work(agent)

    assert bank.paid == [{"by": "cheque"}]


@pytest.mark.parametrize("action_key", [None, "own"])
@pytest.mark.parametrize("failures", [1, 2])
def test_second_tries_and_fallbacks_pay_once_across_a_rollback(
    drive, work, officers, bank, action_key, failures
):
    def agent(run):
        for _ in range(2):
            with contextlib.suppress(ActionFailed):
                return run.act("free", bank.pay, {"by": "wire"}, key=action_key)
        return run.act("free_cheque", bank.pay, {"by": "cheque"})

    bank.faults = [ActionFailed("Busy")] * failures
    officers.decide(officers.roll_back(drive(agent).run, 1), "approve")

    assert [each.result for each in work(agent)] == [{"receipt": 1}]
    assert len(bank.paid) == 1


def test_a_retry_does_not_attempt_what_a_fallback_has_paid(waypost, drive, work, bank):
    def agent(run):
        try:
            run.act("free", bank.pay, {"by": "wire"})
        except ActionFailed:
            run.act("free_cheque", bank.pay, {"by": "cheque"})
        raise OSError("Disk full")

    bank.faults = [ActionFailed("Busy")]
    waypost.retry(drive(agent).run.run_id)

    assert [each.reason for each in work(agent)] == ["OSError: Disk full"]
    assert bank.paid == [{"by": "cheque"}]


def test_an_old_failure_does_not_override_a_newer_approval(waypost, drive, work, officers, bank):
    def mended(run):
        run.act("free", bank.pay, {"fee": 1})
        return paying(bank)(run)

    bank.faults = [ActionFailed("Fee unpaid")]
    officers.decide(drive(paying(bank), program="mended").review, "approve")
    waypost.retry(work(paying(bank), program="mended")[0].run.run_id)
    officers.decide(work(mended)[0].review, "approve")

    assert [each.result for each in work(mended)] == [{"receipt": 2}]


@pytest.mark.parametrize("result", [object(), "x" * 2**21], ids=["not JSON", "too large"])
def test_an_action_whose_result_cannot_be_kept_is_still_done(waypost, drive, result):
    def agent(run):
        for _ in range(2):
            with contextlib.suppress(Exception):
                run.act("free", lambda params, key: result)

    outcome = drive(agent)

    assert outcome.status == "failed"
    assert [each.status for each in waypost.actions(outcome.run.run_id)] == ["done"]


def test_an_action_under_way_at_a_stop_is_still_recorded(waypost, drive, work, officers, bank):
    def agent(run):
        def pay(params, key):
            officers.stop(run.info)
            return bank.pay(params, key)

        return run.act("free", pay)

    stopped = drive(agent)
    assert stopped.status == "stopped"
    officers.decide(officers.ask_to_resume(stopped.run), "approve")

    assert [each.result for each in work(agent)] == [{"receipt": 1}]


def test_a_fork_replays_results_and_touches_nothing(waypost, drive, work, bank, user):
    drive(paying(bank, "free"), program="bolder")
    *_, start = waypost.checkpoints(user)
    waypost.fork(start.checkpoint_id, "what-if")
    seen = []

    def bolder(run):
        seen.append(paying(bank, "free")(run))
        run.act("free_bonus", bank.pay)

    [outcome] = work(bolder)

    assert (outcome.run.name, outcome.status, type(outcome.error)) == (
        "what-if",
        "finished",
        DryRun,
    )
    assert (seen, len(bank.paid)) == ([{"receipt": 1}], 1)
