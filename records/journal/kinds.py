"""How an event joins the journal.

    @journaled({Event.NETWORK_CHANGED: "Changed a network"}, describe=content_of("agent_ids"))
    def _change_network(step: Step) -> None: ...

`describe` gives the line's facts, or None if this entry needs no line. They hold no content, and
references only through `audit.keys.keyed_hashes`. The function does it again after a recovery, with
the entry that verification expects. It may be called for what holds already.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from django.db.models import Model

from audit.actors import RECOVERY
from audit.models import Entry, Log, Stream
from audit.recording import record
from checkpoints.models import GapEvent, Run
from tenants.models import Tenant

Facts: TypeAlias = dict[str, Any]
Describe: TypeAlias = Callable[[Entry], Facts | None]
Redo: TypeAlias = Callable[["Step"], None]

REASON = "This was done after the backup that Waypost was recovered from. Its reason is lost."


@dataclass(frozen=True)
class Kind:
    words: str
    describe: Describe
    redo: Redo


KINDS: dict[str, Kind] = {}


@dataclass
class Step:
    """One line as it is replayed. Its function may set `about` and `outcome` on `event`."""

    event: GapEvent
    log: Log
    # Locked, for a line about a run.
    run: Run | None = None

    @property
    def facts(self) -> Facts:
        facts: Facts = self.event.facts
        return facts

    @property
    def tenant(self) -> Tenant:
        return Tenant.objects.get(log=self.log)

    def subject(self, model: type[Model]) -> Any:
        """Raises `ObjectDoesNotExist` for a row that was created after the backup."""
        return model._default_manager.get(pk=self.event.subject_id)

    def record(self, stream: Stream, event: str | None = None, /, **content: object) -> None:
        content = {"reason": REASON, **content}
        subject = self.event.subject_id
        record(stream, event or self.event.event, actor=RECOVERY, subject=subject, content=content)


def journaled(words: Mapping[Any, str], *, describe: Describe = lambda _: {}) -> Callable[..., Any]:
    def register(redo: Redo) -> Redo:
        KINDS.update({str(event): Kind(said, describe, redo) for event, said in words.items()})
        return redo

    return register


def content_of(*names: str) -> Describe:
    return lambda entry: {name: entry.content[name] for name in names}
