"""Every route and page, by every method, as every kind of caller."""

import copy
import json
import re
from contextlib import contextmanager

import pytest
from django.db import transaction
from django.urls import URLResolver, get_resolver

from audit.models import Entry
from audit.refusals import REFUSED
from tenants.reading.addresses import read_origins
from tests.access.api_routes import API
from tests.access.doors import AGENT, CANDIDATE, EVERYONE, NO_ONE, READERS, Door
from tests.access.page_routes import PAGES
from tests.access.world import MARKER, make_callers, make_world

DOORS = {f"api/v1/{route}": doors for route, doors in API.items()} | PAGES
API_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
PAGE_METHODS = ("GET", "POST")


def served(resolver, start=""):
    for each in resolver.url_patterns:
        route = start + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(each.pattern))
        if isinstance(each, URLResolver):
            yield from served(each, route)
        elif route != "^api/":
            yield route.rstrip("/") if route.startswith("api/") else route, each.callback


def test_the_tables_know_every_route_and_each_method_of_the_api():
    views = dict(served(get_resolver()))
    assert set(views) == set(DOORS)
    for route, doors in API.items():
        view = views[f"api/v1/{route}"].view_class
        assert set(doors) == {name for name in API_METHODS if hasattr(view, name.lower())}, route


@pytest.mark.parametrize("who", sorted(EVERYONE))
def test_each_caller_passes_just_the_doors_that_are_theirs(who, settings, tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world, client = make_world(tenant, callers), callers[who].client
    settings.WEBHOOK_HOSTS = read_origins(world["receiver"])
    last_entry = Entry.objects.latest("id").id
    faults = []
    for route, doors in DOORS.items():
        for method in doors if route.startswith("api/") else PAGE_METHODS:
            with undone(client):
                door = doors.get(method) or Door(NO_ONE, at=next(iter(doors.values())).at)
                answer = knock(client, method, route, door, world)
                events = set(Entry.objects.filter(id__gt=last_entry).values_list("event"))
            if fault := judge(who, door, answer, {event for (event,) in events}):
                faults.append(f"{method} /{route}: {answer.status_code}, {fault}")
    assert not faults, "\n".join(faults)


@contextmanager
def undone(client):
    cookies = copy.deepcopy(client.cookies)
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    client.cookies = cookies


def filled(value, world):
    if isinstance(value, list):
        return [filled(each, world) for each in value]
    return value.format_map(world) if isinstance(value, str) else value


def knock(client, method, route, door, world):
    path = "/" + route.format_map(world | {part: world[name] for part, name in door.at.items()})
    sent = {name: filled(value, world) for name, value in door.send.items()}
    if method == "GET":
        return client.get(path, sent)
    if not route.startswith("api/"):
        return client.post(path, sent)
    return client.generic(method, path, json.dumps(sent), "application/json")


def judge(who, door, answer, events):
    sent_to_sign_in = answer.get("Location", "").startswith("/accounts/login/?next=")
    is_refused = sent_to_sign_in or answer.status_code in (401, 403, 404, 405)
    shows_ours = MARKER.encode() in answer.getvalue()
    if who not in door.who:
        if not is_refused or events - {REFUSED}:
            return f"was not refused {sorted(events)}"
    elif is_refused or answer.status_code == 400 or answer.status_code >= 500:
        return "did not pass"
    return "shows a run" if shows_ours and who not in READERS | AGENT | CANDIDATE else None
