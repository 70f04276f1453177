"""A group of the identity provider puts its members in a team, and takes them out again."""

import pytest

from tenants.models import Person
from tests.accounts.provider import flags, map_group
from tests.pages.editing import edit
from tests.records.story import damage


@pytest.fixture
def team(directory, admin):
    team = admin.make_team("Seniors")
    map_group(admin, "desk", "reviewer")
    mapped = admin.client.post(f"/admin/teams/{team.id}/", {"do": "map", "group": "senior-desk"})
    assert mapped.status_code == 302
    yield team
    assert damage() == ""


@pytest.fixture
def is_member_with(directory, team):
    def is_member_with(*groups):
        directory.set("officer-9", *groups)
        directory.sign_in("officer-9")
        return team.members.filter(subject="officer-9").exists()

    return is_member_with


def test_membership_follows_the_group(is_member_with, tenant):
    assert is_member_with("desk", "senior-desk")
    assert "single sign-on added officer-9 to the team Seniors" in flags(tenant)
    assert not is_member_with("desk")


def test_the_group_alone_gives_no_account_and_keeps_no_member(is_member_with):
    assert not is_member_with("senior-desk")
    assert not Person.objects.filter(subject="officer-9").exists()

    assert is_member_with("desk", "senior-desk")
    assert not is_member_with("senior-desk")


def test_without_the_mapping_only_members_added_by_hand_stay(is_member_with, admin, team):
    page = f"/admin/teams/{team.id}/"
    assert is_member_with("desk", "senior-desk")

    admin.client.post(page, {"do": "unmap", "mapping": team.group_mappings.get().id})
    assert not is_member_with("desk", "senior-desk")

    officer = Person.objects.get(subject="officer-9")
    edit(admin.client, page, {"do": "save", "name": "Seniors", "members": officer.id})
    assert is_member_with("desk")
