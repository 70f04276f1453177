"""Which runs an export is about."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

from django.conf import settings
from django.db.models import Sum

from audit.refusals import Invalid
from checkpoints.models import Checkpoint, Job, Run
from checkpoints.models.run import RunQuerySet
from checkpoints.search.queries.references import (
    filed_under,
    look_up_pasted,
    noun_of,
    reference_meant,
)
from checkpoints.visibility.lookups import runs_for
from tenants import text
from tenants.access import Caller
from tenants.models import Tenant


@dataclass(frozen=True)
class Scope:
    """What was asked for: a "run", "case", "customer", "user" or "list". It is not masked yet."""

    kind: str
    found: list[str]
    missing: list[str] = field(default_factory=list)

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def load(cls, stored: bytes) -> Self:
        return cls(**json.loads(stored))


@dataclass(frozen=True)
class Selection:
    tenant: Tenant
    scope: Scope
    runs: list[Run]


def select_run(run: Run) -> Selection:
    return Selection(run.tenant, Scope("run", [run.name]), [run])


def select_filed(tenant: Tenant, actor: Caller, subject: str, reference: str) -> Selection:
    """`subject` is "case", "customer" or "user_id". A run past the limit is enough to refuse it."""
    visible = runs_for(actor).filter(tenant=tenant)
    reference = reference_meant(visible, subject, text.reference(subject, reference), field=subject)
    filed = filed_under(visible, subject, reference)
    if not (runs := list(filed[: settings.MAX_PACK_RUNS + 1])):
        raise Invalid.field(subject, f"No run that you may see has this {subject}.")
    return Selection(tenant, Scope(noun_of(subject), [reference]), runs)


def select_pasted(tenant: Tenant, actor: Caller, pasted: str) -> Selection:
    runs = Run.objects.visible_to(actor).filter(tenant=tenant)
    lookup = look_up_pasted(runs, text.storable("references", pasted))
    if not lookup.found:
        raise Invalid.field("references", "No run that you may see has one of these references.")
    return Selection(tenant, Scope("list", list(lookup.found), lookup.missing), lookup.runs)


def runs_in(job: Job) -> RunQuerySet:
    return Run.objects.filter(id__in=job.items.values("run"))


def state_bytes(runs: list[Run]) -> int:
    return Checkpoint.objects.filter(run__in=runs).aggregate(size=Sum("size"))["size"] or 0
