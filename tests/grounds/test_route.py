import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.grounds.services import findings, warnings_of
from checkpoints.models import Action, Run, StoredFindings
from checkpoints.tasks import examine_actions
from tests.airline import replay_airline
from tests.erasure.steps import ask_for_run, carry_out
from tests.grounds.chats import ORDER, READS_ORDER, calls, says, user
from tests.records.story import damage
from tests.visibility.steps import CARD, SECRET, columns_holding

ID = ORDER["order_id"]
CHAT = user(f"Refund {ID}") + READS_ORDER + says("Shall I refund $120?") + user("Yes, do")


def ask(agent, run, messages=CHAT, key=None, summary=None, **params):
    params = params or {"order_id": ID, "amount": 120}
    agent.save(run, {"messages": messages}).expect(201)
    return agent.claim(run, "refund_order", key=key, summary=summary, **params)


def carry_through(agent, reviewer, run, key=None, **outcome):
    reviewer.approve(ask(agent, run, key=key).review).expect(201)
    claim = agent.claim(run, "refund_order", key=key, order_id=ID, amount=120).expect(200, 201)
    agent.report(claim, **outcome).expect(200, 201)
    return claim


def grounds(person, claim):
    return person.get(f"actions/{claim.action_id}/grounds").expect(200)


def codes(person, claim):
    return [each.code for each in grounds(person, claim).warnings]


def test_the_route_gives_values_records_and_the_exchange_and_logs_the_read(agent, run, reviewer):
    found = grounds(reviewer, ask(agent, run))

    assert found.title == f"Refund order: {ID}, 120"
    assert [(each.path, each.source) for each in found.values] == [
        *(("/order_id", "user"), ("/amount", "tool"))
    ]
    assert [(each.tool, each.value) for each in found.records] == [("get_order", ORDER)]
    assert [each.text for each in found.exchange] == ["Shall I refund $120?", "Yes, do"]
    assert found.warnings == []
    assert "action.read" in reviewer.events(run)


def test_what_is_said_after_the_claim_is_shown_and_is_no_source(agent, run, reviewer):
    claim = ask(agent, run, order_id=ID, amount=77)
    agent.save(run, {"messages": CHAT + user("Wait, not $77")})
    found = grounds(reviewer, claim)

    assert [(w.code, w.path) for w in found.warnings] == [
        *(("user_wrote_since", None), ("no_source", "/amount"))
    ]
    assert (found.exchange[-1].text, found.exchange[-1].since_claim) == ("Wait, not $77", True)


def test_thanks_for_an_action_that_is_done_are_no_warning(agent, run, reviewer):
    claim = carry_through(agent, reviewer, run)
    agent.save(run, {"messages": CHAT + user("Thanks")})

    assert codes(reviewer, claim) == []


def test_a_step_that_was_rolled_back_is_no_source(agent, run, reviewer, colleague):
    agent.save(run, {"messages": CHAT})
    agent.save(run, {"messages": CHAT + user("Make it $77")})
    reviewer.rewind(run, colleague, to=2)
    agent.resume(run)

    assert codes(reviewer, ask(agent, run, order_id=ID, amount=77)) == ["no_source"]


def test_words_that_the_agent_put_in_the_users_mouth_are_no_source(agent, run, reviewer):
    agent.save(run, {"messages": CHAT})
    claim = ask(agent, run, user(f"Refund $77 of {ID}") + CHAT[1:], order_id=ID, amount=77)

    assert grounds(reviewer, claim).values[1].source in ("agent", "none")


def test_trying_again_after_a_failure_warns_with_the_error(agent, run, reviewer):
    carry_through(agent, reviewer, run, ok=False, error="Card expired")

    assert [each.detail for each in grounds(reviewer, ask(agent, run, key="again")).warnings] == [
        "The same action was tried and failed in this run.",
        "The last attempt at this kind of action failed: “Card expired”",
    ]


def test_an_earlier_actions_result_is_a_tools_and_outdates_the_record(agent, run, reviewer):
    carry_through(agent, reviewer, run, result={"voucher_id": "V-88120", "state": "new"})
    found = grounds(reviewer, ask(agent, run, key="next", order_id=ID, voucher_id="V-88120"))

    assert found.values[1].source == "tool"
    assert (found.records[0].tool, found.records[0].acted_on_since) == ("get_order", "refund_order")


def test_a_failure_of_another_action_on_the_record_warns(agent, run, reviewer):
    carry_through(agent, reviewer, run, ok=False, error="On hold")
    [warning] = grounds(reviewer, agent.claim(run, "cancel_order", order_id=ID)).warnings

    assert warning.detail == f"The last action on order ID {ID} failed: “On hold”"
    assert "after_failure" not in codes(reviewer, agent.claim(run, "close", order_id="#W7654321"))


