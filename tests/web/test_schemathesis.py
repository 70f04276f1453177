"""Requests made up from the OpenAPI schema, for every route in it.

WAYPOST_FUZZ_EXAMPLES and WAYPOST_FUZZ_SEED make the search longer, or another one.
"""

import json
import os

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks

from tests.access.api_routes import API
from tests.access.doors import Door
from tests.access.world import make_callers, make_world

EXAMPLES = int(os.environ.get("WAYPOST_FUZZ_EXAMPLES", "3"))
SEED = int(os.environ.get("WAYPOST_FUZZ_SEED", "1"))
CALLERS = ("agent", "revealer", "admin")
CSRF_TOKEN = "c" * 32
CHECK_NAMES = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


@pytest.fixture
def schema(db, monkeypatch):
    # Each request would otherwise close the connection that holds the test's transaction.
    monkeypatch.setattr(connections["default"], "close_if_unusable_or_obsolete", lambda: None)
    load_all_checks()
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema", get_wsgi_application())
    # A made-up key would take the place of a person's cookie.
    schema.config.generation.update(with_security_parameters=False)
    return schema


def credentials(caller):
    if hasattr(caller, "key"):
        return {"headers": {"Authorization": f"Bearer {caller.key}"}}
    cookies = {"sessionid": caller.client.cookies["sessionid"].value, "csrftoken": CSRF_TOKEN}
    return {"headers": {"X-CSRFToken": CSRF_TOKEN}, "cookies": cookies}


def made_up_cases(operation):
    cases = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
    def collect(case):
        cases.append(case)

    collect()
    return cases


def requests_for(operation, door, world):
    """The valid request, each made-up one at real ids, and the valid one with one made-up field.

    A wholly made-up body seldom gets past the first check of its fields.
    """
    ids = world | {part: world[name] for part, name in door.at.items()}
    valid = {
        name: value.format_map(world) if isinstance(value, str) else value
        for name, value in door.send.items()
    }
    part = "body" if operation.body else "query"
    cases = made_up_cases(operation)
    for case in cases:
        path = {name: ids.get(name, value) for name, value in (case.path_parameters or {}).items()}
        sent = getattr(case, part)
        if case is cases[0]:
            yield operation.Case(path_parameters=path, **{part: valid})
        if case is cases[-1] and path:
            yield case
        made_up = {"headers": case.headers, "query": case.query, part: sent}
        yield operation.Case(path_parameters=path, **made_up)
        for name in sent if isinstance(sent, dict) else ():
            yield operation.Case(path_parameters=path, **{part: valid | {name: sent[name]}})


def test_no_request_gets_a_500_or_an_answer_outside_the_schema(schema, tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world = make_world(tenant, callers)
    checks = CHECKS.get_by_names(CHECK_NAMES)
    faults, never_found, succeeded = {}, [], set()

    for operation in (each.ok() for each in schema.get_all_operations()):
        route, method = operation.path.removeprefix("/api/v1/"), operation.method.upper()
        door = API.get(route, {}).get(method) or Door(frozenset(CALLERS))
        allowed = [who for who in CALLERS if who in door.who] or [min(door.who)]
        statuses = set()
        for number, case in enumerate(requests_for(operation, door, world)):
            # The others are refused whatever they send, so once is enough.
            for who in allowed if number else {*CALLERS, *allowed}:
                with transaction.atomic():
                    answer = case.call(**credentials(callers[who]))
                    transaction.set_rollback(True)
                statuses.add(answer.status_code)
                if answer.status_code < 300:
                    succeeded.add(who)
                try:
                    case.validate_response(answer, checks=checks)
                except BaseExceptionGroup as failures:
                    sent = json.dumps([case.path_parameters, case.query, case.body], default=repr)
                    fault = f"{who} sent {sent[:600]}: {failures.exceptions}"
                    faults.setdefault(operation.label, fault[:2000])
        if statuses <= {401, 403, 404}:
            never_found.append(operation.label)

    assert not faults, "\n\n".join(f"{label}: {fault}" for label, fault in faults.items())
    assert not never_found, "The access tests' world has no real id for these."
    assert succeeded >= set(CALLERS)
