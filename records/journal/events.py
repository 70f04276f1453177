"""Every event that the journal records. Importing a module here registers its events."""

from records.journal import access, accounts, holds, runs, settings, teams
from records.journal.kinds import KINDS as JOURNALED

__all__ = ["JOURNALED", "access", "accounts", "holds", "runs", "settings", "teams"]
