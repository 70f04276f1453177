from records.models.verification import Verification

__all__ = ["Verification"]
