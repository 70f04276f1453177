import json
from contextlib import closing

import pytest

from tests.cast import Reply
from tests.processes import Server, wait_until
from tests.signed_in import SignedIn

# Six of the job's tasks, so that the kill lands between whole ones that are done and to come.
RUNS = 300

# Through the services and in one transaction, since as many requests would take far longer.
START_RUNS = f"""
from django.db import transaction
from checkpoints.runs.services.saving import save_checkpoint
from tenants.models import AgentKey

key = AgentKey.objects.get(agent__name="scorer")
with transaction.atomic():
    for number in range({RUNS}):
        where = {{"actor": key, "user_id": "u-17", "run": f"case-{{number}}"}}
        save_checkpoint(**where, state=b'{{"good": %d}}' % number)
        save_checkpoint(**where, state=b'"bad"', tags=b'{{"version": "2.0"}}')
"""

# How many runs have each history.
HISTORIES = """
import json
from collections import Counter, defaultdict
from audit.models import Entry
from checkpoints.models import Checkpoint

histories = defaultdict(list)
entries = Entry.objects.filter(stream__run__agent__name="scorer").order_by("seq")
for run, event in entries.values_list("stream__run", "event"):
    histories[run].append(event)
steps = Checkpoint.objects.filter(run__agent__name="scorer").order_by("seq")
for run, seq, source in steps.values_list("run", "seq", "restored_from__seq"):
    histories[run].append(f"{seq} from {source}" if source else str(seq))
print(json.dumps(Counter(", ".join(history) for history in histories.values())))
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with closing(Server(tmp_path_factory.mktemp("killed"))) as server:
        server.environment["WAYPOST_JOB_STALE_AFTER_SECONDS"] = "2"
        yield server.start()


@pytest.fixture(scope="module")
def keys(installation):
    people = {"reviewer-1": ["reviewer"], "reviewer-2": ["reviewer"]}
    return installation.populate("bank", people=people, agents=["scorer", "triage"])


def test_a_pending_review_outlasts_every_process(installation, keys):
    agent = installation.client(keys["triage"])
    where = {"user_id": "u-17", "run": "alert-1"}
    run = Reply.of(agent.post("/api/v1/runs/resume", json={**where, "input": 1})).run
    path, question = f"/api/v1/runs/{run.run_id}/reviews", {"summary": "Go on?", "key": "q1"}
    asked = Reply.of(agent.post(path, json=question)).expect(201)

    installation.restart()

    agent, reviewer = installation.client(keys["triage"]), SignedIn(installation, "reviewer-1")
    assert agent.post(path, json=question).status_code == 200
    assert [review.review_id for review in reviewer.pending(run)] == [asked.review_id]
    reviewer.approve(asked).expect(201)
    assert Reply.of(agent.post("/api/v1/runs/resume", json={**where, "if_ready": True})).lease


def test_a_bulk_rollback_survives_its_worker_and_rolls_each_run_back_once(installation, keys):
    installation.python(START_RUNS)
    reviewer, colleague = (SignedIn(installation, f"reviewer-{n}") for n in (1, 2))
    selection = {"operation": "rollback", "version": "2.0"}
    seen = reviewer.post("tenants/bank/bulk-jobs/previews", **selection).expect(200)
    job = reviewer.post(
        "tenants/bank/bulk-jobs", **selection, previewed_at=seen.previewed_at, reason="Bad release"
    ).expect(202)

    def reached(count):
        # Waiting for each step in turn asks for progress, not for speed.
        done = 0
        while done < count:
            done = wait_until(lambda was=done: moved_on(was), "the job to move")
        return done

    def moved_on(was):
        done = reviewer.job(job).progress.done
        return done if done >= min(was + 50, RUNS) else None

    colleague.approve_job(job, resume=True).expect(200)
    reached(RUNS // 2 - 25)
    installation.kill_child("worker")
    assert 0 < reviewer.job(job).progress.done < RUNS

    assert reached(RUNS) == RUNS
    wait_until(lambda: reviewer.job(job).status == "done", "the job to end")
    assert [item.outcome for item in reviewer.every(f"jobs/{job.job_id}/items")] == [
        "resumed"
    ] * RUNS
    assert json.loads(installation.python(HISTORIES)) == {
        "run.started, checkpoint.saved, checkpoint.saved, run.stopped, run.rollback_asked, "
        "review.asked, run.rolled_back, review.approved, 1, 2, 3 from 1": RUNS
    }
    where = {"user_id": "u-17", "run": f"case-{RUNS - 1}", "if_ready": True}
    resumed = Reply.of(installation.client(keys["scorer"]).post("/api/v1/runs/resume", json=where))
    assert resumed.checkpoint.state == {"good": RUNS - 1}
