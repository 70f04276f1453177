"""Sign one delivery and post it to its webhook.

`http.client` is used for what it lacks: it follows no redirect and looks for no proxy.
"""

import json
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection

import standardwebhooks
from django.conf import settings
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from audit.keys.encryption import Damaged
from tenants.models import Delivery, Webhook
from tenants.reading.addresses import Address, read_address

GONE = "HTTP 410: the receiver wants no more messages"
# A slip in a receiver's header must not silence a webhook for good.
LONGEST_RETRY_AFTER = timedelta(days=1)

_OVERLOADED = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


@dataclass(frozen=True)
class Outcome:
    words: str
    status: int | None = None
    retry_after: timedelta = timedelta()

    @property
    def is_delivered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def is_gone(self) -> bool:
        return self.status == HTTPStatus.GONE

    @property
    def receiver_is_down(self) -> bool:
        """The receiver is down or overloaded, so the next delivery would fail too."""
        return self.status is None or self.status in _OVERLOADED or bool(self.retry_after)


def allowed_address(text: str) -> Address:
    """The one check against the operator's list. A ValueError says why not."""
    address = read_address(text)
    if address.origin not in settings.WEBHOOK_HOSTS:
        raise ValueError(
            f"{address.origin} is not an allowed host. "
            "The operator can add it to WAYPOST_WEBHOOK_HOSTS."
        )
    return address


def post(webhook: Webhook, delivery: Delivery) -> Outcome:
    message = {
        "type": delivery.event,
        "timestamp": delivery.created_at.isoformat(timespec="microseconds"),
        "data": delivery.ids,
    }
    body = json.dumps(message, separators=(",", ":"), sort_keys=True)
    try:
        address = allowed_address(webhook.whole_address)
        headers = _headers(webhook, delivery, body)
    except ValueError as error:
        return Outcome(f"Not sent: {error}")
    except Damaged:
        return Outcome("Not sent: the stored secret is damaged. Ask an operator to run verify_log.")
    try:
        status, retry_after = _exchange(address, body, headers)
    except (OSError, HTTPException) as error:
        return Outcome(_in_words(error))
    if status == HTTPStatus.GONE:
        return Outcome(GONE, status)
    aside = ", a redirect, which Waypost does not follow" if 300 <= status < 400 else ""
    wait = _read_retry_after(retry_after) if status >= 300 else timedelta()
    return Outcome(f"HTTP {status}{aside}", status, wait)


def _read_retry_after(text: str) -> timedelta:
    """Seconds or a date. Anything else asks for no wait."""
    if text.isascii() and text.isdigit():
        seconds = float(text)
    else:
        seconds = (parse_http_date_safe(text) or 0) - timezone.now().timestamp()
    return timedelta(seconds=min(max(seconds, 0), LONGEST_RETRY_AFTER.total_seconds()))


def _headers(webhook: Webhook, delivery: Delivery, body: str) -> dict[str, str]:
    now = timezone.now()
    secrets = [webhook.secret, *([webhook.old_secret] if webhook.old_secret_signs else [])]
    return {
        "content-type": "application/json",
        "user-agent": "Waypost",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            standardwebhooks.Webhook(secret).sign(delivery.message_id, now, body)
            for secret in secrets
        ),
    }


def _exchange(address: Address, body: str, headers: dict[str, str]) -> tuple[int, str]:
    """Return the answer's status and its Retry-After. Its body is never read."""
    scheme, host, port = address.origin
    seconds = settings.WEBHOOK_TIMEOUT_SECONDS
    deadline = time.monotonic() + seconds
    kind = HTTPSConnection if scheme == "https" else HTTPConnection
    with closing(kind(host.strip("[]"), port, timeout=seconds)) as connection:
        connection.connect()
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        # The socket's own timeout starts again with every byte that trickles in.
        timer = threading.Timer(left, _hang_up, [connection.sock])
        timer.start()
        try:
            connection.request("POST", address.target, body.encode(), headers)
            with connection.getresponse() as answer:
                return answer.status, answer.getheader("retry-after", "").strip()
        except (OSError, HTTPException):
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            raise
        finally:
            timer.cancel()


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        # A TLS socket's own method would drop the encryption under the thread that is using it.
        socket.socket.shutdown(line, socket.SHUT_RDWR)


def _in_words(error: Exception) -> str:
    """Describe the error without its own text, which may quote the receiver's response."""
    match error:
        case TimeoutError():
            return f"No answer within {settings.WEBHOOK_TIMEOUT_SECONDS} s"
        case ConnectionRefusedError():
            return "The connection was refused"
        case socket.gaierror():
            return "The host's name was not found"
        case ssl.SSLCertVerificationError():
            return "The receiver's certificate is not trusted"
        case ssl.SSLError():
            return "No TLS connection could be agreed"
    return "The connection failed, or the answer was not HTTP"
