from records.models.erasure import JournalDue, LeftOut
from records.models.journal import LineDue
from records.models.pack import Pack
from records.models.retention import Retention
from records.models.verification import Verification

__all__ = ["JournalDue", "LeftOut", "LineDue", "Pack", "Retention", "Verification"]
