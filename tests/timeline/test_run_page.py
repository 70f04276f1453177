import re

from django.core.management import call_command

from audit.seals.sealing import seal_now
from checkpoints.models import Checkpoint
from tests.cast import Person, do_jobs, rule
from tests.pages.counting import queries_for
from tests.pages.runs import CARD, in_order, page, read, sheet, words


def test_a_run_tells_its_story_in_order(agent, run, reviewer, colleague, set_policy):
    set_policy(rule("block_card", 1, name="High spend"), rule("send_sms", 0))
    plan = [{"step": "Decide", "status": "done"}, {"step": "Act", "status": "pending"}]
    agent.save(run, {"step": 2}, label="Signals", tags={"source": "ledger"}, plan=plan)
    agent.save(run, {"step": 3}, label="Draft", tags={"decision": "monitor", "rule": "Old"})
    colleague.roll_back(run, 2, reason="Out of date")
    do_jobs()
    reviewer.approve(reviewer.pending(run)[0])
    agent.resume(run)
    agent.save(run, {"step": 5}, label="Draft", tags={"decision": "block", "rule": "New"})
    reviewer.approve(agent.claim(run, "block_card", summary="Block it").review, reason="Agreed")
    agent.report(agent.claim(run, "block_card"), result="blocked")
    agent.report(agent.claim(run, "send_sms"))
    agent.finish(run)

    in_order(
        read(reviewer, page(run)),
        *("“Block it” was done on", "after reviewer-1 approved it", "with no approval needed"),
        *("ledger.", "New.", "Only in superseded steps: Old.", "“High spend” asked for a person"),
        *("reviewer-1 approved the resume", "monitor became block at checkpoint 5, after a roll"),
        *("Signals", "Step: 1 became 2", "Draft Superseded"),
        *("Rolled back to checkpoint 2 by reviewer-2", "“Out of date”", "State of checkpoint 2"),
        *("Approved the resume by reviewer-1", "Changed course"),
        *("“Agreed”", "Asked", "Approved", "by reviewer-1", "Picked up", "result: blocked"),
        *("No approval needed", "Finished by fraud-triage", "1 of 2 done"),
    )
    assert "Signals" not in read(reviewer, page(run), show="people").partition("Timeline")[2]
    assert "run.read" in reviewer.events(run)
    rows = sheet(reviewer.client.get(page(run), {"format": "csv", "show": "actions"}))
    assert [row["What"] for row in rows] == ["Block it (block_card)", "Send SMS (send_sms)"]


def test_a_counter_gives_way_to_what_else_a_step_changed(agent, run, reviewer):
    for step in (2, 3):
        agent.save(run, {"step": step})
    agent.save(run, {"step": 4, "risk": "high", "hits": [{"id": 1}, {"id": 2}]})

    in_order(read(reviewer, page(run)), "Step: 2 became 3", "set to high · Hits: 2 items · 1 more")
    assert "Step: 3 became 4" in read(reviewer, page(run), whole=1)


def test_the_record_card_says_when_the_log_was_sealed_and_verified(tenant, run, auditor):
    in_order(read(auditor, page(run)), "Not verified yet", "not sealed yet")

    call_command("verify_log")
    seal_now(tenant.log)

    in_order(read(auditor, page(run)), "The record was whole on", "last sealed on")


def test_taking_a_lease_over_is_not_called_a_crash(agent, run, reviewer):
    reviewer.approve(agent.claim(run, "pay").review)
    agent.claim(run, "pay").expect(201)
    agent.resume(run)

    text = read(reviewer, page(run))
    in_order(text, "its outcome is unknown", "Unknown outcome")
    assert "crash" not in text


def test_a_fork_shows_its_branches_and_what_it_would_have_done(agent, run, reviewer):
    agent.fork(agent.checkpoint(run, 1), "what-if").expect(201)
    fork = agent.start("what-if")
    agent.claim(fork, "pay", amount=5)

    in_order(read(reviewer, page(fork)), "Would have done", "amount 5", "The original")
    in_order(
        read(reviewer, page(run)), "as what-if", "From checkpoint 1 of alert-1", "Compare with"
    )


def test_a_run_is_masked_until_it_is_revealed(agent, run, tenant):
    officer = Person(tenant, "officer", "reviewer", "reveal")
    agent.save(run, {"card": CARD}, tags={"source": CARD, "decision": CARD})
    agent.claim(run, "pay", summary=f"Pay {CARD} with hunter22", card=CARD, password="hunter22")
    officer.client.post(page(run, "note/"), {"text": f"See {CARD}"})

    for query in ({}, {"whole": 1}, {"format": "csv"}, {"show": "people"}):
        body = officer.client.get(page(run), query).content.decode()
        assert "1111" in body
        assert not re.search(f"{CARD}|hunter22", body)
    officer.client.post(page(run, "reveal/"), {"reason": "A complaint"})
    assert f"See {CARD}" in read(officer, page(run))


def test_a_damaged_state_does_not_hide_the_timeline(agent, run, reviewer):
    agent.save(run, {"step": 2}, label="Signals")
    Checkpoint.objects.filter(seq=2).update(
        encrypted_state=Checkpoint.objects.get(seq=1).encrypted_state
    )
    in_order(read(reviewer, page(run)), "Signals", "is damaged")


def test_a_long_run_folds_and_takes_no_more_queries(agent, run, reviewer):
    for step in range(2, 151):
        agent.save(run, {"step": step}, label=f"Step {step}.")
        if step == 10:
            reviewer.client.post(page(run, "note/"), {"text": "Early"})
            short = queries_for(reviewer, page(run))
        if step == 60:
            reviewer.client.post(page(run, "note/"), {"text": "Halfway"})

    # The states of the rows that are shown take a few queries, however many are folded.
    assert queries_for(reviewer, page(run)) <= short + 2
    response = reviewer.client.get(page(run))
    in_order(words(response), "Step 10.", "49 checkpoints folded", "Halfway", "folded", "Step 150.")
    fold = re.search(r'hx-get="([^"]*)"', response.content.decode())[1].replace("&amp;", "&")
    unfolded = words(reviewer.client.get(page(run) + fold, headers={"HX-Request": "true"}))
    assert re.findall(r"Step (\d+)\.", unfolded) == [str(step) for step in range(12, 61)]
    assert len(re.findall(r"Step \d+\.", read(reviewer, page(run), whole=1))) == 149


def test_a_case_holds_every_agents_runs(agent, other_agent, reviewer):
    first = agent.start(tags={"case": "FR-1", "customer": "C-1"})
    other_agent.start("dispute", tags={"case": "fr-1", "customer": "C-1"}, label="Dispute opened")
    agent.start("later", tags={"case": "FR-2", "customer": "C-1"}, label="Other matter")
    agent.save(first, {}, label="Closed")

    case = read(reviewer, page(first, "case/"))
    in_order(case, "Timeline", "Input received", "Dispute opened", "dispute-resolver", "Closed")
    assert "Other matter" not in case
    assert "Other matter" in read(reviewer, page(first, "customer/"))
    assert "has no case" in read(reviewer, page(agent.start("bare"), "case/"))
