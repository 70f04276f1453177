"""Wrote the archives beside this file, from made-up data. It runs on the first release's code.

    PYTHONPATH=CHECKOUT_OF_2424eda python write_first_release.py first_release_sqlite.zip

For the other archive, give `DATABASE_URL` of an empty PostgreSQL 15 database. The calls go through
that release's API. No worker runs, so each job's message stays in the embedded broker.
"""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine

CARD, SECRET, SECRET_IN_WRITES = "4929710425308156", "Qv7zkTm2-xw94Lpr", "Kwpz7-hr62Nbd"
# Any trip through a JSON library would change these bytes.
ODD_STATE = '{"z":  1.10, "a": [1e2, "\\u00e9", "é"],\n "big": 12345678901234567890123}'


class Story:
    def __init__(self):
        self.cast = cast = import_module("tests.cast")
        actor = import_module("audit.actors").COMMAND_LINE
        tenant = import_module("tenants.services.tenants").create_tenant("retail", actor=actor)
        cast.PASSWORD = "correct horse battery staple"
        self.agent = cast.Agent.create(tenant, "fraud-triage")
        self.idle_agent = cast.Agent.create(tenant, "idle")
        self.admin = cast.Person(tenant, "admin-1", "admin")
        self.reviewer, self.colleague, _ = (
            cast.Person(tenant, f"reviewer-{number}", "reviewer") for number in (1, 2, 3)
        )
        self.facts = {"key": self.agent.key, "runs": {}, "states": {}, "jobs": {}}

    def start(self, name, **more):
        run = self.agent.start(name, **more)
        self.facts["runs"][name] = vars(run)
        return run

    def save(self, run, state, headers=None):
        body = f'{{"user_id": "{run.user_id}", "run": "{run.name}", "state": {state}}}'
        saved = self.agent.send("POST", "checkpoints", body, headers=headers).expect(201)
        self.facts["states"][saved.checkpoint_id] = state
        return {"body": body, "headers": headers, "checkpoint_id": saved.checkpoint_id}

    def approved(self, job):
        return self.colleague.approve_job(job.expect(202)).expect(200)

    def finished_work(self):
        self.approved(self.admin.propose(self.cast.rule("refund", 0)))
        erased = self.start("erased")
        self.facts["erased_checkpoint_id"] = erased.head_id
        self.agent.finish(erased).expect(200)
        self.approved(self.reviewer.post(f"runs/{erased.run_id}/erasure", reason="Asked for"))
        self.cast.do_jobs()

    def run_with_secrets(self):
        """A card number is in each reference. Labels repeat a secret that only one state names."""
        agent = self.cast.Agent(self.agent.row, user_id=CARD)
        run = agent.start(f"alert {CARD}", CARD, tags={"customer": CARD, "case": "FR-204"})
        agent.save(run, {}, label=f"Connected with {SECRET}").expect(201)
        agent.save(run, {"api_key": SECRET}, label=f"Using {SECRET}").expect(201)
        agent.save(run, {}, label=f"Still {SECRET}").expect(201)
        last = agent.save(run, {}, label="Signals pulled").expect(201)
        paid = agent.claim(run, "refund", key=f"refund {CARD}", amount=40).expect(201)
        agent.report(paid, result="Paid").expect(200)
        agent.fork(last, f"fork {CARD}").expect(201)
        agent.claim(run, "notify", summary=f"Send {SECRET}", text=SECRET).expect(202)
        hold = {"scope": "customer", "reference": CARD, "reason": "Litigation"}
        self.reviewer.post("tenants/retail/holds", **hold).expect(201)
        self.facts |= {"pinned_key": agent.key, "run_id": run.run_id, "action_id": paid.action_id}
        self.facts["idempotency_key"] = paid.idempotency_key

    def open_work(self):
        long = self.start("long")
        for step in range(18):  # Past 16, a state builds on another than the one before it.
            self.save(long, json.dumps({"said": ["A line of a long talk."] * step}))
        self.facts["remembered"] = self.save(long, ODD_STATE, {"Idempotency-Key": "save-1"})

        self.agent.claim(self.start("pending"), "block_card", last_four="0042").expect(202)
        approved = self.start("approved")
        self.agent.claim(approved, "block_card", last_four="0042").expect(202)
        self.reviewer.approve(*self.reviewer.pending(approved)).expect(200, 201)

        restricted = self.start("restricted")
        self.reviewer.post(f"runs/{restricted.run_id}/grants", people=["reviewer-2"]).expect(200)

        thread = {"user_id": "u-17", "run": "thread"}
        values = [[0, "password", ["json", json.dumps(SECRET_IN_WRITES)]]]
        writes = [{"framework_id": "1", "task_id": "a", "task_path": "", "values": values}]
        state = {"values": {"said": ["json", '"Hello"']}}
        step = {"framework_id": "1", "state": state, "label": f"Sent {SECRET_IN_WRITES}"}
        self.agent.post("langgraph/steps", **thread, **step, writes=writes).expect(201)
        self.facts["thread"] = self.agent.get("langgraph/steps", **thread).expect(200).results

    def queued_jobs(self):
        reviewer, admin = self.reviewer, self.admin
        run = self.start("rollback")
        self.save(run, '{"step": 2}')
        jobs = [reviewer.roll_back(run, to=1).expect(202)]
        for operation in ("stop", "rollback"):
            run = self.start(f"bulk_{operation}", tags={"version": "good"})
            self.agent.save(run, {"step": 2}, tags={"version": operation}).expect(201)
            bulk = {"operation": operation, "version": operation}
            seen = reviewer.post("tenants/retail/bulk-jobs/previews", **bulk).expect(200)
            bulk |= {"previewed_at": seen.previewed_at, "reason": "Bad release"}
            jobs.append(reviewer.post("tenants/retail/bulk-jobs", **bulk))
        self.agent.finish(self.start("erasure", tags={"customer": "C-9"})).expect(200)
        whom = {"scope": "customer", "reference": "C-9", "reason": "Asked for"}
        # Only an agent without runs gets a period, so that no run ever falls due.
        periods = {"days": None, "overrides": {"idle": 30}}
        jobs += [
            reviewer.post("tenants/retail/erasures", **whom),
            reviewer.post(f"runs/{self.facts['runs']['long']['run_id']}/exports"),
            admin.propose(self.cast.rule("refund", 0), self.cast.rule("close", 2, name="Closing")),
            admin.put("tenants/retail/retention", **periods),
            admin.put("tenants/retail/four-eyes", on=False, reason="A small team"),
        ]
        for job in jobs:
            queued = job if job.expect(202).status == "queued" else self.approved(job)
            assert queued.status == "queued"
            self.facts["jobs"][job.kind] = job.job_id


