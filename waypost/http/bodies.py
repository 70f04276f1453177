"""Receive a request's whole body before Django runs, so that a slow sender holds no desk."""

from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.exceptions import SuspiciousOperation


class BodyCutShort(SuspiciousOperation):
    """The caller hung up before it had sent what it announced."""


class _LengthCheckedInput(BytesIO):
    """granian reports a lost connection as the body's end, which would turn 1200 into 12."""

    def read(self, size: int | None = -1) -> bytes:
        """Django never asks for more than is left of the Content-Length."""
        content = super().read(size)
        if len(content) < (size or 0):
            raise BodyCutShort
        return content


class Body:
    def __init__(self, environ: dict[str, Any]) -> None:
        self._stream, self._content = environ["wsgi.input"], b""
        length = environ.get("CONTENT_LENGTH", "")
        # Chunks have no length, and HTTP/2 may leave it out.
        self._has_length = bool(length) or environ["REQUEST_METHOD"] in ("GET", "HEAD")
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if self._has_length:
            announced = int(length) if length.isdecimal() else 0
            # One that is too large is refused by its length alone.
            self.most_bytes = announced if announced <= limit else 0
        else:
            # One byte past the limit is enough for the body to be refused as too large.
            self.most_bytes = limit + 1

    def may_exceed(self, size: int) -> bool:
        """Without a length, this receives that much to find out."""
        if not self._has_length:
            self.receive(size + 1)
        return self.most_bytes > size

    def receive(self, up_to: int | None = None) -> None:
        wanted = min(up_to or self.most_bytes, self.most_bytes)
        if len(self._content) < wanted:
            self._content += self._stream.read(wanted - len(self._content))
            if len(self._content) < wanted:
                self.most_bytes = len(self._content)

    def put_into(self, environ: dict[str, Any]) -> dict[str, Any]:
        """A copy, since Django changes it and a request may be begun again."""
        environ = environ | {"wsgi.input": _LengthCheckedInput(self._content)}
        if not self._has_length:
            environ["CONTENT_LENGTH"] = str(len(self._content))
        return environ
