"""Every event that the journal takes. Importing a module here puts its events in force."""

from records.journal import access, accounts, holds, runs, settings
from records.journal.kinds import KINDS as JOURNALED

__all__ = ["JOURNALED", "access", "accounts", "holds", "runs", "settings"]
