"""Where the web server listens."""

import errno
import os
import socket
import sys
from argparse import ArgumentParser
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self


@dataclass(frozen=True)
class Address:
    host: str
    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def free(cls, host: str, port: int) -> Self:
        """Raises OSError unless the address can be listened on.

        granian would not notice another Waypost there: it shares the port and half the requests.
        """
        host = host.strip().strip("[]")
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        with socket.socket(family) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind(address)
            return cls(host, ip_address(address[0]), trial.getsockname()[1])

    @property
    def local_host(self) -> str:
        """A name by which this machine reaches the server."""
        if self.ip.is_unspecified:
            return "127.0.0.1" if self.ip.version == 4 else "::1"
        return self.host

    @property
    def local_url(self) -> str:
        host = f"[{self.local_host}]" if ":" in self.local_host else self.local_host
        return f"http://{host}:{self.port}"

    def is_ready(self) -> bool:
        connection = HTTPConnection(self.local_host, self.port, timeout=1)
        try:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def add_address_options(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s")


def take_address(host: str, port: int) -> Address:
    """Exit unless it is free. It becomes the default of WAYPOST_URL, so call this first."""
    try:
        address = Address.free(host, port)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            sys.exit(f"Port {port} is in use. Stop what listens there, or choose another --port.")
        sys.exit(f"Waypost cannot listen on host {host!r}, port {port}: {error}")
    if not os.environ.get("WAYPOST_URL", "").strip():
        os.environ["WAYPOST_URL"] = address.local_url
        if address.ip.is_unspecified:
            print(
                "Other machines are refused until you set WAYPOST_URL to the address that they "
                f"use, such as WAYPOST_URL=http://waypost.example.com:{address.port}",
                file=sys.stderr,
            )
    return address
