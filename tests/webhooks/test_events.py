from datetime import timedelta

import time_machine
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from checkpoints.gate.services.deadlines import escalate_overdue
from tests import cast
from tests.webhooks.conftest import add, send, types


def test_a_review_is_told_in_ids_alone(hook, receiver, agent, reviewer, run, tenant):
    claim = agent.claim(run, "refund", summary="For Ms Byrne", amount=100)
    reviewer.approve(claim.review, reason="Checked").expect(201)
    send()

    ids = {"tenant_id": str(tenant.id), "agent_id": str(agent.row.id), "run_id": run.run_id}
    ids |= {"review_id": claim.review.review_id, "action_id": claim.action_id}
    events = receiver.events(hook.secret)
    assert [(each.pop("type"), each.pop("data"), *each) for each in events] == [
        ("review.asked", ids, "timestamp"),
        ("review.decided", ids, "timestamp"),
    ]


def test_each_way_that_a_review_ends_is_told(hook, receiver, agent, reviewer, run):
    reviewer.reject(agent.claim(run, "refund").review).expect(201)
    reviewer.approve(agent.claim(run, "block").review).expect(201)
    agent.claim(run, "notify").expect(202)
    reviewer.stop(run).expect(200)

    assert types(receiver, hook) == [
        *("review.asked", "review.decided") * 2,
        *("review.asked", "run.stopped", "review.voided", "review.voided"),
    ]


def test_a_missed_deadline_is_told(admin, receiver, agent, run):
    hook = add(admin.client, receiver.url, ["review.escalated"])
    agent.claim(run, "refund").expect(202)
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        escalate_overdue()
        assert types(receiver, hook) == ["review.escalated"]


def test_a_rollback_and_its_job_are_told(hook, receiver, agent, reviewer, run):
    agent.save(run, {"step": 2})
    job = reviewer.roll_back(run, to=1).expect(202)
    cast.do_jobs()

    told = ["job.asked", "run.stopped", "review.asked", "run.rolled_back", "job.done"]
    assert types(receiver, hook) == told
    rolled_back = receiver.events(hook.secret)[3]["data"]
    assert rolled_back["job_id"] == job.job_id
    assert rolled_back["checkpoint_id"] == reviewer.run(run).head_id


def test_a_change_of_policy_is_told(hook, receiver, admin, set_policy):
    admin.propose().expect(202)
    set_policy(cast.rule("refund", 2))

    told = ["job.asked", "job.cancelled", "job.asked", "job.approved", "job.done"]
    assert types(receiver, hook) == told


def test_another_tenant_hears_nothing(outsider, receiver, agent, run):
    hook = add(outsider.client, receiver.url)
    agent.claim(run, "refund").expect(202)

    assert types(receiver, hook) == []


def test_a_change_that_is_not_committed_is_not_told(hook, receiver, agent, run):
    with transaction.atomic():
        agent.claim(run, "refund").expect(202)
        transaction.set_rollback(True)

    assert types(receiver, hook) == []


def test_without_a_webhook_a_save_pays_nothing_and_a_review_one_query(agent, run):
    def queries(call):
        with CaptureQueriesContext(connection) as made:
            call()
        return sum("webhook" in each["sql"] for each in made)

    assert queries(lambda: agent.save(run, {"step": 2}).expect(201)) == 0
    assert queries(lambda: agent.claim(run, "refund").expect(202)) == 1


def restrict(reviewer, run):
    page = reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})
    assert page.status_code == 302


def stop_all(reviewer):
    selection = {"agent": "fraud-triage", "previewed_at": timezone.now().isoformat()}
    return reviewer.post("tenants/retail/bulk-jobs", operation="stop", reason="Bug", **selection)


def test_nothing_is_told_of_a_restricted_run(hook, receiver, agent, reviewer, colleague, run):
    open_run = agent.start("alert-2")
    restrict(reviewer, run)
    reviewer.approve(agent.claim(run, "report").review).expect(201)
    reviewer.roll_back(run, to=1).expect(202)
    cast.do_jobs()
    colleague.approve_job(stop_all(reviewer).expect(202)).expect(200)
    cast.do_jobs()

    assert types(receiver, hook) == ["run.stopped"]
    assert receiver.events(hook.secret)[0]["data"]["run_id"] == open_run.run_id


def test_restricting_a_run_takes_back_what_it_can(
    hook, receiver, admin, agent, reviewer, colleague, run
):
    agent.claim(run, "report").expect(202)
    stop_all(reviewer).expect(202)
    assert types(receiver, hook) == ["review.asked", "job.asked"]
    reviewer.stop(run).expect(200)
    restrict(reviewer, run)

    assert types(receiver, hook) == ["review.asked", "job.asked"]
    assert "No deliveries yet" in admin.client.get(hook.url).text
