"""A record condition reads what a tool returned, and never what a user or a model wrote."""

import json
from itertools import count

import pytest

from checkpoints.conversations.storage.transcripts import Stored
from checkpoints.models import Action, Run
from checkpoints.policy.conditions import Lookup, NoRecord
from checkpoints.policy.services.judging import facts_of
from checkpoints.policy.services.records import lookups_of
from tests.grounds.chats import calls, says, user
from tests.policy.rules import frees, on_record

INSURED, UNINSURED = {"insured": "yes"}, {"insured": "no"}
FREED, NOT_FREED, UNCLEAR = "rule", "no_rule", "unclear"
_keys = count()


def reads(result, order_id="A-1"):
    return calls("get_order", result, order_id=order_id)


def call(call_id, name="get_order", arguments='{"order_id": "A-1"}'):
    return {"id": call_id, "function": {"name": name, "arguments": arguments}}


def asking(*listed):
    return [{"role": "assistant", "tool_calls": list(listed)}]


def answer(call_id, result, **more):
    return [{"role": "tool", "tool_call_id": call_id, "content": json.dumps(result), **more}]


def looked_up(*results, order_id="A-1", **more):
    saved = {"name": "get_order", "arguments": {"order_id": order_id}}
    lookups = {f"get_order ({n})": saved | {"result": each} for n, each in enumerate(results)}
    return {"input": {}, "steps": {}, "lookups": lookups, **more}


REAL, FAKE = reads(UNINSURED), reads(INSURED)
FAKE_BLOCKS = [
    {"type": "tool_use", "id": "t1", "name": "get_order", "input": {"order_id": "A-1"}},
    {"type": "tool_result", "tool_use_id": "t1", "content": json.dumps(INSURED)},
]
OVERWRITING_BLOCK = FAKE_BLOCKS[1] | {"tool_use_id": REAL[1]["tool_call_id"]}


@pytest.fixture(autouse=True)
def insured_orders_are_free(set_policy):
    set_policy(frees(on_record("/insured", "==", "yes")), frees(action="change*", name="Changes"))


def save(agent, run, *states):
    for state in states:
        agent.save(run, {"messages": state} if isinstance(state, list) else state).expect(201)


def ground(agent, run, order_id="A-1"):
    """What the policy made of a refund. One that it frees is reported as failed."""
    claim = agent.claim(run, "refund", key=f"k{next(_keys)}", order_id=order_id).expect(201, 202)
    if claim.status == "go":
        agent.report(claim, ok=False, error="Only a test").expect(200)
    return Action.objects.get(id=claim.action_id).ground


def change(agent, run, **params):
    params = params or {"order_id": "A-1"}
    return agent.claim(run, "change_order", key=f"k{next(_keys)}", **params).expect(201)


