import pytest

from tests.cast import do_jobs
from tests.pages.filling import csv_rows, words
from tests.selections.steps import match, outcomes, previewed, send

pytestmark = pytest.mark.usefixtures("refunds")


def chat(agent, name, **tags):
    run = agent.start(name)
    for step in (2, 3, 4):
        agent.save(run, {"step": step}, tags=tags if step == 4 else {}).expect(201)
    return run


def planned(person, address, **query):
    rows = csv_rows(person.client.get(address, {"format": "csv", **query}))
    return {row["Run"]: (row["Asked"], row["Back to checkpoint"], row["Why"]) for row in rows}


def test_the_preview_says_where_each_run_goes_or_why_it_cannot(agent, reviewer, colleague):
    said, first, noted, undone, twice = (chat(agent, name) for name in "abcde")
    for run in (undone, twice):
        reviewer.rewind(run, colleague, to=2)
    agent.resume(twice)
    agent.save(twice, {"step": "again"}).expect(201)
    rows = (match(said, 3), match(first, 1), noted, match(undone, 3), match(twice, 3))
    address = previewed(reviewer, "rollback", *rows, match(twice, 6))

    assert planned(reviewer, address) == {
        "a": ("Roll back", "2", "The match is first in checkpoint 3."),
        "b": ("Stop", "", "The match is first in checkpoint 1, with no step before it."),
        "c": ("Left out", "", "What matched is in none of its checkpoints."),
        "d": ("Left out", "", "It was rolled back past the match already."),
        "e": ("Roll back", "5", "The match is first in checkpoint 6."),
    }
    page = words(reviewer.client.get(address))
    assert all(why in page for _, _, why in planned(reviewer, address).values())

    job = send(reviewer, address)
    assert "each to the step before the match" in words(colleague.client.get(job))
    colleague.client.post(job, {"answer": "approve", "resume": "on"})
    do_jobs()
    done = {said.run_id: "resumed", first.run_id: "stopped", twice.run_id: "resumed"}
    assert outcomes(reviewer, job) == done
    assert agent.resume(said).checkpoint.state == {"step": 2}


def test_an_actions_run_goes_back_to_before_the_claim_and_the_action_stays_done(agent, reviewer):
    run = agent.start()
    agent.claim(run, "refund", key="early", amount=1).expect(201)
    before = agent.save(run, {"step": 2})
    paid = agent.claim(run, "refund", amount=2).expect(201)
    agent.save(run, {"step": 3})

    body = {"operation": "rollback", "before": [paid.action_id]}
    [row] = reviewer.post("tenants/retail/bulk-jobs/previews", **body).expect(200).runs

    assert (row.target_id, row.stay_done) == (before.checkpoint_id, [paid.action_id])
    assert planned(reviewer, previewed(reviewer, "rollback", match(run, action=paid))) == {
        run.name: ("Roll back", "2", "The action was claimed after checkpoint 2.")
    }


def test_a_match_after_a_subgraphs_step_goes_back_to_the_main_graph(agent, reviewer):
    def save(number, **more):
        body = {"user_id": "u-17", "run": "chat", "framework_id": str(number), "state": {}}
        return agent.post("langgraph/steps", **body, **more).expect(201)

    main, _, matching = save(1), save(2, namespace="inner:1"), save(3, namespace="inner:1")

    body = {"operation": "rollback", "before": [matching.checkpoint_id]}
    [row] = reviewer.post("tenants/retail/bulk-jobs/previews", **body).expect(200).runs
    assert row.target_id == main.checkpoint_id


def test_selected_runs_go_back_to_before_a_tag_that_they_carry(agent, reviewer):
    tagged, plain, _ = (
        chat(agent, "a", version="2"),
        chat(agent, "b"),
        chat(agent, "c", version="2"),
    )
    address = previewed(reviewer, "rollback", tagged, plain)

    assert "The version 2" in words(reviewer.client.get(address))
    assert planned(reviewer, address, before="version:2") == {
        "a": ("Roll back", "3", "The tag is first in checkpoint 4."),
        "b": ("Left out", "", "It never carried the tag, or was rolled back past it already."),
    }
    assert reviewer.client.get(address, {"before": "agent:x"}).status_code == 400
    assert list(outcomes(reviewer, send(reviewer, f"{address}?before=version:2"))) == [
        tagged.run_id
    ]
    nothing = words(reviewer.client.get(previewed(reviewer, "rollback", plain)))
    assert "There is nothing to roll back to before" in nothing
