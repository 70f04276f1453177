import os
import signal

from tests.cast import Reply
from tests.erasure.steps import MARKER, ask_for
from tests.processes import wait_until
from tests.signed_in import SignedIn

RUNS = 55

# Two customers' runs take turns, so that they share the database's pages.
START_RUNS = f"""
from django.db import transaction
from checkpoints.runs.services.saving import save_checkpoint
from tenants.models import AgentKey

key = AgentKey.objects.get()
with transaction.atomic():
    for number in range({RUNS}):
        for word in ("{MARKER}", "bystander"):
            tags = b'{{"customer": "C-%s"}}' % word.encode()
            where = {{"user_id": f"u-{{word}}", "run": f"{{word}}-{{number}}"}}
            save_checkpoint(actor=key, **where, state=tags, tags=tags, label=word)
"""

# The task, in a process that is killed inside the transaction of its tenth run.
DIE_HALFWAY = """
import os, signal, sys
from checkpoints.jobs.services.jobs import run_job
from checkpoints.models import Tombstone
from records.erasing import runs

def delete_and_die(family, delete=runs._delete_rows):
    delete(family)
    if Tombstone.objects.count() == 10:
        os.kill(os.getpid(), signal.SIGKILL)

runs._delete_rows = delete_and_die
run_job(sys.stdin.read())
"""

# The references are stored encrypted, under a key that outlives the runs.
AS_STORED = f"""
from audit.references import encrypt_reference
for prefix in ("", "u-", "C-"):
    print(encrypt_reference(prefix + "{MARKER}"))
"""


def files_holding(server, *words):
    return [
        path.name
        for path, content in server.files()
        if any(word.lower().encode() in content.lower() for word in words)
    ]


def test_an_erasure_survives_its_worker_and_leaves_the_marker_in_no_file(unstarted_server):
    unstarted_server.environment["WAYPOST_JOB_STALE_AFTER_SECONDS"] = "2"
    server = unstarted_server.start()
    people = {"reviewer-1": ["reviewer"], "reviewer-2": ["reviewer"]}
    agent = server.client(server.populate("retail", people=people, agents=["triage"])["triage"])
    server.python(START_RUNS)
    body = {"user_id": f"u-{MARKER}", "run": f"{MARKER}-0", "state": MARKER}
    saved = Reply.of(agent.post("/api/v1/checkpoints", json=body)).expect(201)
    reviewer, colleague = (SignedIn(server, name) for name in people)
    job = ask_for(reviewer, "customer", f"C-{MARKER}", MARKER).expect(202)
    is_embedded = not os.environ.get("DATABASE_URL")
    stored = server.python(AS_STORED).split()
    assert [bool(files_holding(server, each)) for each in stored] == [is_embedded] * 3

    with server.paused("worker"):
        colleague.approve_job(job).expect(200)
        dying = server.run("shell", "--command", DIE_HALFWAY, stdin=job.job_id, check=False)
        assert dying.returncode == -signal.SIGKILL, dying.stderr
        assert reviewer.job(job).progress.done == 9
    wait_until(lambda: reviewer.job(job).status == "done", "the job")

    assert files_holding(server, MARKER, *stored) == []
    assert MARKER not in server.log
    items = reviewer.every(f"jobs/{job.job_id}/items")
    assert [item.outcome for item in items] == ["erased"] * RUNS
    journal = "".join(path.read_text() for path in server.data_dir.rglob("erased/*/*.journal"))
    assert all(item.run_id in journal for item in items)
    assert agent.get(f"/api/v1/checkpoints/{saved.checkpoint_id}").status_code == 410
    assert len(reviewer.every("runs")) == RUNS
    server.run("verify_log")
