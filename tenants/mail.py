import logging
from collections.abc import Sequence
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import EmailMessage, get_connection

from tenants.models import Person

logger = logging.getLogger(__name__)


def send_to_each(mails: Sequence[tuple[Person, str, str]]) -> bool:
    """Send (person, subject, body) mails. False means that the server failed: try again later."""
    if not mails:
        return True
    try:
        with get_connection() as connection:
            for person, subject, body in mails:
                try:
                    EmailMessage(subject, body, to=[person.email], connection=connection).send()
                except SMTPRecipientsRefused:
                    logger.warning("The mail server refused the address of %s", person.username)
                except SMTPDataError as error:
                    # Trying again after a final refusal would mail everyone else again and again.
                    if error.smtp_code < 500:
                        raise
                    logger.warning("The mail to %s was refused: %s", person.username, error)
    except OSError as error:
        logger.warning("Mail could not be sent, and will be tried again: %s", error)
        return False
    return True
