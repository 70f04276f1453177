"""Refund cases, worked through the real services. Needs Django set up."""

import json
import multiprocessing
import random
from typing import Any

from django.db import connection, transaction

from audit.seals.sealing import seal_now
from benchmarks import cast
from benchmarks.cluster import ADMIN, REVIEWERS
from benchmarks.speed import prose
from checkpoints.control.services import finish
from checkpoints.control.services.resume import resume_run
from checkpoints.gate.services import claims, decisions, results
from checkpoints.gate.services.viewing import view_review
from checkpoints.jobs.services import jobs
from checkpoints.models import Action, Run
from checkpoints.policy.services import policy
from checkpoints.runs.services.saving import save_checkpoint
from tenants.models import AgentKey, Person, Tenant

STEPS = 20
_LABELS = (
    *("Transactions pulled", "Device signals pulled", "Customer history read"),
    *("Merchant checked", "Fraud rules applied", "Recommendation drafted"),
)
_RULES = [
    {"name": "Every refund", "action": "refund", "approvals": 1},
    {"name": "Messages", "action": "notify", "approvals": 0},
]


def populate() -> str:
    """The cast, with a policy. Returns the agent's key."""
    key = cast.populate()
    admin, reviewer = (Person.objects.get(username=name) for name in (ADMIN, REVIEWERS[0]))
    job = policy.propose_policy(Tenant.objects.get(), actor=admin, rules=_json(_RULES))
    jobs.run_job(str(jobs.approve_job(job, actor=reviewer).id))
    return key


class Desk:
    """The agent and a reviewer."""

    def __init__(self) -> None:
        self.key = AgentKey.objects.get()
        self.reviewer = Person.objects.get(username=REVIEWERS[0])

    @transaction.atomic
    def begin(self, case: str, customer: str) -> Run:
        """A run of `STEPS` checkpoints, whose state grows to some 4 KB."""
        chance = random.Random(case)
        notes = [prose.text(chance, 200)]
        tags = {"customer": f"C-{customer}", "case": f"FR-{case}", "model": "m-4", "version": "2.1"}
        where: dict[str, Any] = {"user_id": f"u-{customer}", "run": f"alert-{case}"}
        run = resume_run(
            actor=self.key, input=_json({"notes": notes}), tags=_json(tags), **where
        ).run
        for step in range(1, STEPS):
            notes.append(prose.text(chance, 200))
            save_checkpoint(
                actor=self.key,
                state=_json({"notes": notes}),
                label=_LABELS[step % len(_LABELS)],
                tags=_json({"rule": f"R-{chance.randrange(30)}"} if step % 6 == 4 else {}),
                **where,
            )
        return Run.objects.get(id=run.id)

    def claim(self, run: Run, name: str) -> Action:
        asked = {"key": name, "name": name, "summary": f"{name.capitalize()} {run.customer}"}
        params = _json({"amount": 840.5})
        return claims.claim_action(
            run, actor=self.key, lease=str(run.lease), params=params, **asked
        ).action

    @transaction.atomic
    def conclude(self, run: Run) -> None:
        """A refund that the reviewer reads and approves, and a message that needs nobody."""
        review = self.claim(run, "refund").review
        view_review(review, actor=self.reviewer)
        decisions.decide(review, actor=self.reviewer, decision="approve", digest=review.digest)
        for name in ("refund", "notify"):
            results.report_result(self.claim(run, name), actor=self.key, ok=True)
        finish.finish_run(run, actor=self.key, outcome=Run.Status.FINISHED)


def work_and_seal(cases: range) -> int:
    """On every core. Returns how many entries the log then has, all of them sealed."""
    if not Tenant.objects.exists():
        populate()
    # A connection must not be used on both sides of a fork.
    connection.close()
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.map(_work, cases)
    log = Tenant.objects.get().log
    seal = seal_now(log)
    assert seal
    assert seal.size == log.entries.count()
    return seal.size


def _work(case: int) -> None:
    desk = Desk()
    desk.conclude(desk.begin(str(case), customer=str(case // 2)))


def _json(value: object) -> bytes:
    return json.dumps(value).encode()
