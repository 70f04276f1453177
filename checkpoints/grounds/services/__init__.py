"""The grounds for a decision, masked. The caller checks the right to read, and logs the read."""

from checkpoints.grounds.services.grounds import Grounds, grounds_of, warnings_of

__all__ = ["Grounds", "grounds_of", "warnings_of"]
