"""Which actions make a case, what state it starts from, and which look-ups it is given."""

from types import SimpleNamespace

import pytest

from checkpoints.models import ReplayCase
from checkpoints.replays.queries.cases import candidate_turns, original_turns
from checkpoints.replays.services import starting
from tests.replays.steps import calls, refunded, says, start_replay, user

pytestmark = pytest.mark.usefixtures("refunds")


def chat(agent, *messages, name="chat"):
    """Save after each message, and claim each refund. The run has its `claims`."""
    run = agent.start(name, input={"messages": messages[:1]})
    run.claims = []
    for place, message in enumerate(messages[1:], 2):
        agent.save(run, {"messages": messages[:place]}).expect(201)
        part = message["content"][0]
        if isinstance(part, dict) and part.get("name") == "refund":
            run.claims.append(agent.claim(run, "refund", key=f"call-{place}", **part["input"]))
            agent.report(run.claims[-1], result="paid").expect(200)
    return run


def refund(amount):
    return calls("refund", f"paid {amount}", amount=amount)


THREE_TURNS = (
    *(user("Hello"), says("How can I help?")),
    *(user("Refund both"), *refund(1), *refund(2), says("Done")),
    *(user("And the third"), *refund(3), says("Done too")),
)


def test_a_case_is_the_whole_turn_of_a_selected_action(agent, revealer):
    first, second, _ = chat(agent, *THREE_TURNS).claims
    candidate = start_replay(revealer, second)
    fork = candidate.take()

    assert [case.action_ids for case in candidate.cases()] == [[first.action_id, second.action_id]]
    assert fork.state == {"messages": [*THREE_TURNS[:3]]}
    candidate.save(fork, {"messages": [*THREE_TURNS[:3], says("No")]}).expect(201)
    case = ReplayCase.objects.get()
    assert [turn.text for turn in original_turns(case)] == ["Refund both", "", "", "Done"]
    assert [turn.text for turn in candidate_turns(case)] == ["Refund both", "No"]


@pytest.mark.parametrize(("every_turn", "sizes"), [(False, [2, 1]), (True, [0, 2, 1])])
def test_a_whole_run_gives_its_turns_with_actions_or_all(agent, revealer, every_turn, sizes):
    run = chat(agent, *THREE_TURNS)

    candidate = start_replay(revealer, run_ids=[run.run_id], every_turn=every_turn)

    assert [len(case.action_ids) for case in candidate.cases()] == sizes
    assert candidate.decide(1).verdict == ("added" if every_turn else "dropped")


def test_a_decision_that_was_rolled_back_is_a_case_of_its_own(agent, reviewer, colleague, revealer):
    undone = refunded(agent)
    run = undone.run
    reviewer.rewind(run, colleague, to=1)
    asked = agent.resume(run).expect(200).checkpoint.state["messages"]
    agent.save(run, {"messages": asked + calls("refund", amount=50)}).expect(201)
    again = agent.claim(run, "refund", key="second", amount=50).expect(202)

    candidate = start_replay(revealer, run_ids=[run.run_id])

    cases = [case.action_ids for case in candidate.cases()]
    assert cases == [[undone.action_id], [again.action_id]]


def once_a_turn(agent, **later_fields):
    """It claims in the second turn, and saves that turn only afterwards."""
    run = agent.start(input={"messages": [*THREE_TURNS[:2]], "mood": "calm"})
    agent.resume(run).expect(200)
    claim = agent.claim(run, "refund", amount=1).expect(201)
    messages = [*THREE_TURNS[:3], *refund(1), says("Paid out")]
    if later_fields:
        agent.save(run, {"messages": messages, **later_fields}).expect(201)
    return claim


def test_a_turn_that_was_saved_whole_is_cut_and_tells_nothing_of_its_end(agent, revealer):
    candidate = start_replay(revealer, once_a_turn(agent, mood="relieved", refunded=True))

    fork = candidate.take()

    assert fork.case.cut
    assert fork.state == {"messages": [*THREE_TURNS[:3]], "mood": "calm"}
    shown = revealer.get(f"runs/{fork.run_id}/conversation").expect(200).results
    assert [turn.text for turn in shown] == ["Hello", "How can I help?", "Refund both"]


def test_a_turn_that_was_never_saved_is_not_taken_for_the_one_before(agent, revealer):
    candidate = start_replay(revealer, once_a_turn(agent))

    [case] = revealer.get(f"{candidate.path}/cases").results

    assert (case.verdict, case.fork_run_id) == ("not_run", None)
    assert "has not saved the turn" in case.why_not_run
    assert candidate.status().status == "done"


def test_a_first_state_with_more_than_messages_is_not_cut(agent, revealer):
    run = agent.start(input={"messages": [user("Pay"), *calls("refund", amount=1)], "to": "pay"})

    candidate = start_replay(revealer, agent.claim(run, "refund", amount=1))

    assert candidate.counts() == {"not_run": 1}


def driven(agent):
    state = {"input": {"alert": 7}, "steps": {}, "program": "triage", "format": 1}
    run = agent.start(input=state)
    card = {"name": "card", "arguments": {"id": 7}, "result": {"open": True}}
    state["steps"]["Signals"] = [user("A prompt"), says("An answer")]
    agent.save(run, state, label="Signals").expect(201)
    agent.save(run, state := state | {"lookups": {"card": card}}, label="card").expect(201)
    agent.save(run, state | {"steps": {"Decide": 5}}, label="Decide").expect(201)
    claim = agent.claim(run, "refund", amount=5).expect(201)
    agent.save(run, state | {"actions": {}}, label="Pay it").expect(201)
    return claim


