"""Receivers on loopback, and an admin who sets webhooks up through the pages."""

import re
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import standardwebhooks

from tenants.models import Topic
from tenants.reading.addresses import read_origins
from tenants.services import outbox


class Receiver:
    """Its port is its own from the start, and refuses connections until `listen()`."""

    def __init__(self):
        self.requests = []
        self.status, self.headers, self.body = 204, {}, b""
        # Called with the handler before each answer.
        self.meanwhile = lambda handler: None
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                receiver.requests.append(SimpleNamespace(body=body, headers=dict(self.headers)))
                receiver.meanwhile(self)
                self.send_response(receiver.status)
                for name, value in receiver.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(receiver.body)

            do_GET = do_POST

            def log_message(self, *line):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.handle_error = lambda *request: None
        self.server.server_bind()
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}"
        self.thread = threading.Thread(target=self.server.serve_forever, args=[0.01])

    def listen(self):
        self.server.server_activate()
        self.thread.start()
        return self

    def close(self):
        if self.thread.is_alive():
            self.server.shutdown()
        self.server.server_close()

    def events(self, secret):
        """What came, as the Standard Webhooks library verifies it."""
        verify = standardwebhooks.Webhook(secret).verify
        return [verify(each.body, each.headers) for each in self.requests]


@pytest.fixture
def new_receiver(settings):
    with ExitStack() as stack:

        def new_receiver(*, allowed=True):
            receiver = stack.enter_context(closing(Receiver()))
            if allowed:
                settings.WEBHOOK_HOSTS |= read_origins(receiver.url)
            return receiver

        settings.WEBHOOK_HOSTS = frozenset()
        yield new_receiver


@pytest.fixture
def receiver(new_receiver):
    return new_receiver().listen()


@pytest.fixture
def hook(admin, receiver):
    """A webhook to `receiver`, for every event."""
    return add(admin.client, receiver.url)


def add(client, address, events=Topic.values):
    page = client.post("/admin/webhooks/new/", data={"address": address, "events": list(events)})
    assert page.status_code == 200, page.text
    url = re.search(r"/admin/webhooks/[0-9a-f-]{36}/", page.text)[0]
    return SimpleNamespace(url=url, secret=secret_on(page))


def secret_on(page):
    return re.search(r"whsec_[\w+/=]+", page.text)[0]


def send():
    """What the workers would do by now."""
    while outbox.send_due():
        pass


def types(receiver, hook):
    send()
    return [event["type"] for event in receiver.events(hook.secret)]
