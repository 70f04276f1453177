import hashlib
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.cast import Agent


def save(agent, state=1, user_id="u-17", **more):
    return agent.post("checkpoints", user_id=user_id, state=state, **more)


def test_a_save_needs_only_a_user_and_a_state(agent):
    saved = agent.send("POST", "checkpoints", '{"user_id": "u-17", "state":  {"step": 3} }')

    assert (saved.http, saved.run, saved.seq, saved.size) == (201, "default", 1, 11)
    assert saved.sha256 == hashlib.sha256(b'{"step": 3}').hexdigest()
    assert saved.url.endswith(f"/checkpoints/{saved.checkpoint_id}/")
    assert agent.get(f"checkpoints/{saved.checkpoint_id}").state == {"step": 3}


def test_label_tags_and_plan_come_back(agent):
    tags, plan = {"rule": ["a", "b"], "version": 7}, [{"step": "Look", "status": "active"}]
    saved = save(agent, label="Rules applied", tags=tags, plan=plan).expect(201)

    read = agent.get(f"checkpoints/{saved.checkpoint_id}")

    assert (read.label, read.tags, read.plan) == ("Rules applied", tags, plan)


def test_a_number_and_its_text_are_one_user(agent):
    first, second = save(agent, user_id=17), save(agent, user_id="17")
    assert (second.run_id, second.seq) == (first.run_id, 2)


def test_each_agent_user_and_name_has_its_own_run(agent, other_agent):
    saved = [save(agent), save(agent, user_id="u-18"), save(agent, run="b"), save(other_agent)]
    assert len({each.run_id for each in saved}) == 4
    assert {each.seq for each in saved} == {1}


def test_the_later_save_is_the_head_though_the_clock_went_back(agent):
    save(agent, "first")
    with time_machine.travel(timezone.now() - timedelta(hours=1)):
        save(agent, "second")

    assert agent.post("runs/resume", user_id="u-17").checkpoint.state == "second"
    assert [row.seq for row in agent.get("checkpoints").results] == [2, 1]


def test_a_list_is_paged_newest_first_and_holds_no_states(agent):
    for step in range(5):
        save(agent, step)
    page, seen = agent.get("checkpoints", limit=2), []
    save(agent, "saved while paging")

    while True:
        seen += page.results
        if not page.next:
            break
        page = agent.send("GET", page.next.partition("/api/v1/")[2])

    assert [row.seq for row in seen] == [5, 4, 3, 2, 1]
    assert not any("state" in row for row in seen)


def test_filters_narrow_the_list(agent):
    wanted = save(agent, run="a", label="Here")
    save(agent, run="a", label="There")
    save(agent, run="b", label="Here")
    save(agent, user_id="u-18", run="a", label="Here")

    found = agent.get("checkpoints", user_id="u-17", run="a", label="Here").results

    assert [row.checkpoint_id for row in found] == [wanted.checkpoint_id]
    assert len(agent.get("checkpoints", run_id=wanted.run_id).results) == 2


@pytest.mark.parametrize(
    "query",
    ["user=u-17", "user_id=", "user_id=%20", "user_id=a&user_id=b", "limit=201", "cursor=x"],
)
def test_a_filter_that_cannot_be_followed_never_widens_the_list(agent, query):
    save(agent)
    refused = agent.send("GET", f"checkpoints?{query}")
    assert refused.refusal == (400, "invalid")
    assert list(refused.errors) == [query.partition("=")[0]]


def test_a_pinned_key_reaches_one_user(agent):
    theirs = save(agent, user_id="u-18")
    pinned = Agent(agent.row, user_id="u-17")

    assert save(pinned).http == 201
    assert save(pinned, user_id="u-18").http == 403
    assert pinned.get(f"checkpoints/{theirs.checkpoint_id}").http == 404
    assert len(pinned.get("checkpoints").results) == 1


def test_a_route_takes_its_tool(agent):
    agent.row.role.tools = ["checkpoint_save"]
    agent.row.role.save()

    saved = save(agent).expect(201)

    assert agent.get(f"checkpoints/{saved.checkpoint_id}").refusal == (403, "tool_not_assigned")
    assert agent.post("runs/resume", user_id="u-17").refusal == (403, "tool_not_assigned")


def test_a_person_gets_it_masked_and_without_its_hash(agent, reviewer):
    saved = save(agent, {"card": "4111 1111 1111 1111"})
    path = f"checkpoints/{saved.checkpoint_id}"

    read = reviewer.get(path).expect(200).response.text

    assert "4111 1111" not in read
    assert saved.sha256 not in read
    assert reviewer.get(f"{path}/state").http == 403


def test_the_diff_is_against_the_checkpoint_before_unless_told(agent):
    first = save(agent, {"a": 1})
    save(agent, {"a": 2})
    path = f"checkpoints/{save(agent, {'a': 2, 'b': 3}).checkpoint_id}/diff"

    assert agent.get(path).changes == [{"op": "add", "path": "/b", "before": None, "after": 3}]
    assert agent.get(path, base=first.checkpoint_id).total == 2
