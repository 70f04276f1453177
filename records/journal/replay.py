"""Do again, in order, what the journal says was done for safety after the backup."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction

from audit.database import OUTAGES
from audit.models import Log
from checkpoints.models import GapEvent, Recovery, Run
from checkpoints.runs.services.locks import lock_run_even_if_erased
from records.journal.events import JOURNALED
from records.journal.files import Line
from records.journal.kinds import Step
from records.journal.signing import LaterJournal
from records.journal.writing import replaying
from tenants.models import Person

Outcome = GapEvent.Outcome
# These facts have columns of their own, by which the gate and the page find an event.
_COLUMNS = ("run_id", "run_hash", "claim_hash")


def replay_lines(
    lines: Iterable[Line], recoveries: Mapping[UUID, Recovery], *, erased: Collection[UUID]
) -> list[str]:
    """`recoveries` is by log, and `erased` has the runs that were erased in the gap.

    Returns what could not be done again. Call it in a transaction.
    """
    ordered = sorted(lines, key=lambda line: (line.origin, line.entry, line.at))
    logs = {str(log.id): log for log in Log.objects.all()}
    people = {str(person.id): person for person in Person.objects.all()}
    restricted = {line.facts["run_id"] for line in ordered if line.facts.get("restricted")}
    troubles = []
    for line in ordered:
        if line.event not in JOURNALED:
            raise LaterJournal(
                f"{line.path} tells of {line.event}, which takes a newer version of Waypost. "
                "Install that, and recover again."
            )
        event, log = _event_of(line), logs[line.log]
        if event.run_id in erased:
            continue
        event.person = people.get(line.person or "")
        event.restricted = line.facts.get("run_id") in restricted
        # The installation's own log has no Recovery page.
        if recovery := recoveries.get(log.id):
            event.recovery = recovery
        try:
            with transaction.atomic():
                _replay(Step(event, log))
        except OUTAGES:
            raise
        # One damaged run or account must not cost the whole recovery.
        except Exception as error:
            event.outcome = Outcome.LEFT_TO_PEOPLE
            troubles.append(f"{line.path} ({line.event}) was not replayed: {error!r}.")
        if recovery:
            event.facts.pop("secret", None)
            event.save()
    return troubles


def _event_of(line: Line) -> GapEvent:
    facts = line.facts
    return GapEvent(
        event=line.event,
        at=datetime.fromisoformat(line.at),
        subject_id=UUID(line.subject) if line.subject else None,
        facts={name: facts[name] for name in facts.keys() - {*_COLUMNS, "restricted"}},
        outcome=Outcome.REDONE,
        run_id=UUID(facts["run_id"]) if "run_id" in facts else None,
        run_hash=facts.get("run_hash", ""),
        claim_hash=facts.get("claim_hash", ""),
    )


def _replay(step: Step) -> None:
    if step.event.run_id:
        if not (run := Run.objects.filter(id=step.event.run_id).only("id").first()):
            step.event.outcome = Outcome.WATCHED if step.event.run_hash else Outcome.NOT_IN_BACKUP
            return
        step.run = lock_run_even_if_erased(run)
    _redo(step)


def _redo(step: Step) -> None:
    try:
        with replaying():
            JOURNALED[step.event.event].redo(step)
    except ObjectDoesNotExist:
        step.event.outcome = Outcome.NOT_IN_BACKUP


def replay_for_run(run: Run) -> None:
    """Replay the lines of a run that the backup lacked, now that its agent has started it again."""
    for event in GapEvent.objects.filter(run_id=run.id).order_by("id"):
        _redo(Step(event, run.tenant.log, run))
