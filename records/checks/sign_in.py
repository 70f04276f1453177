"""Whose identity opens which account, authenticator apps, and the groups that give roles."""

from allauth.mfa.models import Authenticator
from django.db.models import F, Value

from audit.chains import PlainEntry
from audit.recording import INSTALLATION
from records.checks.access import PEOPLE, TENANTS
from records.checks.tables import Expected, Table, logged, replays
from tenants.events import Event
from tenants.models import GroupMapping
from tenants.services.totp import digest_of

MAPPINGS = Table("group mapping", GroupMapping.objects.all(), stream=F("tenant__stream"))
AUTHENTICATORS = {
    kind: Table(
        f"the {noun} of person",
        Authenticator.objects.filter(type=kind),
        stream=Value(INSTALLATION),
        key="user_id",
        derived={"secret": digest_of},
    )
    for kind, noun in {"totp": "authenticator app", "recovery_codes": "recovery codes"}.items()
}


@replays(Event.TOTP_REQUIRED)
def _totp_required(expected: Expected, entry: PlainEntry) -> None:
    expected.only(TENANTS).update(requires_totp=entry.content["after"])


@replays(
    Event.IDENTITY_BOUND,
    Event.IDENTITY_UNBOUND,
    Event.TOTP_SET_UP,
    Event.RECOVERY_CODE_USED,
    Event.RECOVERY_CODES_RENEWED,
)
def _account_changed(expected: Expected, entry: PlainEntry) -> None:
    if entry.stream_id == INSTALLATION:
        expected.row(PEOPLE, entry.subject_id).update(logged(entry))
        for kind, digest in entry.content.get("digests", {}).items():
            expected.row(AUTHENTICATORS[kind], entry.subject_id).update(secret=digest)


@replays(Event.TOTP_REMOVED)
def _totp_removed(expected: Expected, entry: PlainEntry) -> None:
    if entry.stream_id == INSTALLATION:
        expected.row(PEOPLE, entry.subject_id).update(totp_since=None)
        for table in AUTHENTICATORS.values():
            del expected.tables[table][str(entry.subject_id)]


@replays(Event.ACCOUNTS_MERGED)
def _accounts_merged(expected: Expected, entry: PlainEntry) -> None:
    """Move the expected authenticator, not the stored one, so that an altered secret is found."""
    if entry.stream_id != INSTALLATION:
        return
    kept_id, closed_id = str(entry.subject_id), entry.content["merged_id"]
    closed = expected.row(PEOPLE, closed_id)
    apps = {table: expected.tables[table].pop(closed_id, None) for table in AUTHENTICATORS.values()}
    if entry.content["takes_app"]:
        expected.row(PEOPLE, kept_id).update(totp_since=closed["totp_since"])
        for table, facts in apps.items():
            expected.row(table, kept_id).update(facts or {})
    for person in expected.rows(PEOPLE):
        if person is closed or person.get("merged_into_id") == closed_id:
            person.update(merged_into_id=kept_id)
    closed.update(is_active=False, is_operator=False, issuer="", subject="", totp_since=None)


@replays(Event.GROUP_MAPPED, Event.TEAM_MAPPED)
def _group_mapped(expected: Expected, entry: PlainEntry) -> None:
    facts = {"team_id": None} | logged(entry, "group", "role")
    expected.row(MAPPINGS, entry.subject_id).update(facts, added_by_id=entry.actor_id)


@replays(Event.GROUP_UNMAPPED, Event.TEAM_UNMAPPED)
def _group_unmapped(expected: Expected, entry: PlainEntry) -> None:
    del expected.tables[MAPPINGS][str(entry.subject_id)]
