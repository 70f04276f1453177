from uuid import uuid4

import pytest
from authlib.oauth2 import OAuth2Request
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from audit.actors import COMMAND_LINE
from tenants.models import Role
from tenants.services.people import create_person, grant_roles
from tests.accounts.provider import Directory
from tests.processes import PASSWORD


@pytest.fixture(autouse=True)
def _lockouts_of_its_own(settings):
    """Clearing the cache instead would empty all of Redis, under the tests that run alongside."""
    default = settings.CACHES["default"] | {"KEY_PREFIX": uuid4().hex}
    settings.CACHES = settings.CACHES | {"default": default}


@pytest.fixture(autouse=True)
def _seals_of_its_own(settings, tmp_path):
    settings.SEALS_DIR = tmp_path / "seals"


@pytest.fixture(scope="session")
def running_directory():
    if not hasattr(OAuth2Request, "redirect_uri"):
        pytest.skip("oidc-provider-mock needs an Authlib older than 1.10")
    with run_server_in_thread() as server:
        directory = Directory(server)
        with directory.http:
            yield directory


@pytest.fixture
def directory(running_directory, settings, monkeypatch):
    """An identity provider that Waypost is set up to use."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    settings.OIDC = running_directory.as_configured
    running_directory.behave()
    return running_directory


@pytest.fixture
def make_person(db):
    def make(username, roles_by_tenant):
        person = create_person(username, PASSWORD, actor=COMMAND_LINE, time_zone="Europe/Berlin")
        for tenant, role in roles_by_tenant.items():
            grant_roles(person, tenant, [role], actor=COMMAND_LINE)
        return person

    return make


@pytest.fixture
def officer(make_person, tenant, other_tenant):
    """A reviewer in one tenant and an admin in the other."""
    return make_person("officer-1", {tenant: Role.REVIEWER, other_tenant: Role.ADMIN})


@pytest.fixture
def desk(officer):
    """The officer's signed-in browser."""
    client = Client()
    client.force_login(officer)
    return client
