"""Legal holds. Each change takes the tenant's lock, as erasing does, so the two never overlap."""

from django.db.models import QuerySet
from django.utils import timezone

from audit.columns import columns
from audit.recording import open_stream, record
from audit.refusals import Erased, Refusal
from audit.transactions import service
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.models import Hold, Run
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.viewing import reveal_found
from checkpoints.search.queries.references import findable_by, reference_meant, runs_masking
from records.events import Event
from tenants import text
from tenants.access import Caller, Right, may, require
from tenants.models import Person, Tenant
from tenants.services.admin_guards import lock_tenant


@service
def hold_run(run: Run, *, actor: Caller, reason: str) -> Hold:
    require(actor, Right.HOLD, run.tenant_id, stream=run.stream)
    tenant, run = lock_tenant(run.tenant), lock_run(run)
    hold = Hold(tenant=tenant, scope=Hold.Scope.RUN, run=run, stream=run.stream)
    return place_hold(hold, actor, text.prose("reason", reason, required=True))


@service
def hold_reference(
    tenant: Tenant,
    *,
    actor: Caller,
    scope: str,
    reference: str,
    reason: str,
    is_picked: bool = False,
) -> Hold:
    """Hold every run of a case, a customer or a user, later ones too. There need be none yet.

    Typing a masked reference is a reveal, with the hold's reason. Picking it from a run is not.
    """
    require(actor, Right.HOLD, tenant.id)
    typed = text.reference("reference", reference if fold(reference) else "")
    runs: QuerySet[Run] = Run.objects.visible_to(actor).filter(tenant=tenant)
    reason = text.prose("reason", reason, required=True)
    may_reveal = may(actor, Right.REVEAL, tenant.id)
    if not is_picked and not may_reveal:
        runs = findable_by(runs, typed, field="reference")
    reference = reference_meant(runs, scope, typed, field="reference")
    tenant = lock_tenant(tenant)
    if not is_picked and may_reveal:
        masking = runs_masking(runs, reference)
        if masking or mask_text(reference) != reference:
            reveal_found(tenant, masking, "the reference of a hold", actor=actor, reason=reason)
    hold = Hold(tenant=tenant, scope=scope, reference=reference, term=whole(reference))
    hold.stream = open_stream(tenant.log_id, "hold", id=hold.id)
    return place_hold(hold, actor, reason)


def place_hold(hold: Hold, actor: Caller, reason: str) -> Hold:
    """The caller holds the locks. A job's `reason` is logged only as a pointer to the job."""
    assert isinstance(actor, Person)
    hold.placed_by, hold.reason = actor, reason
    hold.save(force_insert=True)
    row = columns(hold, "tenant_id", "scope", "run_id", "reference", "placed_at", "job_id")
    _log(hold, Event.HOLD_PLACED, actor, reason=reason, row=row)
    return hold


@service
def release_hold(hold: Hold, *, actor: Caller, reason: str) -> Hold:
    require(actor, Right.HOLD, hold.tenant_id, stream=hold.stream)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    current = lock_tenant(hold.tenant).holds.filter(id=hold.id).first()
    if current is None:
        raise Erased()
    if current.released_at:
        raise Refusal("hold_released", "This hold was released already.", stream=hold.stream)
    return release_locked_hold(current, actor, reason)


def release_locked_hold(hold: Hold, actor: Person, reason: str) -> Hold:
    hold.released_by, hold.released_at, hold.release_reason = actor, timezone.now(), reason
    hold.save()
    row = columns(hold, "released_at", "release_job_id")
    _log(hold, Event.HOLD_RELEASED, actor, reason=reason, row=row)
    return hold


@service
def view_hold(hold: Hold, *, actor: Caller) -> None:
    require(actor, Right.READ_LOG, hold.tenant_id, stream=hold.stream)
    _log(hold, Event.HOLD_READ, actor)


def _log(hold: Hold, event: Event, actor: Caller, **content: object) -> None:
    record(hold.stream, event, actor=actor, subject=hold.id, content={"what": hold.what, **content})
