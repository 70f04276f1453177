"""Sign-in through Glewlwyd, which shares no code with Waypost or with the mock."""

import shutil
import time
from dataclasses import replace
from itertools import count

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client

from tenants.models import Person
from tests import cast
from tests.accounts.glewlwyd import give_password, press_continue, running_glewlwyd
from tests.accounts.provider import LINK, map_group
from tests.accounts.steps import is_signed_in
from tests.pages.desk import words
from tests.processes import wait_until
from tests.records.story import damage

_numbers = count()


@pytest.fixture(scope="module")
def glewlwyd(tmp_path_factory):
    if not shutil.which("glewlwyd"):
        pytest.skip("The tests with a real identity provider need Debian's glewlwyd.")
    with running_glewlwyd(tmp_path_factory.mktemp("glewlwyd")) as running:
        yield running


@pytest.fixture
def set_up(glewlwyd, settings, monkeypatch, admin):
    """Registers Waypost, and returns the browser of a member of a mapped group."""
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")

    def set_up(method="client_secret_basic", url="http://testserver"):
        settings.OIDC = glewlwyd.register(f"waypost-{next(_numbers)}", url, method)
        map_group(admin, "fraud-desk", "reviewer")
        glewlwyd.set("a.roth", "fraud-desk", "canteen", email="roth@bank.example")
        return glewlwyd.browser_of("a.roth", settings.OIDC.client_id)

    return set_up


def arrive(there, here=None):
    here = here or Client()
    return here.get(press_continue(there, here.get("/accounts/sso/").url))


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_newcomer_signs_in_and_their_roles_follow_their_groups(set_up, glewlwyd, tenant, method):
    with set_up(method) as there:
        here = arrive(there).client
        here.post(LINK, {"do": "new"})

        person = Person.objects.get(username="a.roth", email="roth@bank.example")
        assert here.get("/runs/").status_code == 200

        glewlwyd.set("a.roth", "canteen")
        arrive(there)

    assert person.granted_in(tenant) == set()
    assert damage() == ""


def test_someone_with_a_password_keeps_their_account(set_up, reviewer):
    with set_up() as there:
        arrive(there).client.post(LINK, {"username": "reviewer-1", "password": cast.PASSWORD})

        assert "names you reviewer-1" in arrive(there).client.get("/accounts/profile/").text


def test_after_the_idle_timeout_it_takes_the_password_again(set_up, glewlwyd, settings):
    with set_up() as there:
        here = arrive(there).client
        here.post(LINK, {"do": "new"})
        glewlwyd.age_sessions(8 * 3600)
        settings.IDLE_MINUTES, idle_minutes = 0, settings.IDLE_MINUTES
        assert not is_signed_in(here)
        settings.IDLE_MINUTES = idle_minutes

        assert "refresh_login=true" in press_continue(there, here.get("/accounts/sso/").url)

        give_password(there, "a.roth")
        assert is_signed_in(arrive(there, here).client)


def test_a_wrong_secret_is_named_in_the_output(set_up, settings, caplog):
    with set_up() as there:
        settings.OIDC = replace(settings.OIDC, client_secret="wrong")

        assert arrive(there).status_code == 502

    assert "client_secret_basic with 403 unauthorized_client" in caplog.text


def test_signing_out_at_the_provider_signs_out_here(live_server, set_up, glewlwyd, settings):
    with set_up(url=live_server.url) as there:
        here = Client(headers={"Host": live_server.url.removeprefix("http://")})
        arrive(there, here).client.post(LINK, {"do": "new"})
        person = Person.objects.get(username="a.roth")

        def send(token):
            return Client().post("/accounts/sso/logout/", {"logout_token": token}).status_code

        said = {"iss": glewlwyd.issuer, "aud": settings.OIDC.client_id, "sub": person.subject}
        said |= {"iat": int(time.time())}
        logout = said | {"events": {"http://schemas.openid.net/event/backchannel-logout": {}}}
        refused = [
            "",
            jwt.encode(logout, None, "none"),
            jwt.encode(logout, rsa.generate_private_key(65537, 2048), "RS256"),
            jwt.encode(logout | {"aud": "another-client"}, glewlwyd.key, "RS256"),
            jwt.encode(said | {"events": {}}, glewlwyd.key, "RS256"),
            jwt.encode(logout | {"iat": said["iat"] - 3600}, glewlwyd.key, "RS256"),
        ]
        assert list(map(send, refused)) == [400] * 6
        assert is_signed_in(here)

        glewlwyd.sign_out(there)
        wait_until(lambda: not is_signed_in(here))

        assert "session at the identity provider has ended" in words(here.get("/", follow=True))
        assert is_signed_in(arrive(there, here).client)
