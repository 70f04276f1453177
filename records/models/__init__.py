# ruff: noqa: F401 - these imports are what the package offers
from records.models.erasure import JournalDue, LeftOut
from records.models.journal import LineDue
from records.models.pack import Pack, PackChunk
from records.models.retention import Retention
from records.models.verification import Verification
