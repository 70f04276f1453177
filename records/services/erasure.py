"""Erasure of a run, a user, a customer or a case: a preview, a second person, a job, a receipt."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from audit.recording import open_stream
from audit.refusals import Invalid, Refusal
from audit.transactions import service
from checkpoints.content.display.descriptions import Description
from checkpoints.content.parsing.search_terms import fold
from checkpoints.control.services.bulk import RUNS_PER_TASK
from checkpoints.jobs.services.jobs import (
    end_job,
    lock_job,
    require_as_described,
    send_job,
    start_job,
)
from checkpoints.models import Hold, Job, JobItem, Run, Tombstone
from checkpoints.runs.services.locks import lock_run, lock_run_family
from checkpoints.runs.services.viewing import reveal_found
from checkpoints.search.queries.references import findable_by, reference_meant, runs_masking
from checkpoints.visibility.lookups import runs_for
from checkpoints.visibility.read_log import log_listing
from records.descriptions.erasure import describe_erasure
from records.erasing import related_data
from records.erasing.cleanup import finalize_erasures
from records.erasing.runs import erase_family
from records.erasing.streams import note_left_out
from records.queries.erasure import Plan, Scope, Subject, filing_counts, kept_families
from records.queries.holds import holds_naming, holds_on, root_of, with_families
from tenants import text
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant
from tenants.services.admin_guards import lock_tenant

logger = logging.getLogger(__name__)

Outcome = JobItem.Outcome


@dataclass(frozen=True)
class Preview:
    at: datetime
    plan: Plan
    # By the root of each family that has any.
    holds: dict[UUID, list[Hold]]
    description: Description
    # True if holds cover everything that the erasure asks for.
    blocked: bool

    @property
    def runs(self) -> list[tuple[Run, list[Hold]]]:
        return [(run, self.holds.get(root_of(run), [])) for run in self.plan.runs]


@service
def preview_erasure(
    tenant: Tenant,
    subject: Subject,
    *,
    actor: Caller,
    reveal_reason: str = "",
    is_picked: bool = False,
) -> Preview:
    """A masked reference finds its runs with a `reveal_reason`, or if it was picked from a run."""
    preview = _preview(tenant, subject, actor, timezone.now(), reveal_reason, is_picked)
    log_listing(preview.plan.runs, "the preview of an erasure", actor=actor)
    return preview


@service
def request_run_erasure(run: Run, *, actor: Caller, reason: str, digest: str = "") -> Job:
    require(actor, Right.ERASE, run.tenant_id, stream=run.stream)
    subject = Subject(Scope.RUN, str(run.id))
    return request_erasure(
        run.tenant, subject, actor=actor, reason=reason, digest=digest, is_picked=True
    )


@service
def request_erasure(
    tenant: Tenant,
    subject: Subject,
    *,
    actor: Caller,
    reason: str,
    previewed_at: datetime | None = None,
    digest: str = "",
    reveal_reason: str = "",
    is_picked: bool = False,
) -> Job:
    """Succeeds even if no run is found, since a refusal would reveal that none is restricted."""
    preview = _preview(
        tenant, subject, actor, previewed_at or timezone.now(), reveal_reason, is_picked
    )
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    if preview.blocked:
        detail = f"This {subject.noun} is on hold. A reviewer must release each hold first."
        stream = preview.plan.runs[0].stream if subject.scope == Scope.RUN else None
        raise Refusal("on_hold", detail, stream=stream)
    require_as_described(digest, lambda: preview.description.digest)
    plan, counts = preview.plan, filing_counts(preview.plan.runs)
    job = Job(tenant=tenant, kind=Job.Kind.ERASURE, asked_by=actor, steps=len(plan.runs))
    job.own_stream = open_stream(tenant.log_id, "job", id=job.id)
    job.request, job.reason = plan.subject.as_request(), reason
    # What the asker was told would be kept is settled now, so that no release can add it again.
    job.steps_done = len(plan.runs) - len(plan.going)
    items = [
        JobItem(
            job=job,
            run=run,
            acknowledged=[counts[root_of(run)]],
            outcome=plan.kept.get(root_of(run), Outcome.PENDING),
        )
        for run in plan.runs
    ]
    # Even alone, the person approves as a separate step, since this cannot be undone.
    return start_job(job, awaits_approval=True, items=items)


def settle_what_is_kept(job: Job) -> None:
    """At its approval. What the locked job would keep now it keeps, whatever changes later."""
    pending = job.items.filter(outcome=Outcome.PENDING)
    runs = list(Run.objects.filter(id__in=pending.values("run")))
    kept = kept_families(job.tenant_id, runs, job)
    for outcome in set(kept.values()):
        staying = [run for run in runs if kept.get(root_of(run)) == outcome]
        job.steps_done += pending.filter(run__in=staying).update(outcome=outcome)


def plan_of(job: Job, actor: Caller) -> Plan | None:
    """What the job has yet to do, as far as the actor may see. None once it has ended."""
    if job.ended_at or not job.own_stream_id or (subject := Subject.of(job)) is None:
        return None
    listed = runs_for(actor, with_replays=True).filter(id__in=job.items.values("run"))
    runs = sorted(listed.order_by(), key=lambda run: run.created_at)
    return Plan(job.tenant, subject, runs, kept_families(job.tenant_id, runs, job), job.asked_by)


def _preview(
    tenant: Tenant,
    subject: Subject,
    actor: Caller,
    as_of: datetime,
    reveal_reason: str,
    is_picked: bool,
) -> Preview:
    require(actor, Right.ERASE, tenant.id)
    every = runs_for(actor, with_replays=True).filter(tenant=tenant)
    visible = every.filter(created_at__lte=as_of)
    typed = text.reference("reference", subject.reference if fold(subject.reference) else "")
    if reveal_reason := text.prose("reveal_reason", reveal_reason):
        require(actor, Right.REVEAL, tenant.id)
    masked_too = is_picked or reveal_reason
    findable = visible if masked_too else findable_by(visible, typed, field="reference")
    subject = _checked(tenant, replace(subject, reference=typed), findable)
    # A fork goes with its origin, even if it masks the reference.
    found = with_families(visible, subject.runs(findable))
    # Asked to sort them, the database may go through all the tenant's runs by their age.
    runs = sorted(found.order_by()[: settings.MAX_BULK_RUNS + 1], key=lambda run: run.created_at)
    if len(runs) > settings.MAX_BULK_RUNS:
        limit = f"One erasure takes up to {settings.MAX_BULK_RUNS:,} runs."
        raise Invalid.field("reference", f"{limit} Erase one agent's runs at a time.")
    if reveal_reason:
        reveal_found(tenant, runs, "the reference of an erasure", actor=actor, reason=reveal_reason)
    # The keys and holds of a reference that is masked would confirm a guess at it, too.
    is_guess = not masked_too and not runs and bool(runs_masking(every, typed))
    pins = [] if is_guess else subject.pinned_keys(tenant).values_list("id", flat=True)
    subject = replace(subject, pins=[str(each) for each in pins], without_reveal=not masked_too)
    held = holds_on(tenant.id, runs)
    if runs:
        blocked = all(root_of(run) in held for run in runs)
    else:
        naming = holds_naming(tenant.id, subject.scope, subject.reference)
        blocked = any(not is_guess or hold.was_guessed_by(actor) for hold in naming)
    plan = Plan(tenant, subject, runs, kept_families(tenant.id, runs), actor)
    return Preview(as_of, plan, held, describe_erasure(plan, actor, typed=typed), blocked)


def _checked(tenant: Tenant, subject: Subject, visible: QuerySet[Run]) -> Subject:
    agents = tenant.agents.filter(name=text.storable("agent", subject.agent))
    if subject.agent and not agents.exists():
        raise Invalid.field("agent", "There is no agent of this name here.")
    meant = reference_meant(visible, subject.scope, subject.reference, field="reference")
    return replace(subject, reference=meant)


def do_erasure_job(job: Job) -> None:
    """Each part commits by itself and is safe to repeat, so a killed worker loses nothing."""
    pending = job.items.filter(outcome=Outcome.PENDING)
    for item in pending.select_related("run").order_by("id")[:RUNS_PER_TASK]:
        _do_item(item, job)
    if pending.exists():
        if Job.objects.get(id=job.id).is_active:
            send_job(job)
        return
    _erase_what_names_the_subject(job)
    try:
        finalize_erasures(job.tenant)
    except OSError:
        logger.exception("Job %s cannot write the erasure journal, and will be sent again", job.id)
    else:
        _end(job)


@service
def _do_item(item: JobItem, job: Job) -> None:
    lock_tenant(job.tenant)
    family = lock_run_family(item.run)
    job = lock_job(job)
    pending = job.items.filter(run__in=family, outcome=Outcome.PENDING)
    if not job.is_active or not pending.exists():
        return
    outcome = Outcome.GONE
    if family[0].status != Run.Status.ERASED:
        outcome = kept_families(job.tenant_id, family, job).get(root_of(item.run), Outcome.ERASED)
    if outcome == Outcome.ERASED:
        related_data.erase_holds_going_with(family)
        erase_family(family, cause=Tombstone.Cause.ERASURE, job=job)
    done = F("steps_done") + pending.update(outcome=outcome)
    Job.objects.filter(id=job.id).update(steps_done=done, touched_at=timezone.now())


@service
def _erase_what_names_the_subject(job: Job) -> None:
    tenant = lock_tenant(job.tenant)
    job = lock_job(job)
    subject = Subject.of(job)
    if not job.is_active or not job.own_stream_id or subject is None:
        return
    listed = job.items.exclude(outcome__in=[Outcome.RESTRICTED, Outcome.GROWN]).values("run")
    others = subject.runs(tenant.runs.exclude(status=Run.Status.ERASED)).exclude(id__in=listed)
    masking = runs_masking(others, subject.reference) if subject.without_reveal else []
    unfound = set(map(root_of, masking))
    for run in others.exclude(left_out__job=job).order_by("id"):
        note_left_out(lock_run(run), job, subject.noun, is_masked=root_of(run) in unfound)
    if job.items.exclude(run__status=Run.Status.ERASED).exists():
        return
    related_data.erase_released_holds(tenant, subject.scope, subject.reference, asker=job.asked_by)
    for key in subject.pinned_keys(tenant):
        related_data.erase_pin(key)
    related_data.erase_request(job, keep=Subject(subject.scope).as_request())


@service
def _end(job: Job) -> None:
    job = lock_job(job)
    if job.is_active:
        end_job(job, Job.Status.DONE)
