"""Legal holds. Each change takes the tenant's lock, as erasing does, so the two never overlap."""

from django.db.models import QuerySet
from django.utils import timezone

from audit.columns import columns
from audit.recording import open_stream, record
from audit.refusals import Erased, Refusal
from audit.transactions import service
from checkpoints.content.display.descriptions import Description
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.jobs.services.jobs import require_as_described
from checkpoints.models import Hold, Run
from checkpoints.runs.services.locks import lock_run
from checkpoints.runs.services.viewing import reveal_found
from checkpoints.search.queries.references import findable_by, reference_meant, runs_masking
from checkpoints.visibility.read_log import log_listing
from records.descriptions.holds import describe_hold, describe_release
from records.events import Event
from records.queries.holds import covered_by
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
def preview_hold(
    tenant: Tenant, *, actor: Caller, scope: str, reference: str, reason: str = ""
) -> Description:
    """A masked reference finds its runs only as a reveal, for which the reason is logged."""
    reason = text.prose("reason", reason)
    hold, findable = _drafted(tenant, actor, scope, reference, reason, is_picked=False)
    description = describe_hold(hold, actor, typed=reference, among=findable)
    covered = covered_by(hold, Run.objects.visible_to(actor), found_in=findable)
    log_listing(covered, "the preview of a hold", actor=actor)
    return description


@service
def hold_reference(
    tenant: Tenant,
    *,
    actor: Caller,
    scope: str,
    reference: str,
    reason: str,
    digest: str = "",
    is_picked: bool = False,
) -> Hold:
    """Hold every run of a case, a customer or a user, later ones too. There need be none yet.

    Typing a masked reference is a reveal, with the hold's reason. Picking it from a run is not.
    """
    require(actor, Right.HOLD, tenant.id)
    reason = text.prose("reason", reason, required=True)
    hold, findable = _drafted(lock_tenant(tenant), actor, scope, reference, reason, is_picked)
    require_as_described(
        digest, lambda: describe_hold(hold, actor, typed=reference, among=findable).digest
    )
    hold.stream = open_stream(tenant.log_id, "hold", id=hold.id)
    is_guess = not is_picked and not may(actor, Right.REVEAL, tenant.id)
    return place_hold(hold, actor, reason, without_reveal=is_guess)


def _drafted(
    tenant: Tenant, actor: Caller, scope: str, reference: str, reason: str, is_picked: bool
) -> tuple[Hold, QuerySet[Run]]:
    """An unsaved hold, and the runs in which the actor may find its reference."""
    require(actor, Right.HOLD, tenant.id)
    typed = text.reference("reference", reference if fold(reference) else "")
    runs: QuerySet[Run] = Run.objects.visible_to(actor).filter(tenant=tenant)
    reveals = not is_picked and bool(reason) and may(actor, Right.REVEAL, tenant.id)
    if not is_picked and not reveals:
        runs = findable_by(runs, typed, field="reference")
    reference = reference_meant(runs, scope, typed, field="reference")
    if reveals:
        masking = runs_masking(runs, reference)
        if masking or mask_text(reference) != reference:
            reveal_found(tenant, masking, "the reference of a hold", actor=actor, reason=reason)
    return Hold(tenant=tenant, scope=scope, reference=reference, term=whole(reference)), runs


def place_hold(hold: Hold, actor: Caller, reason: str, *, without_reveal: bool = False) -> Hold:
    """The caller holds the locks. A job's `reason` is logged only as a pointer to the job."""
    assert isinstance(actor, Person)
    hold.placed_by, hold.reason = actor, reason
    hold.save(force_insert=True)
    row = columns(hold, "tenant_id", "scope", "run_id", "reference", "placed_at", "job_id")
    how = {"without_reveal": True} if without_reveal else {}
    _log(hold, Event.HOLD_PLACED, actor, reason=reason, row=row, **how)
    return hold


@service
def release_hold(hold: Hold, *, actor: Caller, reason: str, digest: str = "") -> Hold:
    require(actor, Right.HOLD, hold.tenant_id, stream=hold.stream)
    assert isinstance(actor, Person)
    reason = text.prose("reason", reason, required=True)
    current = lock_tenant(hold.tenant).holds.filter(id=hold.id).first()
    if current is None:
        raise Erased()
    require_in_force(current)
    require_as_described(digest, lambda: describe_release(hold.tenant, [hold], actor).digest)
    return release_locked_hold(current, actor, reason)


def require_in_force(hold: Hold) -> None:
    if hold.released_at:
        raise Refusal("hold_released", "This hold was released already.", stream=hold.stream)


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
