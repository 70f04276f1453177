"""Recoveries, and the changes to runs that only a recovery makes."""

from django.db.models import F

from audit.chains import PlainEntry
from checkpoints.events import Event as RunEvent
from checkpoints.models import Action, Recovery, Review, Run
from records.checks.gate import ACTIONS, REVIEWS
from records.checks.runs import RUNS
from records.checks.tables import About, Expected, Table, logged, replay_columns, replays
from records.events import Event

RECOVERIES = Table("recovery", Recovery.objects.all(), stream=F("tenant__stream"))

replay_columns(RECOVERIES, Event.RECOVERY_CONFIRMED, Event.RECOVERY_ENDED)


@replays(Event.RECOVERY_STARTED)
def _started(expected: Expected, entry: PlainEntry) -> None:
    recovery = expected.row(RECOVERIES, entry.subject_id)
    recovery.update(logged(entry), confirmed_by_id=None, confirmed_at=None)
    recovery.update(ended_by_id=None, ended_at=None)


@replays(RunEvent.STOP_LIFTED)
def _stop_lifted(expected: Expected, entry: PlainEntry) -> None:
    expected.only(RUNS).update(status=Run.Status.RUNNING)


@replays(RunEvent.REJECTED_AGAIN)
def _rejected_again(expected: Expected, entry: PlainEntry) -> None:
    review, head_seq = expected.row(REVIEWS, entry.subject_id), expected.only(RUNS)["head_seq"]
    review.update(status=Review.Status.REJECTED, closed_at=About(entry), closed_at_seq=head_seq)
    action = expected.row(ACTIONS, review["action_id"])
    action.update(status=Action.Status.REJECTED, approved_at=None)
