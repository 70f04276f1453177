"""Let an agent read its own name, tools and suspension."""

from audit.refusals import Forbidden
from audit.transactions import service
from checkpoints.visibility.read_log import log_listing
from tenants.access import Caller
from tenants.models import AgentKey


@service
def view_own_key(*, actor: Caller) -> AgentKey:
    """This needs no tool and works while suspended, since it is how an agent learns of both."""
    if not isinstance(actor, AgentKey):
        raise Forbidden("forbidden", "Only an agent can read what its key stands for.")
    log_listing([], "its own tools", actor=actor)
    return actor
