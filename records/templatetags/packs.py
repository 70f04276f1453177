from typing import Any

from django import template

from audit.refusals import Refusal
from checkpoints.models import Job
from checkpoints.visibility.read_log import log_listing
from records.models import Pack
from records.queries.packs import Scope, runs_in
from records.services.exports import require_access
from tenants.models import Person

register = template.Library()

_RUNS_SHOWN = 50


@register.simple_tag
def pack_details(job: Job, person: Person) -> dict[str, Any]:
    """What an export's job page shows. The runs' names count as a listing."""
    pack = Pack.objects.get(job=job)
    if pack.gone:
        return {"pack": pack}
    runs = list(runs_in(job).with_standing().select_related("agent").order_by("created_at"))
    log_listing(runs[:_RUNS_SHOWN], "the runs of an evidence pack", actor=person)
    why_not = ""
    try:
        require_access(pack, runs, person)
    except Refusal as refusal:
        why_not = refusal.detail
    return {
        "pack": pack,
        "scope": Scope.load(pack.scope),
        "total": len(runs),
        "runs": runs[:_RUNS_SHOWN],
        "why_not": why_not,
    }