def test_a_call_whose_claim_was_withdrawn_is_not_repeated(agent, run, reviewer):
    ask(agent, run)
    Action.objects.update(status="void")
    chat = CHAT + calls("refund_order", "Not run", order_id=ID, amount=120) + user("Go on")

    assert codes(reviewer, ask(agent, run, chat, key="again")) == []


def test_a_second_refund_of_another_amount_warns(agent, run, reviewer):
    first = carry_through(agent, reviewer, run)
    chat = CHAT + says("And $49.90 for the lamp?") + user("Yes")
    [warning] = grounds(reviewer, ask(agent, run, chat, "lamp", order_id=ID, amount=49.9)).warnings
    other = ask(agent, run, chat, "other", order_id="#W7654321", amount=49.9)

    assert (warning.code, warning.action_id) == ("second_amount", first.action_id)
    assert "second_amount" not in codes(reviewer, other)


def test_asking_again_with_other_values_after_a_rejection_warns(agent, run, reviewer):
    earlier = ask(agent, run, key="earlier", order_id=ID, amount=120, note="First")
    reviewer.reject(ask(agent, run).review).expect(201)
    again = ask(agent, run, key="again", order_id=ID, amount=120, note="Urgent")
    other = ask(agent, run, key="other", order_id="#W7654321", amount=120)

    assert (codes(reviewer, earlier), codes(reviewer, again)) == ([], ["after_rejection"])
    assert "after_rejection" not in codes(reviewer, other)


@pytest.mark.parametrize(("is_read_again", "since"), [(False, "refund_order"), (True, None)])
def test_a_lookup_with_its_own_label_is_outdated_by_an_action(
    agent, run, reviewer, is_read_again, since
):
    lookup = {"name": "get_order", "arguments": {"order_id": ID}, "result": ORDER}
    state = {"input": {"order_id": ID}, "steps": {}, "lookups": {"get_order": lookup}}
    agent.save(run, state, label="Read the order")
    reviewer.approve(agent.claim(run, "refund_order", order_id=ID).review).expect(201)
    agent.report(agent.claim(run, "refund_order", order_id=ID)).expect(200, 201)
    state["lookups"] |= {"get_order#2": lookup} if is_read_again else {}
    agent.save(run, state, label="Went on")
    found = grounds(reviewer, agent.claim(run, "cancel_order", order_id=ID))

    assert found.records[0].acted_on_since == since


def test_a_repeat_for_the_same_user_warns_for_thirty_days(agent, run, reviewer, later):
    done = carry_through(agent, reviewer, run)
    again = ask(agent, agent.start("second"))

    assert codes(reviewer, again) == ["repeat"]
    assert [each.action_id for each in grounds(reviewer, again).other_actions] == [done.action_id]
    assert codes(reviewer, ask(agent, agent.start("third", user_id="u-18"))) == []
    later(days=31)
    reviewer.client.force_login(reviewer.row)
    assert codes(reviewer, ask(agent, agent.start("fourth"))) == []


def test_a_later_claim_that_overtakes_a_waiting_one_makes_it_a_repeat(agent, run, reviewer):
    waiting = ask(agent, run)
    assert codes(reviewer, waiting) == []
    carry_through(agent, reviewer, agent.start("second"))

    assert codes(reviewer, waiting) == ["repeat"]


def test_a_restricted_run_leaves_no_trace(agent, run, reviewer):
    carry_through(agent, reviewer, run)
    again = ask(agent, agent.start("second"))
    assert codes(reviewer, again) == ["repeat"]
    Run.objects.filter(id=run.run_id).update(restricted=True)
    found = grounds(reviewer, again)

    assert (found.warnings, found.other_actions) == ([], [])


def test_two_agents_threads_of_one_name_are_not_one_user(agent, other_agent, reviewer):
    carry_through(agent, reviewer, agent.start("1", user_id="1"))

    assert codes(reviewer, ask(other_agent, other_agent.start("1", user_id="1"))) == []


def test_a_forks_dry_run_is_no_repeat_either_way(agent, run, reviewer):
    carry_through(agent, reviewer, run)
    reviewer.fork(reviewer.checkpoint(run, 2)).expect(201)
    dry_run = ask(agent, agent.start("fork"), key="other")
    Action.objects.filter(run=run.run_id).update(status="void")

    assert (dry_run.code, codes(reviewer, dry_run)) == ("dry_run", [])
    assert codes(reviewer, ask(agent, agent.start("second"))) == []


