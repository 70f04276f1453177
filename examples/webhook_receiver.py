"""Receive Waypost's webhooks: check each signature, drop repeats, and print the event.

    pip install standardwebhooks
    export WEBHOOK_SECRET=whsec_...
    python examples/webhook_receiver.py --port 9000

Start Waypost with WAYPOST_WEBHOOK_HOSTS=http://127.0.0.1:9000, and add that address as a webhook.
"""

import argparse
import os
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

MOST_BYTES = 10_000

# A real receiver keeps these in its database, in the transaction that acts on the event.
seen: set[str] = set()


def act_on(event: dict[str, Any]) -> None:
    """An event holds ids only. Ask the API for the rest, with a key that may see it."""
    print(event["type"], event["data"], flush=True)


class Receiver(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        self.send_response(self.take())
        self.end_headers()

    def take(self) -> HTTPStatus:
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES:
            return HTTPStatus.BAD_REQUEST
        body = self.rfile.read(int(length))
        try:
            event = Webhook(os.environ["WEBHOOK_SECRET"]).verify(body, dict(self.headers))
        except WebhookVerificationError:
            return HTTPStatus.UNAUTHORIZED
        if self.headers["webhook-id"] not in seen:
            act_on(event)
            seen.add(self.headers["webhook-id"])
        return HTTPStatus.NO_CONTENT


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print the events that Waypost sends.")
    parser.add_argument("--port", type=int, default=9000)
    port = parser.parse_args().port
    if not os.environ.get("WEBHOOK_SECRET"):
        parser.error("set WEBHOOK_SECRET to the secret that Waypost showed for the webhook")
    with HTTPServer(("127.0.0.1", port), Receiver) as server:
        print(f"Listening at http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
