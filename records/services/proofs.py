"""Seals and proofs for those who may read the log. They hold hashes, and nothing of any run."""

from django.db.models import QuerySet

from audit.models import Origin, Seal
from audit.recording import record
from audit.refusals import Invalid, find_one
from audit.seals import trees
from audit.transactions import service
from records.events import Event
from tenants.access import Caller, Right, require
from tenants.models import Tenant


@service
def view_seals(tenant: Tenant, *, actor: Caller) -> QuerySet[Seal]:
    _log_reading(tenant, actor, "the seals")
    return Seal.objects.filter(origin__log=tenant.log_id).select_related("origin__log")


@service
def prove_inclusion(
    tenant: Tenant, *, actor: Caller, index: int, size: int | None = None, origin: int | None = None
) -> tuple[Seal, list[bytes]]:
    _log_reading(tenant, actor, "an inclusion proof")
    seal = _find_seal(tenant, origin, size)
    if index >= seal.size:
        raise Invalid.field("index", f"This seal covers the leaves 0 to {seal.size - 1}.")
    return seal, trees.inclusion_proof(seal.origin, index, seal.size)


@service
def prove_consistency(
    tenant: Tenant,
    *,
    actor: Caller,
    old_size: int,
    size: int | None = None,
    origin: int | None = None,
) -> tuple[Seal, list[bytes]]:
    _log_reading(tenant, actor, "a consistency proof")
    seal = _find_seal(tenant, origin, size)
    if old_size > seal.size:
        problem = f"This seal covers only {seal.size:,} entries. If you hold a larger one of the"
        raise Invalid.field("old_size", f"{problem} same origin, the log has lost entries.")
    return seal, trees.consistency_proof(seal.origin, old_size, seal.size)


def _find_seal(tenant: Tenant, number: int | None, size: int | None) -> Seal:
    """The newest origin and its newest seal, unless others are named."""
    origins: QuerySet[Origin] = tenant.log.origins.order_by("-number")
    origin = find_one(origins if number is None else origins.filter(number=number), "origin")
    seals = origin.seals.order_by("-number")
    return find_one(seals if size is None else seals.filter(size=size), "seal")


def _log_reading(tenant: Tenant, actor: Caller, what: str) -> None:
    require(actor, Right.READ_LOG, tenant.id)
    record(actor.stream_in(tenant), Event.SEALS_READ, actor=actor, content={"what": what})
