import pytest
from django.core.cache import cache
from django.test import Client

from audit.actors import COMMAND_LINE
from tenants.models import Role
from tenants.services.people import create_person, grant_roles
from tests.processes import PASSWORD


@pytest.fixture(autouse=True)
def _no_lockouts_left_behind():
    yield
    cache.clear()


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