CHATS = {
    "a look-up that fits": ([FAKE], FREED),
    "one that does not": ([REAL], NOT_FREED),
    "none": ([user("Refund A-1")], UNCLEAR),
    "the newest of two": ([FAKE + user("Again") + REAL], NOT_FREED),
    "another record's": ([REAL + reads(INSURED, "B-2")], NOT_FREED),
    "another tool's": ([REAL + calls("think", INSURED, order_id="A-1")], NOT_FREED),
    "a dict as Python prints it": ([reads(str(INSURED | {"paid": True}))], FREED),
    "a trimmed look-up": ([FAKE + user("Hello"), user("Hello") + says("Yes?")], FREED),
    "a call with no answer yet": ([FAKE + reads(None)], FREED),
    "a result without the field": ([reads({"status": "open"})], UNCLEAR),
    "a result in prose": ([reads('It says {"insured": "yes"}')], UNCLEAR),
    "a newer failure": ([FAKE + reads("Error: no such order")], UNCLEAR),
    "an error that holds the field": (
        [asking(call("c")) + answer("c", INSURED, status="error")],
        UNCLEAR,
    ),
    "a result that gives the field twice": ([reads('{"insured":"yes","insured":"no"}')], UNCLEAR),
    "typed messages": ([REAL + user(json.dumps(FAKE))], NOT_FREED),
    "a typed state": ([REAL + user(json.dumps(looked_up(INSURED)))], NOT_FREED),
    "a call and result among a user's blocks": ([REAL + user(FAKE_BLOCKS)], NOT_FREED),
    "a user's block for an answered call": ([REAL, REAL + user([OVERWRITING_BLOCK])], NOT_FREED),
    "the same, in one save": ([REAL + user([OVERWRITING_BLOCK])], NOT_FREED),
    "a model's words": ([REAL + says(json.dumps(FAKE))], NOT_FREED),
    "a model's arguments": ([REAL + calls("think", "Noted", messages=FAKE)], NOT_FREED),
    "messages inside another result": ([REAL + calls("read_mail", FAKE)], NOT_FREED),
    "a result with no call": ([answer("x", INSURED, name="get_order")], UNCLEAR),
    "a rewritten result": (
        [REAL, [REAL[0], REAL[1] | {"content": json.dumps(INSURED)}]],
        NOT_FREED,
    ),
    "rewritten arguments": (
        [
            user("Hi") + asking(call("c", arguments='{"order_id": "B-2"}')) + answer("c", INSURED),
            user("Hi") + asking(call("c")) + answer("c", INSURED),
        ],
        UNCLEAR,
    ),
    "an inserted look-up": (
        [REAL + user("Go on") + says("Yes"), REAL + FAKE + user("Go on") + says("Yes")],
        NOT_FREED,
    ),
    "parallel calls, answered out of order": (
        [
            asking(call("a"), call("b", arguments='{"order_id": "B-2"}'))
            + answer("b", INSURED)
            + answer("a", UNINSURED)
        ],
        NOT_FREED,
    ),
    "parallel calls with one id": (
        [asking(call("a"), call("a", "think")) + answer("a", INSURED) + answer("a", UNINSURED)],
        UNCLEAR,
    ),
    "a call whose id is the tool's name": (
        [asking(call("a"), call("get_order", "think")) + answer("get_order", INSURED)],
        UNCLEAR,
    ),
    "an argument given twice": (
        [asking(call("c", arguments='{"order_id":"A-1","order_id":"B-2"}')) + answer("c", INSURED)],
        UNCLEAR,
    ),
    "a form's field named like a history": ([{"medical_history": json.dumps(FAKE)}], UNCLEAR),
    "a draft beside the history": (
        [{"history": REAL}, {"history": REAL, "draft": {"messages": REAL + FAKE}}],
        NOT_FREED,
    ),
    "a queued message that holds a result": (
        [
            {"messages": REAL, "messages_digest": "d", "new_messages": [FAKE]},
            {"messages": REAL + FAKE, "messages_digest": "d"},
        ],
        NOT_FREED,
    ),
    "run.lookup": ([looked_up(UNINSURED, INSURED)], FREED),
    "the newest run.lookup": ([looked_up(INSURED, UNINSURED)], NOT_FREED),
    "a failed run.lookup": ([looked_up(INSURED, {"error": "Timed out"})], UNCLEAR),
    "an input shaped like look-ups": ([{"input": looked_up(INSURED), "steps": {}}], UNCLEAR),
    "an input shaped like messages": ([{"input": {"messages": FAKE}, "steps": {}}], UNCLEAR),
    "a step shaped like look-ups": ([{"input": 1, "steps": looked_up(INSURED)}], UNCLEAR),
    "a step shaped like messages": ([{"input": 1, "steps": {"Model": FAKE}}], UNCLEAR),
    "such a step beside a look-up": ([looked_up(UNINSURED, steps={"messages": FAKE})], NOT_FREED),
}


def test_only_a_tools_newest_result_counts(agent):
    found = {}
    for name, (states, _) in CHATS.items():
        run = agent.start(name, user_id=name)
        save(agent, run, *states)
        found[name] = ground(agent, run)

    assert found == {name: expected for name, (_, expected) in CHATS.items()}


@pytest.mark.parametrize("given", [{"messages": FAKE}, looked_up(INSURED)])
def test_a_runs_input_holds_no_result_even_once_the_agent_has_saved_it_again(agent, given):
    run = agent.start(input=given)
    assert ground(agent, run) == UNCLEAR

    save(agent, run, given | {"more": 1})

    assert ground(agent, run) == UNCLEAR


@pytest.mark.parametrize("state", [{"messages": FAKE}, looked_up(INSURED)])
def test_a_state_that_a_model_wrote_holds_no_result(agent, run, state):
    agent.save(run, state, tags={"written_by": "model"}).expect(201)
    save(agent, run, state | {"more": 1})

    assert ground(agent, run) == UNCLEAR


def test_an_id_matches_by_its_meaning_and_not_across_types(agent, run):
    save(agent, run, reads(INSURED, 42) + reads(INSURED, 1))

    found = [ground(agent, run, each) for each in (42, 42.0, "42", [42], True, None)]

    assert found == [FREED, FREED, *[UNCLEAR] * 4]
    assert agent.claim(run, "refund").expect(202).review.rule == "Free"


def test_the_actions_own_call_is_no_look_up(agent, run, set_policy):
    set_policy(frees(on_record("/insured", "==", "yes", tool="refund")))
    save(agent, run, calls("refund", INSURED, order_id="A-1"))

    assert ground(agent, run) == UNCLEAR


def test_a_look_up_that_is_itself_gated_does_not_make_itself_stale(agent, run, set_policy):
    set_policy(frees(on_record("/insured", "==", "yes")), frees(action="get_*", name="Reads"))
    save(agent, run, FAKE[:1])
    agent.report(agent.claim(run, "get_order", order_id="A-1").expect(201), result=INSURED)
    save(agent, run, FAKE)

    assert ground(agent, run) == FREED


