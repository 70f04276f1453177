"""The exceptions by which a service refuses a call. Each has a stable code, and is logged."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Model, QuerySet

from audit.actors import Actor
from audit.models import Stream
from audit.recording import installation_stream, record

P = ParamSpec("P")
Row = TypeVar("Row", bound=Model)

REFUSED = "request.refused"


class Refusal(Exception):
    """`detail` says what to do; `extra` goes to the caller; only `code` and `detail` are logged.

    `stream` is where the entry belongs, the actor's own if None. With `keep_changes`, what the
    service wrote before refusing commits together with that entry.
    """

    status = 409
    # The words and the address of a link that its page offers.
    onward: tuple[str, str] | None = None

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        stream: Stream | None = None,
        subject: UUID | None = None,
        keep_changes: bool = False,
        **extra: Any,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.stream, self.subject = stream, subject
        self.keep_changes = keep_changes
        self.extra = extra
        self.attempted = ""
        self.recorded = False

    @property
    def detail_for_any_stream(self) -> str:
        """A detail that quotes no input, for the actor's stream, which erasure does not clear."""
        return self.detail

    def record(self, actor: Actor, *, attempted: str = "") -> None:
        """Log this refusal, unless that was done already."""
        if self.recorded:
            return
        attempted = self.attempted or attempted
        with transaction.atomic():
            # A stream that the refused call opened was rolled back with it.
            open_streams = Stream.objects.select_for_update(no_key=True).exclude(wrapped_key=b"")
            stream = self.stream and open_streams.filter(id=self.stream.id).first()
            detail = self.detail if stream else self.detail_for_any_stream
            record(
                stream or actor.own_stream() or installation_stream(),
                REFUSED,
                actor=actor,
                subject=self.subject,
                content={"code": self.code, "detail": detail, "attempted": attempted},
            )
        self.recorded = True


class Invalid(Refusal):
    status = 400

    def __init__(self, errors: dict[str, list[str]]) -> None:
        detail = " ".join(f"{field}: {' '.join(said)}" for field, said in errors.items())
        super().__init__("invalid", detail, errors=errors)
        self.errors = errors

    @property
    def detail_for_any_stream(self) -> str:
        return "What was sent is not valid."

    @classmethod
    def field(cls, name: str, message: str) -> "Invalid":
        return cls({name: [message]})


class Unauthenticated(Refusal):
    status = 401

    def __init__(self, detail: str, *, stream: Stream | None = None) -> None:
        super().__init__("unauthenticated", detail, stream=stream)


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """One answer for "missing" and "not yours"."""

    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}, or it is not yours to see.")


class Erased(Refusal):
    status = 410

    def __init__(self, *, logged_as: Refusal | None = None) -> None:
        detail = "A run is erased whole, and cannot be brought back. The log shows when."
        super().__init__("erased", detail)
        self.logged_as = logged_as

    def record(self, actor: Actor, *, attempted: str = "") -> None:
        """Log `logged_as` if given, so that the actor's stream does not reveal the erased run."""
        if self.logged_as:
            self.logged_as.record(actor, attempted=self.attempted or attempted)
        else:
            super().record(actor, attempted=attempted)


class TooLarge(Refusal):
    status = 413

    def __init__(self, what: str, limit: int) -> None:
        super().__init__("too_large", f"{what} is over the limit of {limit:,} bytes.", limit=limit)


def why_not(check: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> str:
    """What a check would refuse with, or "" if it passes, so that a page can say so beforehand."""
    try:
        check(*args, **kwargs)
    except Refusal as refusal:
        return refusal.detail
    return ""


def find_one(rows: QuerySet[Row], what: str) -> Row:
    """The first of the rows. If there is none, the refusal says that there is no such `what`."""
    if row := rows.first():
        return row
    raise NotFound(what)
