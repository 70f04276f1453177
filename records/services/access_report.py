from collections.abc import Iterable

from audit.recording import record
from audit.transactions import service
from checkpoints.models import Run
from records.events import Event
from tenants.access import Caller, Right, require


@service
def view_access_report(runs: Iterable[Run], *, actor: Caller) -> None:
    for run in sorted(runs, key=lambda run: run.stream_id):
        require(actor, Right.READ_LOG, run.tenant_id, stream=run.stream)
        record(run.stream, Event.ACCESS_REPORTED, actor=actor, subject=run.id)
