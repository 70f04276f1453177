"""The standing cast, who reach Waypost through its API, in this process."""

import json
from functools import cache
from types import SimpleNamespace

from celery import current_app
from django.test import Client

from audit.actors import COMMAND_LINE
from checkpoints.models import Job
from tenants.models import Role
from tenants.services.agents import create_agent, create_key
from tenants.services.people import create_person, grant_roles
from tenants.services.teams import create_team

PASSWORD = "a long test password"


class Reply(SimpleNamespace):
    """An answer's fields as attributes, with `http` for its status and `response` for the rest."""

    @classmethod
    def of(cls, response):
        # Django's answers may be streamed, and those from a real server are httpx's.
        body = response.getvalue() if getattr(response, "streaming", False) else response.content
        fields = json.loads(body, object_hook=Fields)
        fields = fields if isinstance(fields, dict) else {}
        return cls(**{**fields, "http": response.status_code, "response": response})

    @property
    def refusal(self):
        return self.http, getattr(self, "code", None)

    def expect(self, *statuses):
        assert self.http in statuses, self.response.content
        return self


class Fields(dict):
    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Caller:
    def __init__(self, client):
        self.client = client

    def get(self, path, /, **filters):
        return Reply.of(self.client.get(f"/api/v1/{path}", filters))

    def post(self, path, /, *, headers=None, **body):
        return self.send("POST", path, json.dumps(body), headers=headers)

    def put(self, path, /, **body):
        return self.send("PUT", path, json.dumps(body))

    def send(self, method, path, body="", *, content_type="application/json", headers=None):
        url = f"/api/v1/{path}"
        return Reply.of(self.client.generic(method, url, body, content_type, headers=headers))

    def run(self, run):
        return self.get(f"runs/{run.run_id}").expect(200)

    def review(self, review):
        return self.get(f"reviews/{review.review_id}").expect(200)

    def ask(self, run, summary="May I go on?", **more):
        return self.post(f"runs/{run.run_id}/reviews", summary=summary, **more)

    def report(self, claim, ok=True, **more):
        return self.post(f"actions/{claim.action_id}/result", ok=ok, **more)

    def retry(self, run):
        return self.post(f"runs/{run.run_id}/retries")

    def checkpoint(self, run, seq):
        rows = self.get("checkpoints", run_id=run.run_id, limit=200).expect(200).results
        return next(row for row in rows if row.seq == seq)

    def fork(self, checkpoint, name="fork"):
        return self.post(f"checkpoints/{checkpoint.checkpoint_id}/forks", run=name)


class Agent(Caller):
    """Its methods take a run as `start` gives it, and use the lease that it last got for it."""

    def __init__(self, row, user_id=None):
        self.row = row
        self.key = create_key(row, actor=COMMAND_LINE, user_id=user_id)
        super().__init__(Client(headers={"Authorization": f"Bearer {self.key}"}))

    @classmethod
    def create(cls, tenant, name, **options):
        return cls(create_agent(tenant, name, actor=COMMAND_LINE, **options))

    def start(self, name="alert-1", user_id="u-17", **more):
        """Resume with the input `{"step": 1}`. The run that it returns has a `lease`."""
        more.setdefault("input", {"step": 1})
        reply = self.post("runs/resume", user_id=user_id, run=name, **more).expect(200)
        return SimpleNamespace(**reply.run, lease=reply.lease)

    def resume(self, run, **more):
        reply = self.post("runs/resume", user_id=run.user_id, run=run.name, **more)
        if reply.http == 200:
            run.lease = reply.lease
        return reply

    def restore(self, run, checkpoint):
        reply = self.post(f"checkpoints/{checkpoint.checkpoint_id}/restore", user_id=run.user_id)
        if reply.http == 200:
            run.lease = reply.lease
        return reply

    def save(self, run, state, **more):
        more.setdefault("lease", run.lease)
        return self.post("checkpoints", user_id=run.user_id, run=run.name, state=state, **more)

    def claim(self, run, name, /, *, key=None, summary=None, headers=None, **params):
        body = {"lease": run.lease, "key": key or name, "name": name, "params": params}
        return self.post(f"runs/{run.run_id}/actions", **body, summary=summary, headers=headers)

    def finish(self, run, outcome="finished", **more):
        return self.post(f"runs/{run.run_id}/finish", outcome=outcome, **more)


