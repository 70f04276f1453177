"""The agents whose restricted runs would have fewer than two readers.

Admins know whom an agent names. They must not learn of runs that were restricted by hand, so no
warning depends on those.
"""

from collections.abc import Collection

from tenants.models import Person, Tenant


def left_alone_without(people: Collection[Person], tenant: Tenant) -> list[str]:
    """A sentence for each agent that would have one reader or none, if these stopped reading."""
    agents = tenant.agents.filter(restricts_to__in=people).distinct().order_by("name")
    warnings = []
    for agent in agents.prefetch_related("restricts_to"):
        left = [each.username for each in agent.restricts_to.all() if each not in people]
        if len(left) < 2:
            who = f"{left[0]} would be alone with" if left else "Nobody could see"
            warnings.append(f"{who} the restricted runs of the agent {agent.name}.")
    return warnings
