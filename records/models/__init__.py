from records.models.pack import Pack
from records.models.verification import Verification

__all__ = ["Pack", "Verification"]
