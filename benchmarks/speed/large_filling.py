"""Claims and results of a given size, through the real services. Needs Django set up."""

import json
import random

from django.db import transaction

from benchmarks.speed import casework, prose
from checkpoints.control.services.resume import resume_run
from checkpoints.gate.services.claims import claim_action
from checkpoints.gate.services.results import report_result
from checkpoints.grounds.services.findings import findings_of
from checkpoints.models import Action
from tenants.models import AgentKey


def fill_queue(reviews: int, size: int) -> None:
    casework.populate()
    key, text = AgentKey.objects.get(), _text(size)
    for number in range(reviews):
        run = resume_run(actor=key, user_id=f"u-{number}", run="refund", input=b"{}").run
        params = json.dumps({"order_id": f"W-{1000 + number}", "amount": 840, "letter": text})
        claim = claim_action(
            run, actor=key, lease=str(run.lease), key="a", name="refund", params=params.encode()
        )
        # A worker does this within seconds of a claim.
        findings_of([Action.objects.get(id=claim.action.id)])


def fill_ledger(results: int, size: int) -> str:
    """Returns the agent's key."""
    secret = casework.populate()
    key, text = AgentKey.objects.get(), _text(size)
    run = resume_run(actor=key, user_id="u-1", run="long", input=b"{}").run
    for number in range(results):
        with transaction.atomic():
            claim = claim_action(
                run, actor=key, lease=str(run.lease), key=f"{number}", name="notify"
            )
            result = json.dumps({"letter": text, "number": number}).encode()
            report_result(claim.action, actor=key, ok=True, result=result)
    return secret


def _text(size: int) -> str:
    return prose.text(random.Random(1), size)
