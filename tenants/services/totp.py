"""A second step at sign-in: a code from an authenticator app, or a recovery code."""

import base64
import json
import unicodedata
from uuid import UUID

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.conf import settings
from django.utils import timezone

from audit.actors import NOBODY, Actor
from audit.columns import columns, save_columns
from audit.keys.encryption import decrypt, encrypt
from audit.recording import installation_stream, record
from audit.refusals import Forbidden, Invalid, Refusal
from audit.transactions import service
from tenants import text
from tenants.access import Right, find_member, may
from tenants.events import Event
from tenants.models import Person, Tenant
from tenants.services import lockouts
from tenants.services.accounts import record_everywhere, record_for
from tenants.services.admin_guards import administer, lock_installation
from tenants.services.flags import flag_in_each_tenant, raise_flag
from tenants.tokens import hashed

_ASSOCIATED_DATA = "authenticator secret"
_WRONG = "This code is wrong, or was used already. Wait for the app’s next one and try again."


class SecretsAdapter(DefaultMFAAdapter):
    """Encrypts TOTP secrets with the installation's data key, which survives a key rotation."""

    def encrypt(self, text: str) -> str:
        blob = encrypt(installation_stream().key, text.encode(), associated_data=_ASSOCIATED_DATA)
        return base64.b64encode(blob).decode()

    def decrypt(self, encrypted_text: str) -> str:
        blob = base64.b64decode(encrypted_text)
        return decrypt(installation_stream().key, blob, associated_data=_ASSOCIATED_DATA).decode()

    def get_totp_label(self, user: Person) -> str:
        return f"{user.username} at {settings.WAYPOST_URL.partition('://')[2].split(':')[0]}"


@service
def set_up(secret: str, code: str, *, actor: Person) -> list[str]:
    """Returns the recovery codes, which no page shows again."""
    _lock(actor)
    if actor.totp_since:
        raise Refusal("totp_set_up", "An authenticator app is set up already. Remove it first.")
    totp = TOTP.activate(actor, secret)
    if not totp.validate_code(_digits(code)):
        raise Invalid.field("code", f"{_WRONG} If that fails too, check your device’s clock.")
    save_columns(actor, totp_since=timezone.now())
    recovery = RecoveryCodes.activate(actor)
    _record_change(actor, Event.TOTP_SET_UP, row=columns(actor, "totp_since"))
    return list(recovery.generate_codes())


@service
def check_code(
    person: Person, code: str, *, address: str, actor: Actor = NOBODY, field: str = "code"
) -> None:
    """Refuses unless the code is right, and spends it."""
    _lock(person)
    details = {"username": person.username, "address": address}
    if not lockouts.count_code(person):
        record_for(person, Event.LOCKED_OUT, actor=actor, **details)
        raise _logged_already(field, lockouts.locked("codes"))
    for authenticator in Authenticator.objects.filter(user=person):
        if (checker := authenticator.wrap()).validate_code(_digits(code)):
            lockouts.clear_code_failures(person)
            if isinstance(checker, RecoveryCodes):
                left = len(checker.get_unused_codes())
                _record_change(person, Event.RECOVERY_CODE_USED, left=left)
            return
    record_for(person, Event.CODE_FAILED, actor=actor, **details)
    raise _logged_already(field, _WRONG)


@service
def renew_recovery_codes(code: str, *, address: str, actor: Person) -> list[str]:
    check_code(actor, code, address=address, actor=actor)
    Authenticator.objects.filter(user=actor, type=Authenticator.Type.RECOVERY_CODES).delete()
    recovery = RecoveryCodes.activate(actor)
    _record_change(actor, Event.RECOVERY_CODES_RENEWED)
    return list(recovery.generate_codes())


@service
def remove(code: str, *, address: str, actor: Person) -> None:
    check_code(actor, code, address=address, actor=actor)
    _remove(actor, actor)


@service
def reset_as_admin(tenant: Tenant, person_id: UUID, *, reason: str, actor: Person) -> Person:
    """For a lost device. It gives the admin nothing: the password or the provider still decides."""
    tenant = administer(tenant, actor)
    person = find_member(tenant, person_id)
    if person == actor:
        raise Forbidden("own_totp", "Use a recovery code, or ask another admin.")
    elsewhere = person.tenantgrant_set.values_list("content_object", flat=True)
    if person.is_operator or not all(may(actor, Right.ADMINISTER, each) for each in elsewhere):
        raise Forbidden(
            "forbidden",
            f"The app of {person.username} guards more than you administer. "
            "Ask whoever runs Waypost to use the command reset_totp.",
        )
    reset(person, reason=reason, actor=actor)
    return person


@service
def reset(person: Person, *, reason: str, actor: Actor) -> None:
    reason = text.prose("reason", reason, required=True)
    _lock(person)
    if not person.totp_since:
        raise Refusal("no_totp", f"{person.username} has no authenticator app set up.")
    flag_in_each_tenant(person, f"removed {person.username}’s authenticator app", actor=actor)
    _remove(person, actor, reason=reason)
    lockouts.clear_code_failures(person)


@service
def set_required(tenant: Tenant, required: bool, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    if required == tenant.requires_totp:
        return
    if required and not actor.totp_since:
        raise Refusal("no_totp", "Set up your own authenticator app first, under Profile.")
    if not required:
        raise_flag(tenant, "stopped requiring an authenticator app", actor=actor)
    save_columns(tenant, requires_totp=required)
    content = {"before": not required, "after": required}
    record(tenant.stream, Event.TOTP_REQUIRED, actor=actor, content=content)


def recovery_codes_left(person: Person) -> int:
    found = Authenticator.objects.filter(user=person, type=Authenticator.Type.RECOVERY_CODES)
    return sum(len(each.wrap().get_unused_codes()) for each in found)


def digest_of(authenticator: Authenticator) -> str:
    """A hash of the encrypted secret and the used codes, which verification compares."""
    return hashed(json.dumps(authenticator.data, sort_keys=True))


def _record_change(person: Person, event: Event, **content: object) -> None:
    digests = {each.type: digest_of(each) for each in Authenticator.objects.filter(user=person)}
    if event != Event.TOTP_SET_UP:
        # The app's secret has not changed, so this entry must not vouch for what is stored now.
        digests.pop(Authenticator.Type.TOTP, None)
    record_everywhere(person, event, actor=person, digests=digests, **content)


def _remove(person: Person, actor: Actor, **content: str) -> None:
    Authenticator.objects.filter(user=person).delete()
    save_columns(person, totp_since=None)
    record_everywhere(person, Event.TOTP_REMOVED, actor=actor, **content)


def _lock(person: Person) -> None:
    """With two concurrent uses of a code, the second waits for this lock and finds the code
    used."""
    lock_installation()
    person.refresh_from_db(fields=["totp_since"])


def _digits(code: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code)))


def _logged_already(field: str, message: str) -> Invalid:
    """A refusal whose own entry has been written, and must commit."""
    refusal = Invalid.field(field, message)
    refusal.keep_changes = refusal.recorded = True
    return refusal
