"""The routes behind the LangGraph saver, called as another client might."""

import hashlib
import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Entry

THREAD = {"user_id": "u-17", "run": "thread"}


def task(name):
    return {
        "framework_id": "1",
        "task_id": name,
        "task_path": "",
        "values": [[0, "c", ["null", ""]]],
    }


def save(agent, framework_id, state, **more):
    return agent.post(
        "langgraph/steps", **THREAD, framework_id=framework_id, state=state, **more
    ).expect(201)


def test_a_repeated_checkpoint_keeps_the_writes_that_are_new(agent):
    seqs = [save(agent, "1", {}, writes=[task(name)]).seq for name in ("a", "a", "b")]

    [step] = agent.get("langgraph/steps", **THREAD).results
    assert (seqs, [each.task_id for each in step.writes]) == ([1, 1, 1], ["a", "b"])


def test_a_deleted_thread_reaches_the_agent_through_no_diff_or_plan(agent, reviewer):
    def saying(words):
        return {"values": {"said": ["json", f'"{words}"']}}

    first = save(agent, "1", saying("forget this"))
    agent.post("langgraph/deletions", **THREAD).expect(200)
    planned = agent.post(f"runs/{first.run_id}/plan", plan=[]).expect(201)

    for end in ("state", "diff"):
        assert (
            "forget this"
            not in agent.get(f"checkpoints/{planned.checkpoint_id}/{end}").response.text
        )
    assert "forget this" in reviewer.get(f"checkpoints/{planned.checkpoint_id}/diff").response.text


def step(agent, number, source="loop", **more):
    state = {"metadata": ["json", f'{{"source": "{source}"}}']}
    return save(agent, str(number), state, **{"parent_id": str(number - 1), **more})


@pytest.mark.parametrize("approved", [False, True])
@pytest.mark.parametrize(
    ("source", "parent_id", "why"),
    [
        ("input", "2", "a new message reached the agent first"),
        ("loop", "2", "the agent went on without it"),
        ("fork", "1", "the agent went back to an earlier state"),
    ],
)
def test_a_step_voids_what_the_step_before_had_asked_for(
    agent, reviewer, approved, source, parent_id, why
):
    step(agent, 1)
    step(agent, 2)
    run = agent.start("thread")
    review = agent.claim(run, "refund").expect(202).review
    if approved:
        reviewer.approve(review).expect(201)
    step(agent, 7, namespace="inner:1")
    assert agent.review(review).status != "void"

    step(agent, 3, source, parent_id=parent_id, lease=run.lease)

    assert (agent.review(review).status, reviewer.run(run).ready) == ("void", False)
    assert why in reviewer.client.get(f"/reviews/{review.review_id}/").text.lower()


def test_deleting_a_thread_voids_its_review_and_pruning_it_does_not(agent):
    step(agent, 1)
    step(agent, 2)
    review = agent.claim(agent.start("thread"), "refund").expect(202).review

    for keep_latest, status in ((True, "pending"), (False, "void")):
        agent.post("langgraph/deletions", **THREAD, keep_latest=keep_latest).expect(200)
        assert agent.review(review).status == status


def text_of(state):
    return json.dumps(state).encode()


def difference(base, state):
    hashes = [hashlib.sha256(text_of(each)).hexdigest() for each in (base, state)]
    return {"base": hashes[0], "sha256": hashes[1], "parts": [[0, 1], text_of(state)[1:].decode()]}


def test_a_difference_builds_on_its_parent_and_may_be_repeated(agent):
    save(agent, "1", {"n": 1})
    sent = json.loads(agent.get("langgraph/steps", **THREAD).response.content)["results"][0]
    body = {**THREAD, "framework_id": "2", "state_difference": difference(sent["state"], {"n": 2})}

    assert agent.post("langgraph/steps", **body, parent_id="0").expect(409).code == "stale_base"
    seqs = [agent.post("langgraph/steps", **body, parent_id="1").expect(201).seq for _ in "ab"]
    assert (seqs, agent.get("langgraph/steps", **THREAD).results[0].state.n) == ([2, 2], 2)

    agent.post("langgraph/deletions", **THREAD).expect(200)
    assert agent.post("langgraph/steps", **body, parent_id="1").expect(409).code == "stale_base"


def test_an_invocation_gets_the_lease_and_the_newest_step_only_where_that_is_the_head(agent):
    def invoke(**headers):
        return agent.client.post(
            "/api/v1/langgraph/invocations", THREAD, "application/json", headers=headers
        ).json()

    assert invoke()["steps"] == []
    run_id = save(agent, "1", {"n": 1}, writes=[task("a")]).run_id
    first, again = (invoke(**{"Idempotency-Key": "once"}) for _ in "ab")

    listed = json.loads(agent.get("langgraph/steps", **THREAD).response.content)["results"]
    assert (first["steps"], first["checkpoint"]) == (listed, None)
    assert (again["lease"], again["checkpoint"], "steps" in again) == (first["lease"], None, False)
    agent.post(f"runs/{run_id}/plan", plan=[]).expect(201)
    assert "steps" not in invoke()


def test_the_newest_step_is_read_quickly_and_under_the_same_rules(agent, other_agent, reviewer):
    def newest(caller=agent):
        return caller.get("langgraph/steps", **THREAD, root=True, limit=1)

    save(agent, "1", {"n": 1}, writes=[task("a")])
    run_id = save(agent, "2", {"n": 2}).run_id
    save(agent, "3", {"n": 3}, namespace="inner:1")
    with CaptureQueriesContext(connection) as made:
        page = newest().expect(200)

    assert not any("EXISTS" in query["sql"] for query in made)
    assert Entry.objects.latest("id").event == "checkpoint.read"
    [second] = agent.client.get(page.next).json()["results"]
    assert (page.results[0].seq, second["seq"], len(second["writes"])) == (2, 1, 1)
    assert newest(other_agent).results == []
    agent.post(f"runs/{run_id}/plan", plan=[]).expect(201)
    assert newest().results[0].seq == 2
    save(agent, "4", {"n": 4})
    agent.post("langgraph/deletions", **THREAD).expect(200)
    assert newest().results == []
    save(agent, "5", {"n": 5})
    reviewer.post(f"runs/{run_id}/stop", reason="Looks wrong").expect(200)
    assert newest().expect(409).code == "run_stopped"
