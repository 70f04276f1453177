"""How much each tenant holds, in counts and bytes and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Aggregate, Count, QuerySet, Sum
from django.db.models.functions import Length

from checkpoints.models import Checkpoint, Run
from tenants.models import Agent, Role, Tenant, TenantGrant


@dataclass
class Usage:
    tenant: Tenant
    people: int = 0
    admins: int = 0
    agents: int = 0
    runs: int = 0
    checkpoints: int = 0
    saved_bytes: int = 0
    stored_bytes: int = 0


def usage_of(tenants: Sequence[Tenant]) -> list[Usage]:
    """Restricted runs are left out, as from every count."""
    usage: dict[UUID, Usage] = {tenant.id: Usage(tenant) for tenant in tenants}

    def add(rows: QuerySet[Any], tenant: str, **totals: Aggregate) -> None:
        groups = rows.filter(**{f"{tenant}__in": tenants}).values(tenant).annotate(**totals)
        for group in groups:
            vars(usage[group.pop(tenant)]).update(group)

    grants = TenantGrant.objects.all()
    add(grants, "content_object", people=Count("user", distinct=True))
    add(grants.filter(permission__codename=Role.ADMIN), "content_object", admins=Count("user"))
    add(Agent.objects.all(), "tenant", agents=Count("id"))
    add(
        Run.objects.filter(restricted=False, replay=None).exclude(status=Run.Status.ERASED),
        "tenant",
        runs=Count("id"),
    )
    add(
        Checkpoint.objects.filter(run__restricted=False, run__replay=None),
        "run__tenant",
        checkpoints=Count("id"),
        saved_bytes=Sum("size"),
        stored_bytes=Sum(Length("encrypted_state")),
    )
    return list(usage.values())
