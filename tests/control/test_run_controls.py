from tests.pages.runs import CARD, in_order, listed, page, read, words
from tests.pages.saved import link


def follow(person, run, words, **typed):
    address = link(person.client.get(page(run)), words)
    assert f'value="{typed["do"]}"' in person.client.get(address).text
    return person.client.post(address, typed)


def use(person, run, control, **fields):
    return person.client.post(page(run, f"{control}/"), fields)


def test_a_run_is_stopped_and_its_resume_asked_for(run, reviewer):
    assert "ask for a resume only on a stopped run" in read(reviewer, page(run))
    assert use(reviewer, run, "stop", reason="Wrong rules").status_code == 302
    in_order(read(reviewer, page(run)), "reviewer-1 stopped this run", "Wrong rules")
    assert use(reviewer, run, "resume", summary="Mended").status_code == 302
    assert [review.summary for review in reviewer.pending(run)] == ["Mended"]


def test_a_failed_run_is_left_or_retried(agent, run, reviewer):
    agent.finish(run, "failed", error="Ledger down")
    follow(reviewer, run, "Leave failed", do="leave", reason="Known")
    in_order(read(reviewer, page(run)), "Ledger down", "Left failed by", "left failed already")
    follow(reviewer, run, "Retry", do="retry")
    assert reviewer.run(run).ready


def test_a_run_is_marked_ready(run, reviewer):
    assert follow(reviewer, run, "Mark ready", do="wake").url == page(run)
    assert reviewer.run(run).ready


def test_a_refusal_keeps_what_was_typed(agent, run, reviewer):
    agent.finish(run)
    response = use(reviewer, run, "stop", reason="My long reason")
    assert response.status_code == 409
    in_order(words(response), "nothing to stop", "My long reason")


def test_an_auditor_is_told_why_not(run, auditor):
    assert "It takes the reviewer role to stop" in read(auditor, page(run))
    assert use(auditor, run, "note", text="Hello").status_code == 403
    assert auditor.post(f"runs/{run.run_id}/notes", text="Hello").http == 403


def test_notes_are_appended_by_page_and_by_api(agent, run, reviewer):
    use(reviewer, run, "note", text="On the step", step=1)
    reviewer.post(f"runs/{run.run_id}/notes", text="On the run").expect(201)

    in_order(read(reviewer, page(run)), "Note on checkpoint 1 by", "On the step", "On the run")
    notes = reviewer.get(f"runs/{run.run_id}/notes").results
    assert [note.text for note in notes] == ["On the step", "On the run"]
    assert agent.get(f"runs/{run.run_id}/notes").http == 403
    assert use(reviewer, run, "note", text="Lost", step=9).status_code == 400
    elsewhere = agent.start("other").head_id
    assert reviewer.post(f"runs/{run.run_id}/notes", text="x", checkpoint_id=elsewhere).http == 404


def test_an_added_reference_is_found_and_spelled_as_before(agent, run, reviewer):
    agent.start("earlier", tags={"customer": "C-20418"})
    use(reviewer, run, "references", customer=" c-20418 ")
    reviewer.post(f"runs/{run.run_id}/references", case="FR-9").expect(200)

    assert len(reviewer.get("runs", customer="C-20418").results) == 2
    assert listed(reviewer, q="fr-9") == ["alert-1"]
    assert use(reviewer, run, "references", case=CARD).status_code == 400
    assert use(reviewer, run, "references").status_code == 400


def test_two_picked_checkpoints_lead_to_their_comparison(agent, run, reviewer):
    second = agent.save(run, {"step": 2}).checkpoint_id
    response = reviewer.client.get(page(run, "pick/"), {"pick": [1, 2]})
    assert response.url == f"/checkpoints/{second}/compare/?base={run.head_id}"
    assert "From checkpoint" in read(reviewer, page(run, "pick/"), pick=1)
    assert reviewer.client.get(page(run, "pick/"), {"pick": [1, 7]}).status_code == 400


def test_a_restricted_run_and_its_forks_vanish_until_granted(agent, reviewer, colleague, auditor):
    tags = {"case": "SAR-1", "customer": "C-1", "rule": "Structuring"}
    secret = agent.start("secret", tags=tags)
    ordinary = agent.start("ordinary", tags={"customer": "C-1"})
    step = agent.checkpoint(secret, 1)
    fork = agent.fork(step, "secret-before")
    assert use(reviewer, secret, "restrict").status_code == 400
    assert use(reviewer, secret, "restrict", people=["auditor-1"]).status_code == 302
    agent.fork(step, "secret-after")

    assert listed(colleague) == ["ordinary"]
    assert [row.name for row in colleague.get("runs").results] == ["ordinary"]
    assert "Structuring" not in colleague.client.get("/runs/").content.decode()
    for text in ("SAR-1", "secret", secret.run_id, step.checkpoint_id):
        assert listed(colleague, q=text) == []
    assert "1 not found" in words(colleague.client.post("/runs/list/", {"references": "SAR-1"}))
    customer = read(colleague, page(ordinary, "customer/"))
    assert "Runs1 " in customer
    assert "secret-" not in customer
    assert "SAR-1" not in customer
    for hidden in (page(secret), page(fork), page(secret, "case/"), page(secret, "note/")):
        assert colleague.client.get(hidden).status_code == 404
    assert colleague.post(f"runs/{secret.run_id}/grants", people=["auditor-1"]).http == 404
    assert read(auditor, "/runs/").count("Restricted") == 3

    reviewer.post(f"runs/{secret.run_id}/grants", people=["Reviewer-2"]).expect(200)
    assert len(listed(colleague, q="SAR-1")) == 3
