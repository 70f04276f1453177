from dataclasses import replace

import pytest
from django.test import Client

from audit.recording import installation_stream
from tenants.models import Person, Role
from tenants.services.first_run import first_run_link
from tenants.services.invitations import invite
from tests import cast
from tests.accounts.provider import connect, flags, map_group
from tests.accounts.steps import is_signed_in, last_entry, sign_in
from tests.records.story import damage


def roles(subject, tenant):
    return Person.objects.get(subject=subject).granted_in(tenant)


def test_losing_the_group_loses_the_role(directory, admin, outsider, tenant, other_tenant):
    map_group(admin, " fraud-desk ", "reviewer", "reveal")
    map_group(outsider, "audit", "auditor")
    directory.set("officer-9", "fraud-desk", "audit", "canteen")

    first = directory.sign_in("officer-9", next="/runs/")

    assert first.url == "/runs/"
    assert tenant.log.entries.get(event="person.vouched_for").content["groups"] == ["fraud-desk"]
    assert roles("officer-9", tenant) == {"reviewer", "reveal"}
    assert first.client.get("/runs/?tenant=retail").status_code == 200
    assert flags(tenant) == [
        "admin-1 gave the group fraud-desk the roles reveal, reviewer",
        "single sign-on gave officer-9 the roles reveal, reviewer",
    ]

    directory.set("officer-9", "audit")
    directory.sign_in("officer-9")

    assert (roles("officer-9", tenant), roles("officer-9", other_tenant)) == (set(), {"auditor"})
    assert first.client.get("/runs/?tenant=retail").status_code == 404
    assert damage() == ""


def test_removing_a_mapping_takes_the_role_but_not_in_another_tenant(directory, admin, outsider):
    map_group(admin, "fraud-desk", "reviewer")
    directory.set("officer-9", "fraud-desk")
    directory.sign_in("officer-9")
    removal = {"do": "unmap", "mapping": admin.tenant.group_mappings.get().id}

    assert outsider.client.post("/admin/sign-in/", removal).status_code == 404
    admin.client.post("/admin/sign-in/", removal)
    directory.sign_in("officer-9")

    assert roles("officer-9", admin.tenant) == set()
    assert damage() == ""


def test_another_issuers_subject_and_groups_are_not_ours(directory, admin, settings):
    map_group(admin, "audit", "auditor")
    directory.set("s-1", "audit")
    directory.sign_in("s-1")
    settings.OIDC = replace(settings.OIDC, issuer=directory.url.replace("127.0.0.1", "localhost"))

    assert directory.sign_in("s-1").status_code == 403


def test_someone_without_a_mapped_group_gets_no_account(directory, db):
    directory.set("visitor", "canteen")

    answer = directory.sign_in("visitor")

    assert "none of your groups has a role" in answer.text
    assert not Person.objects.exists()
    assert last_entry(installation_stream()).content["code"] == "no_role"


def test_a_mapping_gives_its_author_nothing(directory, admin, tenant):
    directory.set("s-admin", "it")
    connect(admin, directory, "s-admin")
    map_group(admin, "it", "reviewer")

    assert is_signed_in(directory.sign_in("s-admin").client)
    assert roles("s-admin", tenant) == {"admin"}


def test_switching_ends_the_password_and_puts_old_roles_under_the_group(directory, admin, reviewer):
    map_group(admin, "fraud-desk", "reviewer")
    directory.set("s-1", "fraud-desk")
    wrong = reviewer.client.post("/accounts/sso/connect/", {"password": "wrong"})
    assert wrong.status_code == 400

    assert connect(reviewer, directory, "s-1").url == "/accounts/profile/"

    assert "password is wrong" in sign_in(Client(), "reviewer-1", cast.PASSWORD).text
    assert reviewer.client.get("/accounts/password/").status_code == 403
    directory.sign_in("s-1")
    directory.set("s-1")
    directory.sign_in("s-1")
    assert reviewer.row.granted_in(admin.tenant) == set()


def test_the_last_admin_loses_the_role_too_and_auditors_are_told(directory, admin, tenant):
    map_group(admin, "it", "admin")
    directory.set("admin-9", "it")
    directory.sign_in("admin-9")
    tenant.grants.filter(user=admin.row).delete()

    directory.set("admin-9")
    directory.sign_in("admin-9")

    assert roles("admin-9", tenant) == set()
    assert "admin-9, who was the last admin" in flags(tenant)[-1]


def test_an_answer_counts_only_in_the_browser_that_asked(directory, client, db):
    back = directory.authorize(client.get("/accounts/sso/").url, sub="s-1")

    assert "began in another browser" in Client().get(back).text
    assert last_entry(installation_stream()).event == "person.sso_failed"


def test_a_refusal_or_a_broken_provider_gets_a_page(directory, client, db, settings):
    back = directory.authorize(client.get("/accounts/sso/").url, action="deny")
    assert "Single sign-on did not finish" in client.get(back).text

    settings.OIDC = replace(settings.OIDC, issuer=f"{directory.url}/no-such-realm")
    assert client.get("/accounts/sso/").status_code == 502


@pytest.mark.parametrize("group", ["", "a\u200bb", "x" * 300])
def test_an_impossible_group_gets_a_message(directory, admin, group):
    assert 'class="field-error"' in map_group(admin, group, "reviewer").text


def test_with_passwords_off_none_works_and_an_invitation_goes_through_the_provider(
    directory, admin, tenant, client, settings
):
    _, link = invite(tenant, "An auditor", [Role.AUDITOR], actor=admin.row)
    link = link.removeprefix(settings.WAYPOST_URL)
    settings.PASSWORDS = False
    newcomer = {"username": "new-1", "password": cast.PASSWORD, "time_zone": "UTC"}

    assert not is_signed_in(admin.client)
    assert sign_in(client, "admin-1", cast.PASSWORD).status_code == 403
    assert client.post(link, newcomer).status_code == 403
    for path in ("/accounts/login/", link):
        assert 'type="password"' not in (page := client.get(path).text)
        assert "Sign in with Bank login" in page

    directory.set("auditor-9")
    directory.sign_in("auditor-9", client, next=link)
    client.post(link)
    directory.sign_in("auditor-9")
    assert roles("auditor-9", tenant) == {"auditor"}


def test_with_passwords_off_the_first_person_comes_from_the_provider(
    directory, client, db, settings
):
    settings.PASSWORDS = False
    link = first_run_link().removeprefix(settings.WAYPOST_URL)
    typed = {"name": "Bank", "username": "first-1", "time_zone": "UTC", "agent": "first-agent"}
    assert "Sign in with Bank login" in client.post(link, {**typed, "password": "p" * 9}).text

    directory.set("s-first")
    assert directory.sign_in("s-first", client, next=link).url == link
    client.post(link, typed)

    assert is_signed_in(client)
    assert is_signed_in(directory.sign_in("s-first").client)
    assert Person.objects.get().is_operator
    assert not Person.objects.get().has_usable_password()
