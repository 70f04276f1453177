"""The actors that log entries name: people, agents and the system."""

from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from audit.models import Stream


@dataclass(frozen=True)
class Identity:
    kind: str
    id: UUID | None
    name: str

    @property
    def identity(self) -> "Identity":
        return self

    def own_stream(self) -> Stream | None:
        return None


class Actor(Protocol):
    @property
    def identity(self) -> Identity: ...

    def own_stream(self) -> Stream | None:
        """The stream for entries about only this actor. None means the installation's stream."""


SYSTEM = Identity("system", None, "Waypost")
COMMAND_LINE = Identity("system", None, "the command line")
RECOVERY = Identity("system", None, "the recovery")
NOBODY = Identity("nobody", None, "someone unknown")