def write(folder):
    os.environ |= {"WAYPOST_DATA_DIR": str(folder), "DJANGO_SETTINGS_MODULE": "waypost.settings"}
    from django.conf import settings
    from django.db import connection

    startup = import_module("waypost.startup")
    startup.load_settings()
    startup.open_database()
    settings.ALLOWED_HOSTS.append("testserver")
    settings.IDLE_MINUTES = 10**9  # The cast signs in without the form, which notes the time.
    settings.PACK_DAYS = 100 * 365  # An export that waits for longer than this fails.
    import_module("django.contrib.auth.hashers").PBKDF2PasswordHasher.iterations = 1

    story = Story()
    story.finished_work()
    story.run_with_secrets()
    story.open_work()
    import_module("records.tasks").seal_logs()
    story.queued_jobs()
    connection.close()
    (folder / "made-up.json").write_text(json.dumps(story.facts, indent=1))
    if url := os.environ.get("DATABASE_URL"):
        options = ["--no-owner", "--no-privileges", "--inserts"]
        dump = subprocess.check_output(["pg_dump", *options, url], text=True)
        # Without psql's own commands, any client can load it.
        lines = [line for line in dump.splitlines() if not line.startswith("\\")]
        (folder / "postgres.sql").write_text("\n".join(lines))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        # Long ago, so that every deadline has passed whenever the test runs.
        with time_machine.travel(datetime(2025, 1, 15, 9, tzinfo=UTC)):
            write(Path(folder))
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", folder)