class Person(Caller):
    """`client` is signed in, so it opens pages too."""

    def __init__(self, tenant, username, *roles):
        self.tenant = tenant
        self.row = create_person(username, PASSWORD, actor=COMMAND_LINE)
        grant_roles(self.row, tenant, [Role(role) for role in roles], actor=COMMAND_LINE)
        super().__init__(Client())
        self.client.force_login(self.row)

    def decide(self, review, decision, **more):
        more.setdefault("digest", review.digest)
        return self.post(f"reviews/{review.review_id}/decisions", decision=decision, **more)

    def approve(self, review, **more):
        return self.decide(review, "approve", **more)

    def reject(self, review, reason="Not this time"):
        return self.decide(review, "reject", reason=reason)

    def edit(self, review, **params):
        return self.decide(review, "edit", params=params, reason="Corrected")

    def stop(self, run, reason="Hold on"):
        return self.post(f"runs/{run.run_id}/stop", reason=reason)

    def roll_back(self, run, to, acknowledge=(), reason="Do it again"):
        """Ask for the rollback. `do_jobs` carries it out."""
        return self.post(
            f"runs/{run.run_id}/rollbacks",
            checkpoint_id=self.checkpoint(run, to).checkpoint_id,
            reason=reason,
            acknowledge=[claim.action_id for claim in acknowledge],
        )

    def settle(self, claim, ok, reason="Looked in the ledger", **more):
        return self.post(f"actions/{claim.action_id}/settlement", ok=ok, reason=reason, **more)

    def rewind(self, run, colleague, to=1):
        """The whole of a rollback: every action acknowledged, the job done, the resume approved."""
        ledger = self.get(f"runs/{run.run_id}/actions", limit=200).results
        self.roll_back(run, to, acknowledge=ledger).expect(202)
        do_jobs()
        colleague.approve(*self.pending(run)).expect(201)

    def pending(self, run):
        return self.get("reviews", run_id=run.run_id, status="pending").expect(200).results

    def events(self, run):
        return [row.event for row in self.get(f"runs/{run.run_id}/events", limit=200).results]

    def make_team(self, name, *members):
        """As an admin. Returns the `Team`."""
        ids = [member.row.id for member in members]
        return create_team(self.tenant, name, actor=self.row, members=ids)

    def propose(self, *rules):
        return self.put(f"tenants/{self.tenant.slug}/policy", rules=list(rules))

    def approve_job(self, job, **more):
        return self.post(f"jobs/{job.job_id}/approval", **more)


def do_jobs():
    """Run the tasks of all open jobs here and now. Tests with a real worker use `server`."""
    _load_tasks()
    while job := Job.objects.filter(status__in=Job.ACTIVE).order_by("created_at").first():
        current_app.tasks[job.task](str(job.id))


@cache
def _load_tasks():
    """Once, since Celery runs all of Django's checks each time."""
    current_app.loader.import_default_modules()


def rule(action, approvals, *when, name=None, **more):
    """`when` holds (field, op, value) triples."""
    conditions = [dict(zip(("field", "op", "value"), each, strict=True)) for each in when]
    name = name or f"{action}: {approvals} {when or ''}".strip()
    return {"name": name, "action": action, "approvals": approvals, "when": conditions, **more}


REFUND_RULES = (
    rule("refund*", 0, ("/amount", "<=", 500), name="Small refunds"),
    rule("refund*", 2, ("/amount", ">", 5000), name="Large refunds", deadline_minutes=60),
)
