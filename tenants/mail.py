"""Send a batch of mails, so that a failure for one person neither loses nor repeats the others."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend

from tenants.models import Person

logger = logging.getLogger(__name__)

_CLOSING = 421
# Waypost's own SMTP login was refused. That is no fault of the recipient, so the mail is retried.
_SIGN_IN_NEEDED = 530
_MOST_BREAKS_IN_A_ROW = 3


def send_to_each(mails: Iterable[tuple[Person, str, str]]) -> Iterator[Person]:
    """Send (person, subject, body) mails, and yield each person as soon as theirs is settled.

    It is settled when the server takes it or refuses it for good. Try the others again later.
    """
    connection, breaks = get_connection(), 0
    try:
        for person, subject, body in mails:
            message = EmailMessage(subject, body, to=[person.email], connection=connection)
            settled = None
            # A server may hang up after so many messages, so a used connection gets a second try.
            while settled is None:
                is_new = connection.open()
                if (settled := _send(message, person)) is None:
                    _close(connection)
                    if is_new is not False:
                        break
            breaks = breaks + 1 if settled is None else 0
            if settled:
                yield person
            elif breaks == _MOST_BREAKS_IN_A_ROW:
                return
    except OSError as error:
        logger.warning("Mail could not be sent, and will be tried again: %s", error)
    finally:
        _close(connection)


def _send(message: EmailMessage, person: Person) -> bool | None:
    """Whether the mail is settled, or None if the connection broke."""
    try:
        message.send()
    except SMTPRecipientsRefused as refusal:
        [(code, _)] = refusal.recipients.values()
    except SMTPDataError as refusal:
        code = refusal.smtp_code
    except OSError as error:
        logger.warning("The mail to %s will be tried again: %s", person.username, error)
        return None
    except ValueError:
        logger.warning("The address of %s is not one that mail can go to", person.username)
        return True
    else:
        return True
    is_final = code >= 500 and code != _SIGN_IN_NEEDED
    verb = "refused" if is_final else "deferred"
    logger.warning("The mail server %s the mail to %s, with %s", verb, person.username, code)
    return None if code == _CLOSING else is_final


def _close(connection: BaseEmailBackend) -> None:
    with suppress(OSError):
        connection.close()
