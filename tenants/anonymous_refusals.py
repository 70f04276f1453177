"""Limit how many anonymous refusals are logged, so that a stranger cannot flood the log."""

from audit.refusals import Refusal
from tenants.rate_counters import count_this_minute
from tenants.tokens import hashed

LOGGED_A_MINUTE = 60


def may_be_logged(refusal: Refusal | None = None) -> bool:
    """Count a refusal of someone who is not signed in and has no working key."""
    if refusal and refusal.stream:
        # A revoked key or link has its own counter, so that a flood of other refusals cannot hide
        # it.
        return count_this_minute(f"anonymous:{refusal.stream.id}:{hashed(refusal.detail)}") == 1
    return count_this_minute("anonymous") <= LOGGED_A_MINUTE
