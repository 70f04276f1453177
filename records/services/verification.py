"""Verify a log and keep the result: daily, when a person asks, or from the command line."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from datetime import timedelta
from uuid import UUID

from celery import current_app
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone

from audit.actors import SYSTEM, Actor
from audit.database import OUTAGES, process_lock
from audit.findings import Finding
from audit.keys.encryption import Damaged
from audit.models import Log
from audit.recording import record
from audit.transactions import service
from records.checks import schedule
from records.checks.transcripts import rebuilt_findings
from records.checks.whole_log import EVERYTHING, log_findings, steps_in
from records.events import Event
from records.models import Verification
from records.queries.integrity import IntegrityStatus, integrity_status
from records.services import damaged_runs
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant

logger = logging.getLogger(__name__)

FINDINGS_KEPT = 100
_INTERVAL = timedelta(days=1)
_ABANDONED_AFTER = timedelta(minutes=15)
# Long verifications must leave the worker room for sealing and for jobs.
_MOST_AT_ONCE = 2


@service
def ask_to_verify(tenant: Tenant, *, actor: Caller) -> Verification:
    """Queue a full verification, or return the one that is already under way."""
    require(actor, Right.READ_INTEGRITY, tenant.id)
    verification, is_new = Verification.objects.get_or_create(log=tenant.log, ended_at=None)
    # The day's partial one may still be waiting for a worker.
    Verification.objects.filter(id=verification.id, touched_at=None).update(is_full=True)
    if is_new:
        record(actor.stream_in(tenant), Event.VERIFICATION_ASKED, actor=actor)
        # If the broker is down, beat comes to it within a minute of its return.
        task = "records.tasks.verify_logs"
        transaction.on_commit(lambda: current_app.send_task(task), robust=True)
    return verification


@service
def view_integrity_status(tenant: Tenant, *, actor: Caller) -> IntegrityStatus:
    """The read is not logged while a verification is under way, since the page then polls."""
    require(actor, Right.READ_INTEGRITY, tenant.id)
    assert isinstance(actor, Person)
    found = integrity_status(actor, tenant)
    if not found.under_way:
        content = {"what": "the last seal and verification"}
        record(actor.stream_in(tenant), Event.SEALS_READ, actor=actor, content=content)
    return found


def verify_what_is_due() -> None:
    """Any number of workers may call this at once: each verification is taken by one."""
    now = timezone.now()
    recent = Verification.objects.filter(ended_at__range=(now - _INTERVAL, now + _ABANDONED_AFTER))
    for log in Log.objects.exclude(id__in=recent.values("log")):
        Verification.objects.get_or_create(log=log, ended_at=None, defaults={"is_full": False})
    untaken = Q(touched_at=None) | Q(touched_at__lt=now - _ABANDONED_AFTER)
    due = Verification.objects.filter(untaken, ended_at=None)
    running = Verification.objects.filter(~untaken, ended_at=None)
    for verification in due.order_by("id"):
        if running.count() >= _MOST_AT_ONCE:
            return
        if due.filter(id=verification.id).update(touched_at=timezone.now()):
            verification.refresh_from_db()
            verify(verification, actor=SYSTEM)


def verify(
    verification: Verification,
    *,
    actor: Actor,
    processes: int = 1,
    on_finding: Callable[[Finding], object] = lambda finding: None,
    on_progress: Callable[[Verification], object] = lambda verification: None,
) -> Verification:
    """A verification that is not saved yet is saved only with its result."""
    log, saved_at = verification.log, time.monotonic()
    began, in_full = timezone.now(), verification.is_full or damaged_runs.is_in_doubt(log)
    scope, progress = schedule.plan(log, began, in_full=in_full)
    verification.is_full = scope is EVERYTHING
    verification.all_checked_since = None if verification.is_full else min(progress.checked_at)
    verification.steps, verification.steps_done = steps_in(log, scope), 0

    def advance(steps: int) -> None:
        nonlocal saved_at
        verification.steps_done += steps
        on_progress(verification)
        if verification.pk and time.monotonic() > saved_at + 1:
            verification.touched_at, saved_at = timezone.now(), time.monotonic()
            verification.save(update_fields=["steps", "steps_done", "touched_at"])

    def note(finding: Finding) -> None:
        on_finding(finding)
        verification.damage_count += 1
        if verification.damage_count <= FINDINGS_KEPT:
            verification.damage.append([finding.text, finding.stream_id and str(finding.stream_id)])

    damaged: set[UUID] = set()
    checked_all = False
    try:
        for finding in log_findings(log, advance, scope, processes=processes):
            note(finding)
            damaged.update(filter(None, [finding.stream_id]))
        checked_all = verification.is_full
        # These were mended when they were met, so they mark no run.
        for finding in rebuilt_findings(log):
            note(finding)
        if not verification.damage_count:
            verification.progress = schedule.as_stored(log, progress)
    except (*OUTAGES, BrokenExecutor):
        raise
    except Exception as error:
        # A row can be mangled past loading, and that must not pass for a check still under way.
        logger.exception("The verification of log %s broke off", log.id)
        note(Finding(f"the check broke off at something it cannot read ({type(error).__name__})"))
    # Each verification must find the marks as the entry before its own has them.
    with process_lock("marks of damage"), transaction.atomic():
        for finding in damaged_runs.mark_findings(log):
            note(finding)
        damaged_runs.mark_runs(log, damaged, all_checked_since=began if checked_all else None)
        verification.ended_at = timezone.now()
        verification.save()
        _record_result(verification, actor)
    return verification


def _record_result(verification: Verification, actor: Actor) -> None:
    """Log the result, so that the feed carries it to systems outside this database."""
    log = verification.log
    event = Event.DAMAGE_FOUND if verification.damage_count else Event.VERIFIED
    checked = (
        "All of the record" if verification.is_full else "What is new, and a part of the rest,"
    )
    content = {"detail": f"{checked} was checked.", "marks_sha256": damaged_runs.marks_hash(log)}
    own = damaged_runs.own_stream(log)
    try:
        with transaction.atomic():
            if own:
                record(own, event, actor=actor, content=content)
    except (Damaged, IntegrityError):
        logger.error("Log %s is too damaged to take the result of its verification", log.id)