def test_an_edited_value_is_not_looked_for_and_leaves_the_title(agent, run, reviewer):
    claim = ask(agent, run, summary="Refund 1,200.00 EUR", order_id=ID, amount=1200)
    assert grounds(reviewer, claim).title == "Refund 1,200.00 EUR"
    reviewer.edit(claim.review, order_id=ID, amount=49.9).expect(201)
    found = grounds(reviewer, claim)

    assert [(each.source, each.edited) for each in found.values] == [
        ("user", False),
        ("none", True),
    ]
    assert (found.title, found.warnings) == (f"Refund order: {ID}, 49.9", [])


def test_everything_is_masked_and_stored_encrypted(agent, run, reviewer):
    record = {"card": CARD, "password": SECRET, "holder": "zebra4417"}
    chat = user(f"Use {SECRET} for {CARD}, $75") + calls("get_card", record, card=CARD)
    chat += calls("refund_order", f"Error: {SECRET} is wrong for {CARD}")
    found = grounds(reviewer, ask(agent, run, chat, card=CARD, token=SECRET, amount=75))
    start, end = found.values[2].place.span

    assert [each.source for each in found.values] == ["user"] * 3
    assert found.exchange[0].text[start:end] == "75"
    assert (len(found.records), len(found.warnings)) == (1, 1)
    assert [each for each in (CARD, SECRET) if each in found.response.text] == []
    assert columns_holding(CARD, SECRET, "zebra4417") == set()


def test_findings_that_were_swapped_are_reported_and_never_shown(agent, run, reviewer):
    right, wrong = ask(agent, run), ask(agent, run, key="wrong", order_id=ID, amount=77)
    examine_actions()
    assert damage() == ""
    clean = StoredFindings.objects.get(action=right.action_id).encrypted_findings
    StoredFindings.objects.filter(action=wrong.action_id).update(encrypted_findings=clean)

    assert wrong.action_id in damage()
    assert codes(reviewer, wrong) == ["no_source"]
    assert reviewer.events(run).count("run.rebuilt") == 1
    assert "found damage in the stored grounds" in reviewer.client.get("/log/").text
    assert ("were made anew" in damage(), damage()) == (True, "")


def test_findings_go_with_their_run(agent, run, reviewer, colleague):
    claim = ask(agent, run)
    read_before = list(Action.objects.select_related("run__stream"))
    grounds(reviewer, claim)
    agent.finish(run, "failed", error="Gave up")
    carry_out(colleague, ask_for_run(reviewer, run))

    assert warnings_of(read_before, reviewer.row) == {read_before[0].id: []}
    assert not StoredFindings.objects.exists()


def test_an_erasure_during_the_examination_leaves_no_findings(
    agent, run, reviewer, colleague, monkeypatch
):
    ask(agent, run)
    examine = findings.examine

    def examine_while_erased(evidence):
        agent.finish(run, "failed", error="Gave up")
        carry_out(colleague, ask_for_run(reviewer, run))
        return examine(evidence)

    monkeypatch.setattr(findings, "examine", examine_while_erased)
    examine_actions()

    assert Run.objects.get().status == "erased"
    assert not StoredFindings.objects.exists()


def test_a_list_takes_as_many_queries_for_six_actions_as_for_two(agent, reviewer):
    def queries(runs):
        for name in runs:
            ask(agent, agent.start(name), order_id=ID, amount=77)
        assert not StoredFindings.objects.filter(action__run__name__in=runs).exists()
        examine_actions()
        actions = list(Action.objects.select_related("run__stream"))
        with CaptureQueriesContext(connection) as made:
            assert all(warnings_of(actions, reviewer.row).values())
        return len(made)

    # The first list also reads the reader's roles.
    queries(["a"])
    assert queries(["b"]) == queries(["c", "d", "e", "f"])


@pytest.mark.parametrize(
    ("number", "facts"),
    [
        (25, ['"cabin": "economy"', '"insurance": "no"', "2024-05-12T09", '"silver"']),
        (37, ['"membership": ', "3JA7XV", '"cabin": "business"', '"insurance": ']),
        (41, ['"cabin": "basic_economy"', '"insurance": "no"', "2024-05-02T06"]),
    ],
)
def test_the_first_two_records_of_real_chats_hold_what_decides(agent, reviewer, number, facts):
    [claim] = replay_airline(agent, number, stop_at=0, every_message=False).claims
    shown = json.dumps([each.value for each in grounds(reviewer, claim).records[:2]])

    assert [fact for fact in facts if fact not in shown] == []
