"""Journal entries for an account's password, single sign-on identity and authenticator app.

One change has a line in each of the person's tenants. Replaying the first line redoes it.
"""

from datetime import datetime

from allauth.mfa.models import Authenticator

from audit.actors import RECOVERY
from audit.columns import save_columns
from audit.keys.keyed_hashes import conceal, disclose
from audit.models import Entry
from checkpoints.administration.services.account_merge import merge_accounts
from records.journal.kinds import REASON, Facts, Step, content_of, journaled
from tenants.events import Event
from tenants.models import Person
from tenants.services.accounts import record_everywhere, record_for, unlink_identity
from tenants.services.single_sign_on import bind
from tenants.services.totp import digest_of


def _person(step: Step) -> Person:
    person: Person = step.subject(Person)
    step.event.about = person.username
    return person


def _describe_password(entry: Entry) -> Facts:
    stored = Person.objects.values_list("password", flat=True).get(id=str(entry.subject_id))
    return {"secret": conceal(entry.log, stored)}


@journaled(
    {Event.PASSWORD_CHANGED: "Changed a password", Event.PASSWORD_RESET: "Set a new password"},
    describe=_describe_password,
)
def _set_password(step: Step) -> None:
    person, hashed = _person(step), disclose(step.log, step.facts["secret"])
    if person.password != hashed:
        save_columns(person, password=hashed)
        content = {"username": person.username, "reason": REASON}
        record_for(person, Event.PASSWORD_RESET, actor=RECOVERY, **content)


@journaled(
    {Event.IDENTITY_BOUND: "Tied an account to single sign-on, which ends its password"},
    describe=lambda entry: {"secret": conceal(entry.log, entry.content["row"])},
)
def _bind(step: Step) -> None:
    person, identity = _person(step), disclose(step.log, step.facts["secret"])
    issuer, subject = identity["issuer"], identity["subject"]
    if not Person.objects.filter(issuer=issuer, subject=subject).exists():
        bind(person, issuer, subject, actor=RECOVERY)


@journaled({Event.IDENTITY_UNBOUND: "Untied an account from single sign-on"})
def _untie(step: Step) -> None:
    unlink_identity(_person(step), actor=RECOVERY)


@journaled({Event.ACCOUNTS_MERGED: "Merged two accounts"}, describe=content_of("merged_id"))
def _merge(step: Step) -> None:
    kept, closed = _person(step), Person.objects.get(id=step.facts["merged_id"])
    step.event.about = f"{closed.username} into {kept.username}"
    if closed.is_active:
        merge_accounts(kept, closed, actor=RECOVERY)


def _describe_authenticators(entry: Entry) -> Facts:
    """Describe only the authenticators whose digests are in the entry."""
    changed = Authenticator.objects.filter(user=entry.subject_id, type__in=entry.content["digests"])
    secret = conceal(entry.log, {each.type: each.data for each in changed})
    return {"secret": secret, **entry.content.get("row", {})}


@journaled(
    {
        Event.TOTP_SET_UP: "Set up an authenticator app",
        Event.RECOVERY_CODE_USED: "Used up a recovery code",
        Event.RECOVERY_CODES_RENEWED: "Made new recovery codes",
    },
    describe=_describe_authenticators,
)
def _set_authenticators(step: Step) -> None:
    person, wanted = _person(step), disclose(step.log, step.facts["secret"])
    own = Authenticator.objects.filter(user=person, type__in=wanted)
    if dict(own.values_list("type", "data")) == wanted:
        return
    own.delete()
    made = [own.create(user=person, type=kind, data=data) for kind, data in wanted.items()]
    content: Facts = {"digests": {each.type: digest_of(each) for each in made}, "reason": REASON}
    if since := step.facts.get("totp_since"):
        content["row"] = save_columns(person, totp_since=datetime.fromisoformat(since))
    record_everywhere(person, Event(step.event.event), actor=RECOVERY, **content)


@journaled({Event.TOTP_REMOVED: "Removed an authenticator app"})
def _remove_authenticators(step: Step) -> None:
    if (person := _person(step)).totp_since:
        Authenticator.objects.filter(user=person).delete()
        save_columns(person, totp_since=None)
        record_everywhere(person, Event.TOTP_REMOVED, actor=RECOVERY, reason=REASON)
