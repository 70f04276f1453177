"""What verification compares with the log. Importing a module here registers its tables."""

from records.checks import (
    access,
    gate,
    jobs,
    recoveries,
    retention,
    runs,
    samples,
    sign_in,
    threads,
    webhooks,
)

__all__ = [
    "access",
    "gate",
    "jobs",
    "recoveries",
    "retention",
    "runs",
    "samples",
    "sign_in",
    "threads",
    "webhooks",
]
