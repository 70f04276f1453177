"""What the tests of holds, erasure and retention share."""

from contextlib import suppress

from django.apps import apps

from audit.keys.encryption import Damaged
from audit.models import Entry
from tests.cast import do_jobs

MARKER = "zebra4417"


def hold(person, run, reason="Litigation"):
    return person.post(f"runs/{run.run_id}/holds", reason=reason).expect(201)


def hold_all(person, scope, reference, reason="Litigation"):
    body = {"scope": scope, "reference": reference, "reason": reason}
    return person.post("tenants/retail/holds", **body).expect(201)


def release(person, held, reason="Settled"):
    return person.post(f"holds/{held.hold_id}/release", reason=reason)


def ask_for_run(person, run, reason="Asked for"):
    return person.post(f"runs/{run.run_id}/erasure", reason=reason)


def ask_for(person, scope, reference, reason="Asked for", **more):
    body = {"scope": scope, "reference": reference, "reason": reason}
    return person.post("tenants/retail/erasures", **body, **more)


def carry_out(approver, job):
    """Approve and do the job. Returns each run's outcome by its id."""
    approver.approve_job(job.expect(202)).expect(200)
    do_jobs()
    assert approver.get(f"jobs/{job.job_id}").status == "done"
    return {each.run_id: each.outcome for each in approver.get(f"jobs/{job.job_id}/items").results}


def answers(caller, *runs):
    return [caller.get(f"runs/{run.run_id}").http for run in runs]


def places_of(marker):
    """Every column that holds it in plain, and every entry or column that decrypts to it."""
    found = set()
    for model in apps.get_models():
        names = [field.attname for field in model._meta.concrete_fields]
        names += [name.removeprefix("encrypted_") for name in names if "encrypted_" in name]
        for row in model._base_manager.all():
            for name in names:
                with suppress(Damaged):
                    if marker in str(getattr(row, name, "")).lower():
                        found.add(row.event if model is Entry else f"{model.__name__}.{name}")
    return found


def preview(person, scope, reference, **more):
    body = {"scope": scope, "reference": reference, **more}
    return person.post("tenants/retail/erasures/previews", **body).expect(200)


def counts(description):
    return {point.kind: point["count"] for point in description.points}


def said(description):
    return " ".join(point.text for point in description.points)
