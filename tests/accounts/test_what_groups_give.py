"""An admin is told what a change will come to at the next sign-in."""

import pytest

from tenants.models import Person
from tests import cast
from tests.accounts.provider import map_group
from tests.administration.steps import on_agent
from tests.pages.desk import words
from tests.pages.editing import edit

PAGE = "/admin/sign-in/"


@pytest.fixture
def member(directory, admin):
    """An admin and a reviewer by the group `it`."""
    map_group(admin, "it", "admin", "reviewer")
    directory.set("admin-9", "it")
    caller = cast.Caller(directory.sign_in("admin-9").client)
    caller.row = Person.objects.get(subject="admin-9")
    return caller


def removal(tenant, role):
    return {"do": "unmap", "mapping": tenant.group_mappings.get(group="it", role=role).id}


def test_unticking_a_role_that_a_group_gives_says_that_it_comes_back(admin, member):
    page = f"/admin/people/{member.row.id}/"
    assert "Given by the group it: unticked, it returns" in words(admin.client.get(page))

    unticked = edit(admin.client, page, {"roles": "admin"}, follow=True)
    assert "At their next sign-in, admin-9 gets the role reviewer back" in words(unticked)

    whole = edit(admin.client, page, {"roles": ["admin", "reviewer"]}, follow=True)
    assert "next sign-in" not in words(whole)
    removed = admin.client.post(f"{page}remove/", follow=True)
    assert "gets the roles admin, reviewer back" in words(removed)


def test_an_admin_is_asked_before_she_removes_the_mapping_of_her_own_role(admin, member, tenant):
    member.client.post(f"/admin/people/{admin.row.id}/remove/")
    form = removal(tenant, "admin")

    asked = words(member.client.post(PAGE, form))

    assert "You lose the role admin at your next sign-in" in asked
    assert "This tenant will have no admin" in asked
    assert tenant.group_mappings.count() == 2

    member.client.post(PAGE, form | {"confirmed": "true"})
    again = member.client.get(map_group(member, "it", "admin").url)
    assert "after your next sign-in you will not hold the role admin" in words(again)


def test_an_admin_is_asked_before_a_mapping_takes_an_agents_second_reader(
    admin, member, tenant, agent, reviewer
):
    on_agent(admin, agent, "restrict", people=[member.row.id, reviewer.row.id])

    asked = words(admin.client.post(PAGE, removal(tenant, "reviewer")))

    assert "reviewer-1 would be alone with the restricted runs of the agent fraud-triage" in asked
    assert "You lose the role" not in asked
    assert tenant.group_mappings.count() == 2


def test_she_is_not_asked_if_another_group_gives_it_too(admin, member, directory, tenant):
    map_group(admin, "admins", "admin")
    directory.set("admin-9", "it", "admins")
    directory.sign_in("admin-9")

    assert member.client.post(PAGE, removal(tenant, "admin")).status_code == 302
    assert "will not hold" not in words(member.client.get(map_group(member, "it", "admin").url))
