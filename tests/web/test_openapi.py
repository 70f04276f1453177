import re

from django.core.management import call_command
from django.urls import get_resolver


def routes_under(resolver):
    for each in resolver.url_patterns:
        yield from routes_under(each) if hasattr(each, "url_patterns") else [str(each.pattern)]


def test_the_schema_is_valid_and_describes_every_route(client, db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")

    described = client.get("/api/v1/schema").json()["paths"]

    routes = routes_under(get_resolver())
    served = {
        "/" + re.sub(r"<\w+:(\w+)>", r"{\1}", route).rstrip("/")
        for route in routes
        if route.startswith("api/")
    }
    assert set(described) == served - {"/api/v1/schema", "/api/v1/docs"}


def test_its_page_loads_nothing_from_another_host(shared_server, page):
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    page.goto(f"{shared_server.url}/api/v1/docs")
    page.get_by_text("Save a checkpoint").click()
    page.get_by_text("Idempotency-Key").first.wait_for()

    assert [url for url in asked if not url.startswith((shared_server.url, "data:"))] == []
    assert errors == []
