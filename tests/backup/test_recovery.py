"""What was done after the backup is lost, and nothing that it used up can be used again."""

import shutil

from audit.dumps import dumper
from audit.models import Entry
from audit.seals.sealing import ORIGIN_STARTED
from audit.seals.trees import current_origin, last_seal
from tests.cast import do_jobs, rule
from tests.records.story import command, damage, seal, tell_story
from tests.search.indexing import chat, found, index_runs


def test_an_approval_used_after_the_backup_goes_back_before_a_person(backup, agent, reviewer, run):
    once = {"Idempotency-Key": "pay-1"}
    waiting = agent.claim(run, "refund", amount=900).expect(202)
    reviewer.edit(waiting.review, amount=90).expect(201)
    seen_before = reviewer.review(waiting.review)
    backup.take()
    go = agent.claim(run, "refund", amount=900, headers=once).expect(201)

    said = backup.recover(reviewer)

    assert "Unused approvals put back before a person: 1" in said
    assert agent.claim(run, "refund", amount=900, headers=once).refusal == (409, "lease_lost")
    agent.resume(run).expect(200)
    agent.claim(run, "refund", amount=900).expect(202)
    [review] = reviewer.pending(run)
    page = reviewer.client.get(review.url).text
    assert "This may have happened already" in page
    assert "This may have happened already" in reviewer.client.get(f"{review.url}edit/").text
    assert "no longer counts: it may have been used" in page
    assert "Recovered from a backup" in reviewer.client.get(run.url).text
    assert reviewer.approve(seen_before).refusal == (409, "review_changed")
    assert not damage()

    reviewer.approve(review).expect(201)
    again = agent.claim(run, "refund", amount=900).expect(201)
    assert (again.params, again.idempotency_key) == ({"amount": 90}, go.idempotency_key)
    assert not damage()


def test_nothing_that_was_open_at_the_backup_is_trusted(backup, agent, reviewer, colleague, admin):
    names = ("released", "pending", "stopped", "asked", "resumed", "parallel")
    released, pending, stopped, asked, resumed, parallel = map(agent.start, names)
    reviewer.approve(agent.claim(released, "refund").review).expect(201)
    go = agent.claim(released, "refund", headers={"Idempotency-Key": "1"}).expect(201)
    undecided = agent.claim(pending, "refund").review
    reviewer.stop(stopped).expect(200)
    colleague.approve(reviewer.ask(stopped)).expect(201)
    for run in (asked, resumed):
        reviewer.approve(agent.ask(run, lease=run.lease)).expect(201)
    agent.resume(resumed).expect(200)
    # As the branches of a graph do. The third question still waits.
    for question in [agent.ask(parallel, key=key) for key in "abc"][:2]:
        reviewer.approve(question).expect(201)
    policy = reviewer.approve_job(admin.propose(rule("*", 0))).expect(200)
    backup.take()

    backup.recover(reviewer)

    assert colleague.get("runs").http == 401
    repeat = agent.claim(released, "refund", headers={"Idempotency-Key": "1"})
    assert repeat.refusal == (409, "lease_lost")
    assert reviewer.get(f"actions/{go.action_id}").status == "outcome_unknown"
    assert "This may have happened already" in reviewer.client.get(undecided.url).text
    assert [agent.resume(run).http for run in (stopped, asked, resumed)] == [202, 202, 200]
    assert [agent.ask(parallel, key=key).status for key in "abc"] == ["pending"] * 3
    assert agent.save(stopped, {}, lease=None).refusal == (409, "run_stopped")
    do_jobs()
    assert reviewer.get(f"jobs/{policy.job_id}").status == "cancelled"
    assert not damage()


def test_what_was_erased_after_the_backup_is_erased_again(backup, agent, reviewer, colleague, run):
    reviewer.approve(agent.claim(run, "refund").review).expect(201)
    backup.take()
    erasure = reviewer.post(f"runs/{run.run_id}/erasure", reason="Asked to")
    colleague.approve_job(erasure.expect(202)).expect(200)
    do_jobs()

    assert "Runs erased again: 1" in backup.recover()

    assert agent.get(f"runs/{run.run_id}").refusal == (410, "erased")
    assert not damage()


def test_a_database_replaced_by_an_older_copy_is_named_and_mended(
    backup, agent, reviewer, run, tmp_path
):
    reviewer.approve(agent.claim(run, "refund").review).expect(201)
    seal()
    dumper().dump(tmp_path / "copy", emptied=())
    agent.start("hidden")
    seal()

    dumper().restore(tmp_path / "copy")
    dumper().discard_replaced()

    assert [each.name for each in agent.get("runs").results] == [run.name]
    assert "entries were removed, or the database is an older copy" in damage()
    backup.take()
    assert "put back before a person: 1" in backup.recover()
    assert not damage()


def test_the_new_origin_names_the_last_live_seal_and_the_gap(
    backup, tenant, agent, reviewer, colleague, admin
):
    tell_story(agent, reviewer, colleague, admin)
    kept = last_seal(current_origin(tenant.log))
    backup.take()
    agent.start("lost")
    seal()
    last = last_seal(current_origin(tenant.log))

    backup.recover()

    first = Entry.objects.get(leaf__origin=current_origin(tenant.log), leaf__index=0)
    [ended] = first.content["ended"]
    assert first.event == ORIGIN_STARTED
    assert (ended["last_seal"], ended["kept"], ended["sealed"]) == (last.note, kept.size, last.size)
    assert "retail: recovered from a backup 1 time" in command("verify_log")


def test_a_backup_from_before_a_rotation_needs_the_older_key(
    backup, key_file, agent, run, settings
):
    seal()
    backup.take()
    command("rotate_master_key", "--generate")
    old, new = key_file.keys
    shutil.rmtree(settings.SEALS_DIR)

    assert "later seals and erasures are unknown" in backup.recover()
    command("rotate_master_key")

    key_file.restart_with(new)
    assert agent.resume(run).expect(200).checkpoint.state == {"step": 1}
    assert not damage()
    assert old.encode() not in backup.path.read_bytes()


def test_the_search_index_comes_back_and_goes_on(backup, agent, reviewer):
    chat(agent, "indexed", "Hello")
    index_runs()
    chat(agent, "waiting", "Hello")
    backup.take()
    chat(agent, "lost", "Hello")
    index_runs()

    backup.recover(reviewer)
    chat(agent, "later", "Hello")
    index_runs()

    assert found(reviewer, "hello") == ["later", "waiting", "indexed"]
    assert not damage()
