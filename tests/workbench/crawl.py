"""Visit every page: those in the access tables, and whatever they link to."""

import re
from collections import deque
from html.parser import HTMLParser
from io import BytesIO
from mimetypes import guess_type
from typing import NamedTuple
from urllib.parse import parse_qsl, urldefrag, urlencode, urljoin, urlsplit
from zipfile import ZipFile

from audit.models import Entry
from tests.access.api_routes import API
from tests.access.doors import STAFF
from tests.access.page_routes import PAGES

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The values of these choose what kind of thing a page shows.
_KINDS = ("format", "view", "show", "table", "for")


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._texts = [], []
        self.feed(html)
        self.text = "".join(self._texts)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, {name: value or "" for name, value in attributes}))

    def handle_data(self, data):
        self._texts.append(data)

    def links(self):
        for tag, attributes in self.elements:
            if tag == "a" and "href" in attributes:
                yield attributes["href"]
            if "hx-get" in attributes:
                yield attributes["hx-get"]


class Visit(NamedTuple):
    address: str
    kind: str
    body: str
    markup: Markup | None
    logged: set


def route_of(address):
    return _ID.sub("ID", urlsplit(address).path)


def addresses(table, world, who, start="/"):
    """Each GET of the table that one of `who` may make."""
    for route, doors in table.items():
        if (door := doors.get("GET")) and door.who & who:
            path = route.format_map(world | {part: world[name] for part, name in door.at.items()})
            query = urlencode({name: str(v).format_map(world) for name, v in door.send.items()})
            yield f"{start}{path}?{query}".removesuffix("?")


def page_addresses(world):
    return list(addresses(PAGES, world, STAFF | {"operator"}))


def api_addresses(world):
    """Without the exact bytes, which take the right to reveal, and the API's own description."""
    table = {route: doors for route, doors in API.items() if route not in ("schema", "docs")}
    return list(addresses(table, world, {"reviewer"}, "/api/v1/"))


def crawl(client, starts, follow=True):
    """Every start, and each link with a route or a parameter that none had before."""
    waiting = deque(dict.fromkeys(starts))
    seen = set().union(*map(_traits, starts))
    while waiting:
        address = waiting.popleft()
        last = last_entry()
        answer = client.get(address)
        assert answer.status_code < 400, f"{address} answered {answer.status_code}"
        if "Location" in answer.headers:
            links = [answer.headers["Location"]]
        else:
            kind = answer.headers["Content-Type"].partition(";")[0]
            visit = _visit(address, kind, content := answer.getvalue(), events_after(last))
            yield from _files_in(visit, content) if kind == "application/zip" else [visit]
            links = visit.markup.links() if visit.markup and follow else ()
        for link in links:
            onward = urldefrag(urljoin(address, link)).url
            if onward.startswith("/") and not _traits(onward) <= seen:
                seen |= _traits(onward)
                waiting.append(onward)


def last_entry():
    return Entry.objects.latest("id").id


def events_after(entry_id):
    return set(Entry.objects.filter(id__gt=entry_id).values_list("event", flat=True))


def _visit(address, kind, content, logged):
    body = content.decode(errors="replace")
    return Visit(address, kind, body, Markup(body) if kind == "text/html" else None, logged)


def _files_in(visit, content):
    with ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            address = f"{visit.address}#{name}"
            yield _visit(address, guess_type(name)[0], archive.read(name), visit.logged)


def _traits(address):
    route, query = route_of(address), parse_qsl(urlsplit(address).query)
    return {route, *((route, pair if pair[0] in _KINDS else pair[0]) for pair in query)}
