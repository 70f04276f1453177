"""How the tables say who may use a route. Whoever is not named must be refused."""

from dataclasses import dataclass, field

REVIEWERS = frozenset({"reviewer", "revealer"})
READERS = REVIEWERS | {"auditor"}
ADMIN = frozenset({"admin"})
STAFF = READERS | ADMIN
AGENT = frozenset({"agent"})
# The key of a replay, which reaches only that replay and its forks.
CANDIDATE = frozenset({"candidate"})
REVEALER = frozenset({"revealer"})
OPERATOR = frozenset({"operator"})
# They pass only where a route names no object, and must then find nothing of ours.
OUTSIDER = frozenset({"outsider"})
OTHER_AGENT = frozenset({"other_agent"})
PEOPLE = STAFF | OPERATOR | OUTSIDER
EVERYONE = PEOPLE | AGENT | OTHER_AGENT | CANDIDATE | {"nobody"}
NO_ONE = frozenset()


@dataclass(frozen=True)
class Door:
    """`send` is a valid body, form or query, so that only access can be why it is refused.

    In it, `{name}` stands for that value of the world. `at` names other values for the path's
    parts than those of the same name.
    """

    who: frozenset
    send: dict = field(default_factory=dict)
    at: dict = field(default_factory=dict)
