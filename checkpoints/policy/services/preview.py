"""Preview a draft of the policy: at once if that is quick, and otherwise as a job.

What a job found is kept for a day, for whoever asks about the same rules against the same version.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

import msgspec
from django.db.models import Q
from django.utils import timezone

from audit.keys.encryption import Damaged
from audit.recording import record
from audit.refusals import Erased, Forbidden
from audit.transactions import service
from checkpoints.content.parsing.values import Raw, dump, load
from checkpoints.events import Event
from checkpoints.grounds.titles import title_of
from checkpoints.jobs.services.jobs import end_job, lock_job, start_job
from checkpoints.models import Action, Job, PolicyPreview
from checkpoints.policy.queries import current_policy, rules_of, unrestricted_actions
from checkpoints.policy.rules import read_rule
from checkpoints.policy.services.effect import Effect, Overruled, Trial
from checkpoints.policy.services.past_claims import overruling_reason
from checkpoints.policy.services.validation import checked_rules
from checkpoints.visibility.masking import shown
from tenants.access import Caller, Right, may, require
from tenants.models import Person, Tenant
from tenants.services.admin_guards import lock_tenant

SECONDS_AT_ONCE = 3.0
_KEPT_FOR = timedelta(days=1)
# A page that waits for a job reloads when it ends, and must not start a failed one over and over.
_RETRY_AFTER = timedelta(minutes=1)
_READ_AT_ONCE = 500

# A process's threads share one core, so two previews at once would slow its agents' calls.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class ShownOverruled:
    """It is masked."""

    found: Overruled
    action: Action
    title: str
    reason: str


def may_preview(actor: Caller, tenant: Tenant) -> bool:
    return may(actor, Right.DRAFT_POLICY, tenant.id) and may(actor, Right.READ, tenant.id)


def preview_policy(tenant: Tenant, *, actor: Caller, rules: bytes) -> Effect | Job:
    """The effect over the whole period, or else the job that is to find it."""
    require(actor, Right.DRAFT_POLICY, tenant.id)
    if not may_preview(actor, tenant):
        detail = "A preview tells what runs hold, so it takes the right to read them."
        raise Forbidden("forbidden", f"{detail} Ask a reviewer to try the draft.")
    assert isinstance(actor, Person)
    request = dump({"version": current_policy(tenant).version, "rules": Raw(checked_rules(rules))})
    return _earlier(tenant, request) or _at_once(tenant, request) or _start(tenant, request, actor)


def show_overruled(
    tenant: Tenant, overruled: Sequence[Overruled], *, actor: Caller
) -> list[ShownOverruled]:
    """Call this for every effect that is shown, since it logs the read."""
    actions = unrestricted_actions(tenant).select_related("run__stream", "review")
    actions = actions.defer("encrypted_result").prefetch_related("review__decisions")
    rows = []
    for batch in _batches(overruled):
        found = actions.in_bulk([each.action_id for each in batch])
        for each in batch:
            if action := found.get(each.action_id):
                with suppress(Erased, Damaged):
                    title, reason = _title_as_claimed(action), shown(overruling_reason(action))
                    rows.append(ShownOverruled(each, action, title, reason))
    content = {"what": "the effect of a draft policy", "ids": [each.action.id for each in rows]}
    record(actor.stream_in(tenant), Event.LISTED, actor=actor, content=content)
    return rows


def do_preview_job(job: Job) -> None:
    """A job that is sent again starts over."""
    trial, touched = _trial(job.tenant, job.request), time.monotonic()
    active = Job.objects.filter(id=job.id, status__in=Job.ACTIVE)
    active.update(steps=max(trial.count(), 1), steps_done=0)
    for done, _ in enumerate(trial.steps()):
        if time.monotonic() > touched + 1:
            if not active.update(steps_done=done, touched_at=timezone.now()):
                return
            touched = time.monotonic()
    _finish(job, trial.effect)


def forget_old_previews() -> None:
    PolicyPreview.objects.filter(job__ended_at__lte=timezone.now() - _KEPT_FOR).delete()


def _trial(tenant: Tenant, request: bytes) -> Trial:
    asked = cast(dict[str, Any], load(request))
    in_force = rules_of(tenant, int(str(asked["version"])))
    return Trial(tenant, in_force, [read_rule(each) for each in asked["rules"]])


def _at_once(tenant: Tenant, request: bytes) -> Effect | None:
    if not _one_at_a_time.acquire(timeout=SECONDS_AT_ONCE):
        return None
    try:
        trial, deadline = _trial(tenant, request), time.monotonic() + SECONDS_AT_ONCE
        return trial.effect if all(time.monotonic() < deadline for _ in trial.steps()) else None
    finally:
        _one_at_a_time.release()


def _earlier(tenant: Tenant, request: bytes) -> Effect | Job | None:
    now = timezone.now()
    stands = Q(status__in=Job.ACTIVE) | Q(ended_at__gt=now - _RETRY_AFTER, preview=None)
    stands |= Q(ended_at__gt=now - _KEPT_FOR, preview__isnull=False)
    for job in tenant.jobs.filter(stands, kind=Job.Kind.PREVIEW).order_by("-created_at"):
        with suppress(Damaged):
            if job.request == request:
                return _kept(job) if job.status == Job.Status.DONE else job
    return None


def _kept(job: Job) -> Effect:
    """Its list leaves out the runs that were restricted or erased since."""
    effect = msgspec.json.decode(
        job.preview.effect, type=Effect, dec_hook=lambda _, counts: Counter(counts)
    )
    actions = unrestricted_actions(job.tenant).values_list("id", flat=True)
    left = {
        action_id
        for batch in _batches(effect.overruled)
        for action_id in actions.filter(id__in=[each.action_id for each in batch])
    }
    effect.all_overruled -= len(effect.overruled) - len(left)
    effect.overruled = [each for each in effect.overruled if each.action_id in left]
    return effect


@service
def _start(tenant: Tenant, request: bytes, person: Person) -> Effect | Job:
    """It replaces the person's earlier preview, which they would otherwise have to wait for."""
    tenant = lock_tenant(tenant)
    if meanwhile := _earlier(tenant, request):
        return meanwhile
    own = tenant.jobs.filter(kind=Job.Kind.PREVIEW, status__in=Job.ACTIVE, asked_by=person)
    for earlier in own.select_for_update(no_key=True):
        end_job(earlier, Job.Status.CANCELLED, actor=person, error="A newer preview replaced it.")
    job = Job(tenant=tenant, kind=Job.Kind.PREVIEW, asked_by=person)
    job.request = request
    return start_job(job, awaits_approval=False)


@service
def _finish(job: Job, effect: Effect) -> None:
    job = lock_job(job)
    if job.is_active:
        preview = PolicyPreview(job=job)
        preview.effect = msgspec.json.encode(effect)
        preview.save(force_insert=True)
        end_job(job, Job.Status.DONE)


def _batches(overruled: Sequence[Overruled]) -> Iterator[Sequence[Overruled]]:
    return (overruled[at : at + _READ_AT_ONCE] for at in range(0, len(overruled), _READ_AT_ONCE))


def _title_as_claimed(action: Action) -> str:
    claimed = copy(action)
    claimed.encrypted_edited_params = b""
    return title_of(claimed, limit=200)
