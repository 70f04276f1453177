"""Functions that are written for `drive`, with the card fraud example as the main one."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from pydantic_ai import Agent

from examples import card_fraud
from tests.candidates.conftest import actions_of, new_name
from tests.client.line import Line
from tests.event_loops import run_apart
from waypost_client import (
    ActionFailed,
    AsyncWaypost,
    Conflict,
    Forbidden,
    Unavailable,
    Waypost,
)
from waypost_client.replays import trials

DRAFTED = "Recommendation drafted"


def record_alert(production, officers, decision):
    user = new_name()

    def drive():
        return production.drive(card_fraud.triage, user_id=user, run="a", input=card_fraud.ALERT)

    officers.decide(drive().review, decision)
    assert drive().status == "finished"
    return actions_of(production, user)


@pytest.fixture(scope="module")
def approved(production, officers):
    return record_alert(production, officers, "approve")


@pytest.fixture
def closed_bank(approved, monkeypatch):
    reached = []
    for name in ("apply_rules", "block_card", "send_sms"):
        monkeypatch.setattr(card_fraud, name, lambda *given, name=name: reached.append(name))
    monkeypatch.setattr(card_fraud, "pull_signals", lambda card: reached.append(card))
    yield
    assert reached == []


def recommending(monkeypatch, **changes):
    recommend = card_fraud.recommend
    monkeypatch.setattr(card_fraud, "recommend", lambda *given: recommend(*given) | changes)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "same"),
        ({"block": {"card": "ending 4417", "spend_eur": 1190}}, "changed"),
        ({"decision": "monitor"}, "dropped"),
    ],
)
def test_card_fraud(start_replay, approved, closed_bank, monkeypatch, changes, verdict):
    recommending(monkeypatch, **changes)
    case = start_replay(approved, step=DRAFTED).run(card_fraud.triage)

    assert (case["verdict"], case["live_calls"]) == (verdict, [])
    assert ("drops_approved" in case["readings"]) == (verdict != "same")


def test_card_fraud_with_one_more_action(start_replay, approved, closed_bank):
    def triage(run):
        assert run.act("freeze_account", card_fraud.block_card, {"customer": "C-20418"}) is None
        card_fraud.triage(run)

    assert start_replay(approved, step=DRAFTED).run(triage)["verdict"] == "added"


def test_repeating_what_was_rejected(start_replay, production, officers):
    started = start_replay(record_alert(production, officers, "reject"), step=DRAFTED)
    case = started.run(card_fraud.triage)

    assert (case["verdict"], case["readings"]) == ("same", ["repeats_rejected"])


def test_a_look_up_is_recorded_and_a_later_step_needs_allowing(start_replay, approved, monkeypatch):
    monkeypatch.setattr(card_fraud, "pull_signals", lambda card: pytest.fail("It asked the bank."))
    stopped = start_replay(approved, step="Signals pulled").run(card_fraud.triage)
    later = ["Fraud rules applied", DRAFTED]
    allowed = start_replay(approved, step="Signals pulled").run(card_fraud.triage, allow=later)

    assert stopped["verdict"] == "not_run"
    assert "'Fraud rules applied'" in stopped["why_not_run"]
    assert (allowed["verdict"], sorted(allowed["live_calls"])) == ("same", later)


def paying(run):
    run.step("Decided", dict)
    try:
        run.act("free_pay", refuse, {"amount": 5})
    except ActionFailed as failure:
        run.act("free_note", lambda params, key: None, {"why": str(failure)})


def refuse(params, key):
    raise ActionFailed("The account is closed.")


@pytest.fixture(scope="module")
def payments(production):
    """Three runs of two actions each."""
    user = new_name()
    for name in "abc":
        production.drive(paying, user_id=user, run=name)
    return actions_of(production, user)


def test_the_async_client_gets_a_recorded_error_and_reports_progress(start_replay, payments):
    started, progress = start_replay(payments, step="Decided"), []

    async def candidate(run):
        with pytest.raises(ActionFailed) as failure:
            await run.act("free_pay", pytest.fail, {"amount": 5})
        await run.act("free_note", pytest.fail, {"why": str(failure.value)})

    async def replay():
        async with AsyncWaypost(started.url, started.key) as waypost:
            return await waypost.replay(
                candidate,
                version="v2",
                on_case=lambda case, *done: progress.append((case.verdict, *done)),
            )

    assert run_apart(replay()).counts["same"] == 3
    assert progress == [("same", 1, 3), ("same", 2, 3), ("same", 3, 3)]


def swallowing(run):
    try:
        run.lookup("balance", lambda account: pytest.fail("It looked."), account="A-1")
    except BaseException:
        return


def endless(run):
    while True:
        run.step("Decided", dict)


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (swallowing, "'balance' has no recorded result"),
        (lambda run: run.ask("May I?"), "a question"),
        (lambda run: 1 / 0, "ZeroDivisionError"),
        (endless, "had not ended after 5"),
    ],
)
def test_what_had_no_chance_to_run_is_not_dropped(
    start_replay, payments, monkeypatch, candidate, cause
):
    monkeypatch.setattr(trials, "MOST_CALLS", 5)
    case = start_replay(payments[:2], step="Decided").run(candidate)

    assert case["verdict"] == "not_run"
    assert cause in case["why_not_run"]


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_production_key_sends_nothing(
    start_replay, payments, production_key, shared_server, in_a_thread
):
    line = Line()
    with Waypost(shared_server.url, production_key, transport=line) as production:

        def candidate(run):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(production.identity) if in_a_thread else production.identity()

        case = start_replay(payments[:2], step="Decided").run(candidate)

        assert (case["verdict"], line.requests) == ("not_run", [])
        assert production.identity().agent == "agent"


def test_an_outage_gives_no_verdict_and_the_case_is_run_again(start_replay, payments):
    started, line = start_replay(payments[:2], step="Decided"), Line()
    line.before("/actions", lambda: httpx.Response(503))
    with (
        Waypost(started.url, started.key, transport=line, retries=0) as waypost,
        pytest.raises(Unavailable),
    ):
        waypost.replay(paying, version="v2")

    assert started.verdicts() == [None]
    assert started.run(paying)["verdict"] == "same"


def test_a_second_candidate_takes_over_and_the_first_counts_for_nothing(start_replay, payments):
    started, began, may_go_on = start_replay(payments, step="Decided"), Event(), Event()

    def slow(run):
        began.set()
        may_go_on.wait(60)
        run.act("free_other", pytest.fail, {})

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(started.client.replay, slow, version="v2")
        assert began.wait(60)
        second = started.client.replay(paying, version="v2")
        may_go_on.set()

        assert first.result().counts == second.counts
    assert started.verdicts() == ["same"] * 3


def test_refusals_leave_the_cases_alone(start_replay, payments, production):
    started = start_replay(payments[:2], step="Decided")
    with pytest.raises(Forbidden, match="its own key"):
        production.replay(paying, version="v2")
    with pytest.raises(TypeError, match="Pydantic AI cannot be replayed"):
        started.client.replay(Agent("test"), version="v2")
    assert started.verdicts() == [None]

    started.run(paying)
    with pytest.raises(Conflict):
        started.client.replay(paying, version="v3")
