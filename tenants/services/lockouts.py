"""Five wrong passwords, or five wrong codes, lock an account for a while. allauth counts them."""

from typing import Any

from allauth.core.internal import ratelimit
from django.conf import settings
from django.http import HttpRequest

from tenants.models import Person


def locked(what: str) -> str:
    return (
        f"Sign-in is locked after too many wrong {what}. Wait {settings.LOCKOUT_MINUTES} "
        "minutes and try again."
    )


def count_code(person: Person) -> bool:
    """Count an attempt, and say whether it may be made."""
    return bool(ratelimit.consume(**_counter("code_failed", str(person.id))))


def clear_code_failures(person: Person) -> None:
    ratelimit.clear(**_counter("code_failed", str(person.id)))


def clear_password_failures(person: Person) -> None:
    ratelimit.clear(**_counter("login_failed", person.username.lower()))


def _counter(action: str, key: str) -> dict[str, Any]:
    """allauth requires a request, but does not use it for a limit by account."""
    return {
        "request": HttpRequest(),
        "app": "allauth.account",
        "action": action,
        "config": {action: settings.LOCKOUT_RATE},
        "key": key,
    }
