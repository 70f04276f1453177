"""An admin confirms that everyone holds what they should. The log keeps what they saw."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict

from django.db.models import QuerySet

from audit.models import Entry
from audit.recording import record
from audit.refusals import Refusal
from audit.transactions import service
from tenants import text
from tenants.events import Event
from tenants.models import Person, Tenant
from tenants.queries.holdings import Holding, holdings
from tenants.services.admin_guards import administer


def digest_of(held: Iterable[Holding]) -> str:
    return hashlib.sha256(repr(sorted(each.terms for each in held)).encode()).hexdigest()


@service
def sign_off(tenant: Tenant, *, actor: Person, digest: str, note: str) -> None:
    tenant = administer(tenant, actor)
    held = holdings(tenant)
    if digest != digest_of(held):
        detail = "Access changed while you were reading. Look at the list as it is now, then sign."
        raise Refusal("access_changed", detail)
    content = {
        "count": len({each.holder_id for each in held}),
        "reason": text.prose("note", note),
        "holdings": [asdict(each) | {"terms": each.terms} for each in held],
    }
    record(tenant.stream, Event.ACCESS_SIGNED_OFF, actor=actor, content=content)


def sign_offs(tenant: Tenant) -> QuerySet[Entry]:
    return tenant.stream.entries.filter(event=Event.ACCESS_SIGNED_OFF).order_by("-seq")
