"""A load balancer on loopback that loses some answers after their change has committed."""

import random
import select
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Proxy(ThreadingHTTPServer):
    def __init__(self, port: int, web_ports: list[int], seed: int) -> None:
        super().__init__(("127.0.0.1", port), _Relay)
        self.web_ports = web_ports
        self.chance = random.Random(seed)
        self.share_to_drop = 0.0
        # Nodes that have failed their health check, as a frozen one does.
        self.taken_out: set[int] = set()
        self.dropped: list[str] = []
        self.cut_short: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    """One request for each connection. To return without writing is to hang up on the client."""

    server: Proxy

    def _relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        ports = [port for port in self.server.web_ports if port not in self.server.taken_out]
        for port in self.server.chance.sample(ports, len(ports)):
            try:
                return self._relay_to(port, body)
            except ConnectionRefusedError:
                continue
            except (OSError, HTTPException):
                return self.server.cut_short.append(self.path)
        return None

    def _relay_to(self, port: int, body: bytes) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as node:
            node.request(self.command, self.path, body, dict(self.headers))
            while not select.select([node.sock], [], [], 0.5)[0]:
                if port in self.server.taken_out:
                    raise TimeoutError
            answer = node.getresponse()
            content = answer.read()
        committed = self.command == "POST" and answer.status < 300
        if committed and self.server.chance.random() < self.server.share_to_drop:
            self.server.dropped.append(self.path)
            return
        with suppress(ConnectionError):
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = _relay

    def log_message(self, *message: Any) -> None:
        pass
