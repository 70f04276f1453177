"""Check the right to read an action's grounds, and log the read."""

from audit.recording import record
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.models import Action
from tenants.access import Caller, Right, require


@service
def view_grounds(action: Action, *, actor: Caller) -> None:
    """For people only, since an agent could learn from them how to avoid a warning."""
    require(actor, Right.READ_LOG, action.run.tenant_id, stream=action.stream)
    did = f"read the grounds for the action {action.name}"
    content = {"key": action.key, "name": action.name, "did": did}
    record(action.stream, Event.ACTION_READ, actor=actor, subject=action.id, content=content)
