"""What a framework keeps beside its checkpoints. `states` compares the writes' content."""

from django.db.models import TextField, Value
from django.db.models.functions import Cast, Concat

from audit.chains import PlainEntry
from checkpoints.events import Event
from checkpoints.models import TaskWrites
from records.checks.runs import RUNS
from records.checks.tables import Expected, Table, replays

_PLACE = Concat(
    Cast("entry_id", TextField()), Value("/", TextField()), Cast("position", TextField())
)

WRITES = Table("task output", TaskWrites.objects.only("id").annotate(place=_PLACE), key="place")


@replays(Event.CHECKPOINT_SAVED, Event.WRITES_SAVED)
def _writes_saved(expected: Expected, entry: PlainEntry) -> None:
    for position, _ in enumerate(entry.content.get("writes", ())):
        expected.row(WRITES, f"{entry.id}/{position}")


@replays(Event.CHECKPOINTS_HIDDEN)
def _hidden(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS)["hidden_steps"].update(dict.fromkeys(entry.content["seqs"], entry.id))
