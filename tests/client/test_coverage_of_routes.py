"""The access tests say which routes an agent may call. Each needs a method, sync and async."""

import inspect
import re
import uuid
from contextlib import suppress

import httpx

from tests.access.api_routes import API
from waypost_client import AsyncWaypost, NotFound, Waypost

ID = str(uuid.uuid4())
# The API's own description, and the routes that only `WaypostSaver` has a use for.
NOT_FOR_THE_PLAIN_CLIENT = ("schema", "docs", "langgraph/")
METHODS = {name for name in dir(AsyncWaypost) if not name.startswith("_")} - {"aclose"}


def test_both_clients_have_the_same_methods():
    assert {name for name in dir(Waypost) if not name.startswith("_")} - {"close"} == METHODS


def test_each_route_that_an_agent_may_call_has_a_method():
    called = set()

    def note(request):
        called.add((request.method, request.url.path.removeprefix("/api/v1/").replace(ID, "{}")))
        return httpx.Response(404, json={"code": "not_found", "detail": "Noted."})

    waypost = Waypost("http://waypost.invalid", "wp_key", transport=httpx.MockTransport(note))
    for name in METHODS - {"drive", "work", "replay"}:
        method = getattr(waypost, name)
        arguments = {
            each.name: [] if each.name == "plan" else ID
            for each in inspect.signature(method).parameters.values()
            if each.name.endswith("_id")
            or (each.default is each.empty and each.kind is not each.VAR_KEYWORD)
        }
        with suppress(NotFound):
            next(method(**arguments))

    assert called == {
        (method, re.sub(r"{\w+}", "{}", route))
        for route, doors in API.items()
        for method, door in doors.items()
        if "agent" in door.who and not route.startswith(NOT_FOR_THE_PLAIN_CLIENT)
    }
