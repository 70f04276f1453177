"""Replays, their sign-offs and their cases."""

from django.db.models import F
from django.db.models.functions import Coalesce

from audit.chains import PlainEntry
from checkpoints.events import Event
from checkpoints.models import Replay, ReplayCase
from records.checks.tables import Expected, Table, logged, replay_columns, replays

REPLAYS = Table("replay", Replay.objects.all(), stream=F("tenant__stream"))
CASES = Table(
    "case",
    ReplayCase.objects.select_related("fork__stream", "source__stream"),
    stream=Coalesce("fork__stream", "source__stream"),
)

replay_columns(REPLAYS, Event.VERSION_NAMED, Event.VERSION_ACCEPTED, Event.VERSION_REFUSED)
replay_columns(CASES, Event.CASE_STARTED, Event.CASE_REREAD)


@replays(Event.REPLAY_STARTED)
def _started(expected: Expected, entry: PlainEntry) -> None:
    expected.row(REPLAYS, entry.subject_id).update(
        logged(entry), version="", sign_off_id=None, accepted=None
    )


@replays(Event.CASE_MADE)
def _made(expected: Expected, entry: PlainEntry) -> None:
    expected.row(CASES, entry.subject_id).update(
        logged(entry, "why_not_run"), tries=0, earlier_claims=0, reading_names="", live_calls=[]
    )


@replays(Event.CASE_LIVE_CALL)
def _ran_live(expected: Expected, entry: PlainEntry) -> None:
    expected.row(CASES, entry.subject_id)["live_calls"].append(entry.content["name"])


@replays(Event.CASE_JUDGED)
def _judged(expected: Expected, entry: PlainEntry) -> None:
    expected.row(CASES, entry.subject_id).update(logged(entry, "why_not_run"))