@pytest.mark.parametrize(
    ("step", "kind", "seq"), [("", "run", 1), (" decide ", "step", 3), ("Pay it", "step", 4)]
)
def test_a_driven_run_starts_before_the_named_step(agent, revealer, step, kind, seq):
    candidate = start_replay(revealer, driven(agent), step=step)
    fork = candidate.take()

    assert (fork.case.kind, ReplayCase.objects.get().start.seq) == (kind, seq)
    assert candidate.look_up(fork, "card", id=7.0).result == {"open": True}
    assert not candidate.look_up(fork, "card", id=8).recorded


def test_a_run_without_an_input_starts_at_its_first_checkpoint(agent, revealer):
    started = agent.post("runs/resume", user_id="u-17", run="plain").expect(200)
    run = SimpleNamespace(**started.run, lease=started.lease)
    for stage in ("opened", "decided"):
        agent.save(run, {"stage": stage}).expect(201)
    candidate = start_replay(revealer, agent.claim(run, "refund", amount=5))

    assert candidate.take().state == {"stage": "opened"}


def test_a_step_that_the_run_lacks_is_not_run(agent, revealer):
    candidate = start_replay(revealer, driven(agent), step="Decode")

    [case] = revealer.get(f"{candidate.path}/cases", verdict="not_run").results

    assert "no step of that name" in case.why_not_run


def test_a_look_up_gets_the_facts_of_its_moment(agent, revealer):
    run = chat(
        agent,
        *(user("Hello"), *calls("profile", "gold"), says("Hello")),
        user("Refund me"),
        *(*calls("order", "open", id=1), *refund(1), *calls("order", "refunded", id=1)),
        *(says("Done"), user("Thanks"), *calls("balance", "higher"), says("Bye")),
    )
    candidate = start_replay(revealer, *run.claims)
    fork = candidate.take()

    def order(occurrence):
        return candidate.look_up(fork, "order", occurrence, id=1).result

    assert [order(1), order(2)] == ["open", "open"]
    candidate.claim(fork, "refund", amount=1).expect(200)
    assert [order(1), order(2), order(3)] == 3 * ["refunded"]
    assert candidate.look_up(fork, "profile").result == "gold"
    assert not candidate.look_up(fork, "balance").recorded
    assert not candidate.look_up(fork, "refund", amount=1).recorded
    assert "lookup.read" in revealer.events(run)


def test_a_tool_that_claimed_an_action_is_no_look_up(agent, revealer):
    asked, (call, result) = user("Refund me"), calls("helper", "refunded")
    run = agent.start(input={"messages": [asked]})
    agent.save(run, {"messages": [asked, call]}).expect(201)
    claim = agent.claim(run, "refund", amount=1).expect(201)
    agent.save(run, {"messages": [asked, call, result]}).expect(201)
    candidate = start_replay(revealer, claim)

    assert not candidate.look_up(candidate.take(), "helper").recorded


def test_a_selection_that_cannot_be_replayed_is_refused_with_the_cause(
    agent, other_agent, revealer, monkeypatch
):
    own, other = refunded(agent), refunded(other_agent)
    ids = [own.action_id, other.action_id]

    def answer(**body):
        return revealer.post("tenants/retail/replays", **{"reason": "Why", **body})

    assert "dispute-resolver, fraud-triage" in answer(action_ids=ids).expect(400).response.text
    assert own.run.run_id in answer(action_ids=[own.run.run_id]).expect(400).errors.action_ids[0]
    assert "reason" in answer(action_ids=ids[:1], reason=" ").expect(400).errors
    assert "action_ids" in answer(action_ids=[]).expect(400).errors
    assert answer(run_ids=[agent.start("idle").run_id]).refusal == (409, "nothing_selected")
    monkeypatch.setattr(starting, "MOST_ACTIONS", 1)
    assert "up to 1 actions" in answer(action_ids=ids).expect(400).response.text
    assert revealer.get("jobs", kind="replay").expect(200).results == []


def test_a_graphs_second_try_finds_the_start_without_the_first_trys_work(agent, revealer):
    def save(caller, run, framework_id, parent_id, label, **more):
        step = {"framework_id": framework_id, "parent_id": parent_id, "label": label, **more}
        state = {"values": {"at": ["json", f'"{label}"']}}
        names = {"user_id": run.user_id, "run": run.name}
        caller.post("langgraph/steps", **names, state=state, **step).expect(201)

    def newest(fork):
        names = {"user_id": fork.user_id, "run": fork.name}
        return candidate.get("langgraph/steps", **names, limit=1).expect(200).results[0]

    run = agent.start(input=None)
    for number, label in enumerate(("Input", "load", "score, decide"), 1):
        save(agent, run, str(number), str(number - 1), label)
    candidate = start_replay(revealer, agent.claim(run, "refund", amount=1), step="decide")
    fork = candidate.take()
    start = newest(fork)
    task = {"framework_id": start.framework_id, "task_id": "t", "task_path": ""}
    task["values"] = [[0, "at", ["null", ""]]]
    save(candidate, fork, "f", start.framework_id, "killed", writes=[task])

    again = newest(candidate.take(fork.case))

    assert fork.case.framework == "langgraph"
    assert again.state == start.state == {"values": {"at": ["json", '"load"']}}
    assert (again.writes, again.parent_id) == ([], "1")
    assert again.framework_id != start.framework_id
