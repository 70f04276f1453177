"""Tell a key what it stands for."""

from audit.refusals import Forbidden
from audit.transactions import service
from checkpoints.visibility.read_log import log_listing
from tenants.access import Caller
from tenants.models import AgentKey


@service
def view_own_key(*, actor: Caller) -> AgentKey:
    """It takes no tool, and a suspended agent may ask too: this is how it learns of either."""
    if not isinstance(actor, AgentKey):
        raise Forbidden("forbidden", "Only an agent can read what its key stands for.")
    log_listing([], "its own tools", actor=actor)
    return actor
