"""Make sure that Django reads a request's whole body, which under granian it otherwise may not."""

from io import BytesIO
from typing import Any, BinaryIO

from django.conf import settings
from django.core.exceptions import SuspiciousOperation


class BodyCutShort(SuspiciousOperation):
    """The caller hung up before it had sent what it announced."""


class _LengthCheckedInput:
    """granian reports a lost connection as the body's end, which would turn 1200 into 12."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.readline = stream.readline

    def read(self, size: int) -> bytes:
        """Django never asks for more than is left of the Content-Length."""
        content = self._stream.read(size)
        if len(content) < size:
            raise BodyCutShort
        return content


def prepare_body(environ: dict[str, Any]) -> None:
    """Django reads only as far as Content-Length, which chunks lack and HTTP/2 may leave out."""
    if environ.get("CONTENT_LENGTH"):
        environ["wsgi.input"] = _LengthCheckedInput(environ["wsgi.input"])
    elif environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
        # One byte past the limit is enough for the body to be refused as too large.
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ["wsgi.input"], environ["CONTENT_LENGTH"] = BytesIO(body), str(len(body))
