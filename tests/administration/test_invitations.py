import pytest
from django.test import Client

from audit.actors import COMMAND_LINE
from tenants.models import Invitation, Person, Role
from tenants.services.people import make_operator
from tests import cast
from tests.administration.steps import (
    at_once,
    invite,
    join,
    link_on,
    logged,
    remove,
    set_roles,
)
from tests.forms.steps import Form
from tests.pages.desk import let_pass, words
from tests.records.story import damage


def test_a_link_makes_an_account_with_its_roles_once(admin, tenant, run):
    link, browser = invite(admin, "reviewer-9@bank.example", "reviewer", "reveal"), Client()
    assert "Join Retail banking" in words(browser.get(link))

    assert join(link, " reviewer-9 ", browser).url == "/?tenant=retail"

    assert browser.get(f"/runs/{run.run_id}/").status_code == 200
    assert Person.objects.get(username="reviewer-9").roles == {tenant.id: {"reviewer", "reveal"}}
    assert "was used" in words(join(link, "reviewer-10"))
    assert logged("person.roles_granted")[-1] == (
        "admin-1 gave reviewer-9 the roles reveal, reviewer"
    )
    assert damage() == ""


def test_a_link_is_neither_stored_nor_shown_again(admin):
    token = invite(admin, "someone", "auditor").split("/")[-2]

    assert token not in str(Invitation.objects.values().get())
    assert token not in admin.client.get("/admin/people/").text
    assert token not in str([entry.content for entry in admin.tenant.log.entries.all()])


def test_a_link_ends_when_withdrawn_or_a_week_old(admin, time_machine):
    withdrawn, old = invite(admin, "one", "auditor"), invite(admin, "two", "auditor")
    admin.client.post(f"/admin/invitations/{Invitation.objects.get(invitee='one').id}/withdraw/")
    assert [Client().get(link).status_code for link in (withdrawn, old)] == [404, 200]

    let_pass(time_machine, days=7, seconds=1)

    assert join(old, "late-1").status_code == 404
    assert damage() == ""


def test_an_existing_account_joins_and_switches_between_tenants(admin, outsider):
    link = invite(admin, "a colleague", "auditor")

    assert outsider.client.post(link).url == "/?tenant=retail"

    assert outsider.client.get("/admin/people/?tenant=retail").status_code == 403
    assert outsider.client.get("/admin/access/").status_code == 200
    assert outsider.client.get("/admin/people/?tenant=wealth").status_code == 200


def test_a_link_never_opens_an_account_that_exists(admin, outsider, other_tenant):
    link, browser = invite(admin, "outsider-1", "auditor"), Client()

    answer = join(link, "Outsider-1", browser, password="a password of my choosing")

    assert "Someone is called Outsider-1 already" in words(answer)
    assert browser.get("/accounts/profile/").status_code == 302
    untouched = Person.objects.get(id=outsider.row.id)
    assert untouched.check_password(cast.PASSWORD)
    assert list(untouched.roles) == [other_tenant.id]


def test_nobody_widens_their_own_roles_by_a_link(admin, other_admin, tenant):
    link = invite(admin, "me", "reviewer")

    assert "nobody invites themselves" in words(admin.client.post(link))
    assert "in this tenant already" in words(other_admin.client.post(link))
    assert admin.row.granted_in(tenant) == other_admin.row.granted_in(tenant) == {Role.ADMIN}


def test_links_end_with_their_makers_role(admin, other_admin):
    link = invite(other_admin, "a way back", "admin")

    set_roles(admin, other_admin, "auditor")

    assert join(link, "back-1").status_code == 404


def test_a_refused_invitation_keeps_what_was_typed(admin):
    answer = admin.client.post("/admin/invitations/new/", {"invitee": "<b>x", "roles": "reveal"})

    assert "held beside a role" in words(answer)
    assert 'value="&lt;b&gt;x"' in answer.text
    assert not Invitation.objects.exists()


def test_of_two_who_use_a_link_at_once_one_joins(transactional_db, admin):
    link = invite(admin, "one person", "reviewer")

    answers = at_once(lambda: join(link, "new-1"), lambda: join(link, "new-2"))

    assert sorted(answer.status_code for answer in answers) == [302, 404]
    assert Person.objects.filter(username__startswith="new-").count() == 1


@pytest.mark.parametrize("page", ["/admin/invitations/new/", "/operator/tenants/retail/"])
def test_a_reload_shows_the_same_link_and_makes_none_once_it_is_used(admin, page):
    make_operator(admin.row, actor=COMMAND_LINE)
    form = Form(admin.client, page, invitee="Anna Roth", roles="reviewer", do="invite")
    link = link_on(form.send())

    assert link_on(form.send()) == link
    assert join(link, "new-1").status_code == 302
    form.send()

    assert Invitation.objects.count() == admin.tenant.flags.count() == 1
    assert not Invitation.objects.open().exists()


def test_a_new_link_replaces_the_one_for_the_same_person(admin, other_admin):
    links = invite(admin, "Anna Roth", "reviewer"), invite(other_admin, " anna roth", "auditor")

    assert [Client().get(link).status_code for link in links] == [404, 200]


def test_joining_ends_the_persons_other_links(admin):
    spare, others = invite(admin, "anna.roth", "admin"), invite(admin, "Ben Roth", "admin")

    join(invite(admin, "Anna Roth", "reviewer"), "ar")

    assert [Client().get(link).status_code for link in (spare, others)] == [404, 200]


def test_removal_ends_the_persons_open_invitations(admin, reviewer, tenant):
    Person.objects.filter(id=reviewer.row.id).update(email="roth@bank.example")
    theirs = [invite(admin, name, "reviewer") for name in ("Reviewer-1", "A <Roth@bank.example>")]
    unnamed = invite(admin, "Someone in Legal", "reviewer")

    remove(admin, reviewer)

    assert [join(link, "back-1").status_code for link in theirs] == [404, 404]
    assert "removed from this tenant after" in words(reviewer.client.post(unnamed))
    assert reviewer.row.granted_in(tenant) == set()
    assert join(unnamed, "legal-1").status_code == 302
    assert damage() == ""
