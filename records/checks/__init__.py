"""What verification compares with the log. Importing a module here puts its tables in force."""

from records.checks import access, control, gate, runs, samples, threads, webhooks

__all__ = ["access", "control", "gate", "runs", "samples", "threads", "webhooks"]
