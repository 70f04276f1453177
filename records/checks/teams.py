"""Teams, and who is in them."""

from django.db.models import F

from audit.chains import PlainEntry
from records.checks.tables import Expected, Table, replays
from tenants.events import Event
from tenants.models import Team

TEAMS = Table(
    "team",
    Team.objects.all(),
    stream=F("tenant__stream"),
    derived={"members": lambda team: set(map(str, team.members.values_list("id", flat=True)))},
)


@replays(Event.TEAM_CREATED)
def _created(expected: Expected, entry: PlainEntry) -> None:
    expected.row(TEAMS, entry.subject_id).update(name=entry.content["team"], members=set())


@replays(Event.TEAM_RENAMED)
def _renamed(expected: Expected, entry: PlainEntry) -> None:
    expected.row(TEAMS, entry.subject_id).update(name=entry.content["team"])


@replays(Event.TEAM_DELETED)
def _deleted(expected: Expected, entry: PlainEntry) -> None:
    del expected.tables[TEAMS][str(entry.subject_id)]


@replays(Event.TEAM_JOINED)
def _joined(expected: Expected, entry: PlainEntry) -> None:
    expected.row(TEAMS, entry.content["team_id"])["members"].add(str(entry.subject_id))


@replays(Event.TEAM_LEFT)
def _left(expected: Expected, entry: PlainEntry) -> None:
    expected.row(TEAMS, entry.content["team_id"])["members"].discard(str(entry.subject_id))
