"""What verification compares with the log. Importing a module here puts its tables in force."""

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
