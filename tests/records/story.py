"""A tenant with something in every working table, and the commands that seal and verify it."""

from contextlib import contextmanager
from io import StringIO
from types import SimpleNamespace

from django.core.management import CommandError, call_command
from django.db import transaction
from django.utils import timezone

from records.tasks import seal_logs as seal
from tests.cast import do_jobs, rule


def command(*arguments):
    printed = StringIO()
    call_command(*arguments, stdout=printed)
    return printed.getvalue()


def damage():
    """What `verify_log` prints if it fails, and nothing if it passes."""
    printed = StringIO()
    try:
        call_command("verify_log", stdout=printed)
    except CommandError:
        return printed.getvalue()
    return ""


@contextmanager
def lost_afterwards():
    """The database goes back to how it was before, and the seals folder does not."""
    backup = transaction.savepoint()
    yield
    transaction.savepoint_rollback(backup)


def tell_story(agent, reviewer, colleague, admin):
    policy = admin.propose(rule("refund", 2), rule("send_sms", 0)).expect(202)
    reviewer.approve_job(policy).expect(200)
    do_jobs()

    run = agent.start(tags={"customer": "C-20418"})
    plan = [{"step": "Refund", "status": "active"}]
    saved = agent.save(run, {"step": 2}, label="Rules applied", tags={"rule": "R-7"}, plan=plan)
    refund = agent.claim(run, "refund", amount=900).expect(202)
    colleague.approve(reviewer.edit(refund.review, amount=90).expect(201)).expect(201)
    agent.report(agent.claim(run, "refund", amount=900).expect(201), result="paid").expect(200)
    reviewer.reject(agent.claim(run, "close_account").review).expect(201)
    note = reviewer.post(f"runs/{run.run_id}/notes", text="Called the customer").expect(201)
    reviewer.post(f"runs/{run.run_id}/references", case="FR-1").expect(200)
    agent.save(run, {"step": 3}).expect(201)
    reviewer.roll_back(run, to=2, acknowledge=[refund]).expect(202)
    do_jobs()
    colleague.approve(colleague.pending(run)[0]).expect(201)
    agent.fork(saved).expect(201)

    secret = agent.start("sar-1")
    reviewer.post(f"runs/{secret.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    task = {
        "framework_id": "1",
        "task_id": "t",
        "task_path": "",
        "values": [[0, "c", ["null", ""]]],
    }
    thread = {"user_id": "u-17", "run": "thread"}
    agent.post("langgraph/steps", **thread, state={}, framework_id="1", writes=[task]).expect(201)
    agent.post("langgraph/deletions", **thread).expect(200)
    bulk = reviewer.post(
        "tenants/retail/bulk-jobs",
        operation="stop",
        agent=agent.row.name,
        previewed_at=timezone.now().isoformat(),
        reason="A bad release",
    ).expect(202)
    seal()
    return SimpleNamespace(
        run=run.run_id,
        checkpoint=saved.checkpoint_id,
        action=refund.action_id,
        review=refund.review.review_id,
        note=note.note_id,
        secret=secret.run_id,
        job=bulk.job_id,
    )
