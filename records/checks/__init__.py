"""What verification compares with the log. Importing a module here registers its tables."""

from records.checks import (  # noqa: F401
    access,
    gate,
    jobs,
    recoveries,
    replays,
    retention,
    runs,
    samples,
    sign_in,
    teams,
    threads,
    webhooks,
)
