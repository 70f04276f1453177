"""A server that keeps back its answer to a form until the button has been clicked again.

It works on the test's own database connection, so a savepoint undoes whatever a form did.
"""

import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Queue
from socketserver import ThreadingMixIn
from typing import NamedTuple
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection, connections
from django.test.client import ClientHandler

from tests.browser import TIMEOUT_MILLISECONDS

_SECONDS = TIMEOUT_MILLISECONDS / 1000
# Without its styles and pictures, a page loads in a fraction of the time.
_FILES = re.compile(rb"<(?:link|img) [^>]*>|<script [^>]*></script>")
_NO_ICON = b'<head><link rel="icon" href="data:,">'
_MIDDLE = """button => {
  for (const menu of document.querySelectorAll("details")) menu.open = menu.contains(button);
  button.scrollIntoView({ block: "center" });
  const { x, y, width, height } = button.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""


@dataclass
class Sent:
    """How one POST was answered, and how many rows each table had afterwards."""

    status: int
    location: str
    is_download: bool
    body: str
    rows: dict


class Arrival(NamedTuple):
    method: str
    status: int
    body: str


class _Quiet(WSGIRequestHandler):
    def log_message(self, *words):
        pass


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Site:
    def __init__(self, *, is_bare):
        self._is_bare = is_bare
        self._django, self._database = (
            ClientHandler(enforce_csrf_checks=True),
            connections["default"],
        )
        self._turn, self._may_answer = threading.Lock(), threading.Event()
        self._sent = Queue()
        self._may_answer.set()

    def __call__(self, environ, start_response):
        with self._turn:
            connections["default"] = self._database
            answer = self._django(environ)
            body = answer.getvalue()
            if self._is_bare:
                body = _FILES.sub(b"", body).replace(b"<head>", _NO_ICON)
                del answer["Content-Length"]
            text = body.decode(errors="replace")
            self._last = Arrival(environ["REQUEST_METHOD"], answer.status_code, text)
            if is_form := environ["REQUEST_METHOD"] == "POST":
                where, is_download = answer.get("Location", ""), "Content-Disposition" in answer
                self._sent.put(Sent(answer.status_code, where, is_download, text, _count_rows()))
        if is_form:
            self._may_answer.wait(_SECONDS)
        cookies = [("Set-Cookie", each.OutputString()) for each in answer.cookies.values()]
        start_response(f"{answer.status_code} {answer.reason_phrase}", [*answer.items(), *cookies])
        return [body]

    def double_click(self, page, button):
        """Both sendings, and the page that the browser ends on. It never gets the first answer."""
        middle = button.evaluate(_MIDDLE)
        self._may_answer.clear()
        try:
            page.mouse.click(*middle)
            first = self._sent.get(timeout=_SECONDS)
            page.mouse.click(*middle)
            second = self._sent.get(timeout=_SECONDS)
        except BaseException:
            self._may_answer.set()
            raise
        if second.is_download:
            with page.expect_download():
                self._may_answer.set()
            return first, second, None
        with page.expect_event("load"):
            self._may_answer.set()
        return first, second, self._last


@contextmanager
def serving(*, is_bare=False):
    """A bare site has no styles or scripts."""
    site = Site(is_bare=is_bare)
    connection.inc_thread_sharing()
    with make_server("127.0.0.1", 0, site, _Server, _Quiet) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
            connection.dec_thread_sharing()


def _count_rows():
    models = apps.get_models(include_auto_created=True)
    tables = {model._meta.db_table for model in models if model is not Session}
    counts = " UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in tables)
    with connection.cursor() as cursor:
        cursor.execute(counts)
        return dict(cursor.fetchall())
