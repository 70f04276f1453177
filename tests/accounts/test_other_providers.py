"""Providers differ in what they send and in what they accept."""

import json
import socket
from dataclasses import replace
from urllib.parse import quote_plus

import pytest

from audit.recording import installation_stream
from tenants.models import Person
from tests.accounts.provider import connect, map_group
from tests.accounts.steps import is_signed_in, last_entry
from tests.administration.steps import invite, on_agent
from tests.pages.desk import words
from waypost.monitoring.logs import JsonFormatter

ELSEWHERE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {}}}


@pytest.fixture
def member(directory, admin):
    map_group(admin, "fraud-desk", "reviewer")
    directory.set("officer-9", "fraud-desk")
    directory.sign_in("officer-9")
    return Person.objects.get(subject="officer-9")


def output(caplog):
    """What the server would print."""
    return " ".join(json.loads(JsonFormatter().format(each))["message"] for each in caplog.records)


@pytest.mark.parametrize("said", [ELSEWHERE, {"hasgroups": True}])
def test_groups_that_were_left_out_take_nothing_away(
    directory, member, admin, agent, reviewer, tenant, said
):
    on_agent(admin, agent, "restrict", people=[member.id, reviewer.row.id])
    run = agent.start()
    directory.set("officer-9", groups=None, **said)

    answer = directory.sign_in("officer-9")

    assert (answer.status_code, is_signed_in(answer.client)) == (403, False)
    assert "left out your groups" in words(answer)
    assert "left out the claim groups" in last_entry(member.stream_in(tenant)).content["reason"]
    assert member.granted_in(tenant) == {"reviewer"}
    assert "run.access_ended" not in reviewer.events(run)


def test_nobody_gives_up_a_password_for_an_identity_that_cannot_sign_in(directory, member, admin):
    directory.set("in-many-groups", groups=None, **ELSEWHERE)

    assert connect(admin, directory, "in-many-groups").status_code == 403
    assert Person.objects.get(username="admin-1").has_usable_password()


def test_groups_are_not_missed_where_none_is_mapped(directory, admin):
    directory.set("auditor-9", groups=None, **ELSEWHERE)

    answer = directory.sign_in("auditor-9", next=invite(admin, "An auditor", "auditor"))

    assert is_signed_in(answer.client)


def test_the_user_info_may_hold_the_groups_that_the_id_token_lacks(directory, member, tenant):
    directory.in_id_token = {"groups": None, **ELSEWHERE}

    assert is_signed_in(directory.sign_in("officer-9").client)
    assert member.granted_in(tenant) == {"reviewer"}


@pytest.mark.parametrize("groups", [{"fraud-desk": {}}, [{"name": "fraud-desk"}], True])
def test_groups_that_cannot_be_read_take_nothing_away(directory, member, tenant, caplog, groups):
    directory.set("officer-9", groups=groups)

    assert directory.sign_in("officer-9").status_code == 502
    assert member.granted_in(tenant) == {"reviewer"}
    assert "the claim groups is not a list of names" in output(caplog)


def test_a_provider_needs_no_userinfo_endpoint(directory, member):
    directory.in_discovery = {"userinfo_endpoint": None}

    assert is_signed_in(directory.sign_in("officer-9").client)


@pytest.mark.parametrize("listed", [None, ["client_secret_basic", "client_secret_post"]])
@pytest.mark.parametrize("needs", ["basic", "encoded basic", "post"])
def test_the_secret_is_sent_in_the_way_that_the_provider_needs(
    directory, member, settings, listed, needs
):
    secret, refused = f"{needs}+é/{listed}", []
    settings.OIDC = replace(settings.OIDC, client_secret=secret)
    directory.in_discovery = {"token_endpoint_auth_methods_supported": listed}

    def refusal(request):
        basic = request.authorization and request.authorization.password
        if needs == "post":
            is_right = request.form.get("client_secret") == secret
        else:
            is_right = basic == (secret if needs == "basic" else quote_plus(secret))
        return None if is_right else refused.append(1) or ({"error": "invalid_client"}, 401)

    directory.token_refusal = refusal
    assert is_signed_in(directory.sign_in("officer-9").client)
    refused.clear()
    assert is_signed_in(directory.sign_in("officer-9").client)
    assert refused == []


def test_a_wrong_secret_is_named_as_the_cause_and_not_repeated(directory, db, caplog):
    said = {"error": "invalid_client", "error_description": "AADSTS7000215: a client secret?"}
    directory.token_refusal = lambda request: (said, 401)

    answer = directory.sign_in("s-1")

    assert answer.status_code == 502
    for log in (output(caplog), last_entry(installation_stream()).content["reason"]):
        assert "client_secret_basic with 401 invalid_client AADSTS7000215" in log
        assert "a client secret" not in log
    assert "AADSTS" not in answer.text


@pytest.mark.parametrize(
    ("id_token", "discovery", "cause"),
    [
        ({"aud": "another-client"}, {}, "Audience doesn't match"),
        ({"exp": 1}, {}, "has expired"),
        ({"iss": "https://other.example"}, {}, "Invalid issuer"),
        ({"iss": "https://other.example"}, {"issuer": "https://other.example"}, "is from https:"),
        ({"nonce": "of another sign-in"}, {}, "lacks the nonce"),
        ({"sub": "s-2"}, {}, "do not name one subject"),
        ({}, {"jwks_uri": None}, "lacks jwks_uri"),
    ],
)
def test_an_answer_that_is_refused_has_its_cause_logged(
    directory, db, caplog, id_token, discovery, cause
):
    directory.in_id_token, directory.in_discovery = id_token, discovery

    assert directory.sign_in("s-1").status_code == 502
    assert cause in output(caplog)


def test_a_provider_that_is_not_there_is_named_as_the_cause(
    directory, db, client, settings, caplog
):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        for issuer, cause in {
            f"{directory.url}/no-such-realm": "404",
            f"http://127.0.0.1:{not_listening.getsockname()[1]}": "Connection refused",
        }.items():
            settings.OIDC = replace(settings.OIDC, issuer=issuer)
            assert client.get("/accounts/sso/").status_code == 502
            assert cause in output(caplog)


def test_the_providers_refusal_is_logged_by_its_code_alone(directory, db, client, caplog):
    back = directory.authorize(client.get("/accounts/sso/").url, action="deny")

    client.get(f"{back}&error_description=AADSTS50105+for+anna")

    assert "answered access_denied AADSTS50105" in output(caplog)
    assert "anna" not in output(caplog)
