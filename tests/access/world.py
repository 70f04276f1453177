"""One of everything, in the tenant `retail`, and one caller of each kind."""

from datetime import date

from django.test import Client, override_settings
from django.utils import timezone

from audit.actors import SYSTEM
from audit.seals.sealing import seal_now
from checkpoints.jobs.services.jobs import run_job
from checkpoints.oversight.services import draw_sample
from checkpoints.policy.services import drafts
from records.services.recoveries import log_recovery
from tenants.models import Topic
from tenants.reading.addresses import read_origins
from tenants.services.webhooks import add_webhook
from tests import cast
from tests.access.admin_routes import administered
from tests.processes import free_port
from tests.replays.steps import start_replay
from tests.selections.steps import match, previewed

# In the run's references and content. Only those who may read the run may ever get it.
MARKER = "zebra4417"


def make_callers(tenant, other_tenant):
    operator = cast.Person(other_tenant, "operator-1")
    operator.row.is_operator = True
    operator.row.save()
    return {
        "reviewer": cast.Person(tenant, "reviewer-1", "reviewer"),
        "revealer": cast.Person(tenant, "revealer-1", "reviewer", "reveal"),
        "auditor": cast.Person(tenant, "auditor-1", "auditor"),
        "admin": cast.Person(tenant, "admin-1", "admin"),
        "operator": operator,
        "outsider": cast.Person(
            other_tenant, "outsider-1", "reviewer", "auditor", "admin", "reveal"
        ),
        "agent": cast.Agent.create(tenant, "fraud-triage"),
        "other_agent": cast.Agent.create(tenant, "dispute-resolver"),
        "nobody": cast.Caller(Client()),
    }


def make_world(tenant, callers, **state):
    """The values that the tables' paths and bodies name. Each run starts with `state` too.

    It adds the caller `candidate`, whose key exists only once there is a run to replay.
    """
    agent = callers["agent"]
    # These ask for things, so that four eyes stand in no caller's way.
    colleague = cast.Person(tenant, "reviewer-2", "reviewer")
    other_admin = cast.Person(tenant, "admin-2", "admin")
    # No worker runs in these tests, so nothing is sent there.
    receiver = f"http://127.0.0.1:{free_port()}"
    with override_settings(WEBHOOK_HOSTS=read_origins(receiver)):
        webhook = add_webhook(tenant, actor=other_admin.row, address=receiver, events=Topic.values)

    def start(name):
        tags = {"customer": f"C-{MARKER}", "case": f"FR-{MARKER}"}
        return agent.start(f"{name}-{MARKER}", input={"note": MARKER, **state}, tags=tags)

    run, failed, crashed = start("alert"), start("failed"), start("crashed")
    saved = agent.save(run, {"note": MARKER, "step": 2}, label=MARKER).expect(201)
    waiting = agent.claim(run, "refund", summary=MARKER, to=MARKER).expect(202)
    agent.finish(failed, "failed", error=MARKER).expect(200)
    colleague.approve(agent.claim(crashed, "pay", to=MARKER).review).expect(201)
    unknown = agent.claim(crashed, "pay", to=MARKER).expect(201)
    agent.resume(crashed).expect(200)
    candidate, done = (
        start_replay(callers["revealer"], waiting, reason=MARKER, prepare=False) for _ in range(2)
    )
    for replay in (candidate, done):
        run_job(replay.replay_id)
    callers["candidate"], fork = candidate, done.take()
    done.claim(fork, "refund", summary=MARKER, to=f"not {MARKER}").expect(409)
    done.end(fork, "failed", error=MARKER)
    export = colleague.post(f"runs/{failed.run_id}/exports").expect(202)
    run_job(export.job_id)
    bulk = colleague.post(
        "tenants/retail/bulk-jobs",
        operation="stop",
        agent="fraud-triage",
        previewed_at=timezone.now().isoformat(),
        reason=MARKER,
    ).expect(202)
    recovery = tenant.recoveries.create(
        backup_at=timezone.now(), had_later_files=True, entries_lost=0, unreadable_files=0
    )
    log_recovery(recovery, actor=SYSTEM)
    seal_now(tenant.log)
    today = timezone.localdate()
    sample = draw_sample(
        tenant, actor=colleague.row, first_day=date(2020, 1, 1), last_day=today, size=1
    )
    held = colleague.post("tenants/retail/hold-jobs", run_ids=[run.run_id], reason=MARKER)
    run_job(held.expect(202).job_id)
    selection = previewed(callers["reviewer"], "hold", match(run, 2), failed)
    return {
        "selection_id": selection.split("/")[2],
        "key": drafts.NEW,
        "draft_id": handed_over_draft(tenant, callers["reviewer"].row).id,
        "revealers_selection_id": previewed(callers["revealer"], "replay", run).split("/")[2],
        "replay_id": candidate.replay_id,
        "case_id": candidate.take().case.case_id,
        "done_replay_id": done.replay_id,
        "done_case_id": fork.case.case_id,
        "hold_job_id": held.job_id,
        **administered(tenant, other_admin.row, callers),
        "person_id": colleague.row.id,
        "slug": tenant.slug,
        "name": "fraud-triage",
        "now": timezone.now().isoformat(),
        "run_id": run.run_id,
        "lease": run.lease,
        "failed_run_id": failed.run_id,
        "first_checkpoint_id": run.head_id,
        "checkpoint_id": saved.checkpoint_id,
        "review_id": waiting.review.review_id,
        "digest": waiting.review.digest,
        "action_id": unknown.action_id,
        "recovery_id": recovery.id,
        "receiver": receiver,
        "webhook_id": webhook.id,
        "sample_id": sample.id,
        "sampled_id": sample.drawn.get().id,
        "agent_id": agent.row.id,
        "hold_id": colleague.post(f"runs/{run.run_id}/holds", reason=MARKER).expect(201).hold_id,
        "export_job_id": export.job_id,
        "erasure_job_id": colleague.post(f"runs/{crashed.run_id}/erasure", reason=MARKER).job_id,
        "job_id": bulk.job_id,
        "rollback_job_id": colleague.roll_back(start("back"), 1, reason=MARKER).expect(202).job_id,
        "policy_job_id": other_admin.propose().expect(202).job_id,
    }


def handed_over_draft(tenant, author):
    rule = {"name": "Payments", "action": "pay", "approvals": 2}
    drafts.put_rule(tenant, actor=author, key=drafts.NEW, rule=rule)
    draft = drafts.own_draft(tenant, actor=author)
    drafts.hand_over_draft(draft, actor=author, reason="")
    return draft