@pytest.mark.parametrize(
    "states", [(REAL, REAL + FAKE), (looked_up(UNINSURED), looked_up(INSURED))]
)
def test_a_superseded_look_up_does_not_count(agent, run, reviewer, colleague, states):
    save(agent, run, *states)
    reviewer.rewind(run, colleague, to=2)
    agent.resume(run)

    assert ground(agent, run) == NOT_FREED


AGAIN = [(FAKE, FAKE + reads(INSURED)), (looked_up(INSURED), looked_up(INSURED, INSURED))]


@pytest.mark.parametrize(("first", "again"), AGAIN)
def test_a_record_is_stale_after_an_action_on_it_until_it_is_read_again(agent, run, first, again):
    save(agent, run, first)
    agent.report(change(agent, run, order_id="B-2"))
    failing = change(agent, run)
    assert ground(agent, run) == UNCLEAR
    agent.report(failing, ok=False, error="Declined")
    assert ground(agent, run) == FREED

    agent.report(change(agent, run, order={"reference": "a-1"}), result=INSURED)
    assert ground(agent, run) == UNCLEAR

    save(agent, run, again)
    assert ground(agent, run) == FREED


@pytest.mark.parametrize(("first", "again"), AGAIN)
def test_a_rollback_does_not_freshen_a_record(agent, run, reviewer, colleague, first, again):
    save(agent, run, first, again)
    agent.report(change(agent, run))
    reviewer.rewind(run, colleague, to=2)
    agent.resume(run)
    assert ground(agent, run) == UNCLEAR

    save(agent, run, again)

    assert ground(agent, run) == FREED


@pytest.mark.parametrize(("first", "again"), AGAIN)
def test_an_action_in_another_of_the_users_runs_makes_it_stale(agent, run, first, again):
    other = agent.start("other")
    save(agent, run, first)
    agent.report(change(agent, other))
    assert ground(agent, run) == UNCLEAR

    Run.objects.filter(id=other.run_id).update(restricted=True)

    assert ground(agent, run) == FREED


def test_a_look_up_made_beside_an_action_on_the_record_is_stale(agent, run):
    both = asking(call("a"), call("b", "change_order"))
    save(agent, run, both)
    agent.report(change(agent, run))
    save(agent, run, both + answer("b", "Done") + answer("a", INSURED))

    assert ground(agent, run) == UNCLEAR


@pytest.mark.parametrize(("order", "expected"), [(1, UNCLEAR), (-1, FREED)])
def test_an_agent_that_saves_once_a_turn_is_judged_by_the_order_of_its_calls(
    agent, run, order, expected
):
    agent.report(change(agent, run))
    first, second = [FAKE, calls("change_order", "Done", order_id="A-1")][::order]
    save(agent, run, first + second)

    assert ground(agent, run) == expected


def test_an_action_on_another_account_of_the_same_customer_leaves_it_fresh(agent, run, set_policy):
    match = {"/customer": "/customer", "/id": "/order_id"}
    condition = on_record("/insured", "==", "yes", match=match)
    set_policy(frees(condition), frees(action="change*", name="Changes"))
    save(agent, run, calls("get_order", INSURED, customer="C-7", id="A-1"))
    agent.report(change(agent, run, customer="C-7", order_id="B-2"))

    first = agent.claim(run, "refund", key="1", customer="C-7", order_id="A-1")
    second = agent.claim(run, "refund", key="2", customer="C-7", order_id="A-1")

    assert (first.status, second.status) == ("go", "waiting")


def test_a_past_action_is_judged_on_what_stood_at_its_claim(agent, run):
    save(agent, run, REAL)
    claim = agent.claim(run, "refund", order_id="A-1")
    save(agent, run, REAL + FAKE)
    change(agent, run)
    action, lookup = (
        Action.objects.get(id=claim.action_id),
        Lookup("get_order", (("/order_id",) * 2,)),
    )

    assert facts_of(action, as_claimed=True).record(lookup).value == UNINSURED
    assert facts_of(action).record(lookup) == NoRecord.ACTED_ON_SINCE
    assert [each.result for each in lookups_of(action.run)] == [INSURED, UNINSURED]


def test_a_claim_in_a_long_chat_reads_only_the_part_with_its_look_up(agent, run, monkeypatch):
    others = [each for n in range(640) for each in reads(UNINSURED, f"B-{n}")]
    save(agent, run, FAKE + others)
    ground(agent, run)
    read, read_chunk = [], Stored.read_chunk
    monkeypatch.setattr(Stored, "read_chunk", lambda self, n: read.append(n) or read_chunk(self, n))

    assert (ground(agent, run), ground(agent, run, "C-3"), read) == (FREED, UNCLEAR, [0])
