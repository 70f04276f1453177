"""What verification compares with the log. Importing a module here puts its tables in force."""

from records.checks import (
    access,
    control,
    gate,
    keeping,
    recoveries,
    runs,
    samples,
    sign_in,
    threads,
    webhooks,
)

__all__ = [
    "access",
    "control",
    "gate",
    "keeping",
    "recoveries",
    "runs",
    "samples",
    "sign_in",
    "threads",
    "webhooks",
]
