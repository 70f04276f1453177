"""Anyone who can reach the port can be refused, and must not be able to fill the log that way."""

from audit.refusals import Refusal
from tenants.rate_counters import count_this_minute
from tenants.tokens import hashed

LOGGED_A_MINUTE = 60


def may_be_logged(refusal: Refusal | None = None) -> bool:
    """Count a refusal of someone who is not signed in and has no working key."""
    if refusal and refusal.stream:
        # A key or link that once worked. Counted apart, it neither hides others nor is hidden.
        return count_this_minute(f"anonymous:{refusal.stream.id}:{hashed(refusal.detail)}") == 1
    return count_this_minute("anonymous") <= LOGGED_A_MINUTE
