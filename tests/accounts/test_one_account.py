"""Someone who has an account and comes by single sign-on gets no second one."""

import io

import pytest
from django.core.management import CommandError
from django.test import Client

from tenants.models import Person
from tests import cast
from tests.accounts.app import set_up_app
from tests.accounts.provider import LINK, connect, flags, map_group
from tests.accounts.steps import is_signed_in, sign_in
from tests.administration.steps import invite, logged
from tests.pages.desk import let_pass, words
from tests.records.story import command, damage


@pytest.fixture
def arrive(directory, admin):
    map_group(admin, "fraud-desk", "reviewer")

    def arrive(subject, wanted="/runs/", **claims):
        directory.set(subject, "fraud-desk", **claims)
        return directory.arrive(subject, next=wanted).client

    return arrive


def prove(browser, username, password=cast.PASSWORD, **more):
    return browser.post(LINK, {"username": username, "password": password, **more})


def name_in(browser):
    return browser.get("/accounts/profile/").context["person"].username


def test_someone_with_a_password_keeps_their_account_by_proving_it(arrive, directory, reviewer):
    browser = arrive("s-1", preferred_username="a.roth")
    assert not is_signed_in(browser)
    assert "Do you have an account already?" in words(browser.get(LINK))

    assert "password is wrong" in words(prove(browser, "reviewer-1", "wrong"))
    assert prove(browser, " Reviewer-1").url == "/runs/"

    assert name_in(browser) == name_in(directory.arrive("s-1").client) == "reviewer-1"
    assert Person.objects.count() == 2
    assert "password is wrong" in sign_in(Client(), "reviewer-1", cast.PASSWORD).text
    assert not is_signed_in(reviewer.client)
    assert damage() == ""


def test_it_takes_no_mapped_group_to_keep_an_account(directory, auditor):
    browser = directory.arrive("s-1").client

    assert "none of your groups has a role" in words(browser.get(LINK))
    prove(browser, "auditor-1")
    assert browser.get("/runs/").status_code == 200


@pytest.mark.parametrize(
    "said",
    [
        {"preferred_username": "Reviewer_1"},
        {"preferred_username": "reviewer-1@bank.example"},
        {"email": "Roth@Bank.example", "email_verified": True},
    ],
)
def test_a_name_or_an_address_neither_opens_an_account_nor_gets_a_second(arrive, reviewer, said):
    Person.objects.filter(id=reviewer.row.id).update(email="roth@bank.example")
    browser = arrive("s-1", **said)

    assert browser.post(LINK, {"do": "new"}).status_code == 403

    assert "nobody gets a second one" in words(browser.get(LINK))
    assert not is_signed_in(browser)
    assert not Person.objects.exclude(issuer="").exists()


def test_a_newcomer_says_so_on_the_record(arrive):
    assert arrive("officer-9").post(LINK, {"do": "new"}).url == "/runs/"

    assert logged("person.declared_new") == ["officer-9 said that they have no other account"]


def test_nobody_is_asked_once_everyone_has_switched(arrive, directory, admin):
    connect(admin, directory, "s-admin")

    assert name_in(arrive("officer-9")) == "officer-9"


def test_a_namesake_comes_in_by_another_persons_invitation_and_is_flagged(arrive, admin, reviewer):
    link = invite(admin, "The other one", "auditor")
    own = arrive("s-2", wanted=link, preferred_username="admin-1")
    assert own.post(LINK, {"do": "new"}).status_code == 403

    browser = arrive("s-1", wanted=link, preferred_username="reviewer-1")
    assert browser.post(LINK, {"do": "new"}).url == link

    assert name_in(browser) == "reviewer-1-2"
    assert "reviewer-1-2, who may be the same person as reviewer-1" in flags(admin.tenant)[-1]
    assert "May be the same person as reviewer-1-2" in words(admin.client.get("/admin/people/"))


@pytest.mark.parametrize(
    ("invitee", "typed"),
    [
        ("Someone", {"username": "Reviewer.1"}),
        ("Someone", {"username": "new-1", "email": "Roth@bank.example"}),
        ("Roth@bank.example", {"username": "new-1"}),
    ],
)
def test_an_invitation_makes_no_second_account(outsider, reviewer, client, invitee, typed):
    Person.objects.filter(id=reviewer.row.id).update(email="roth@bank.example")
    link = invite(outsider, invitee, "auditor")

    answer = client.post(link, {"password": cast.PASSWORD, "time_zone": "UTC", **typed})

    assert "open this link again" in words(answer)
    assert Person.objects.count() == 2
    assert reviewer.client.post(link).status_code == 302


def test_the_proof_takes_the_accounts_code_too(arrive, reviewer):
    app, browser = set_up_app(reviewer.client), arrive("s-1")

    assert "Give its code too" in words(prove(browser, "reviewer-1"))
    assert "code is wrong" in words(prove(browser, "reviewer-1", code="000000"))
    assert Person.objects.get(username="reviewer-1").issuer == ""
    prove(browser, "reviewer-1", code=app.code(30))
    assert name_in(browser) == "reviewer-1"


def test_guesses_count_towards_the_lockout(arrive, reviewer):
    browser = arrive("s-1")
    for _ in range(5):
        prove(browser, "reviewer-1", "wrong")

    assert "locked" in words(prove(browser, "reviewer-1"))


def test_a_password_alone_links_nothing(arrive, reviewer, settings, time_machine):
    browser, settings.IDLE_MINUTES = arrive("s-1"), 15
    let_pass(time_machine, minutes=15)

    for each in (browser, Client()):
        assert prove(each, "reviewer-1").url == "/accounts/login/"
        assert not is_signed_in(each)


def test_with_passwords_off_the_old_password_still_proves_the_account(arrive, reviewer, settings):
    settings.PASSWORDS = False

    prove(browser := arrive("s-1"), "reviewer-1")

    assert name_in(browser) == "reviewer-1"
    assert "though passwords are off" in flags(reviewer.tenant)[-1]


@pytest.mark.parametrize("passwords", [True, False])
def test_an_account_outlives_its_identity(
    arrive, directory, reviewer, monkeypatch, settings, passwords
):
    def change_password(*options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"for the way back")))
        command("changepassword", "reviewer-1", *options)

    connect(reviewer, directory, "s-old")
    settings.PASSWORDS = passwords
    browser = arrive("s-new", preferred_username="reviewer-1")
    assert browser.post(LINK, {"do": "new"}).status_code == 403
    with pytest.raises(CommandError, match="add --untie"):
        change_password()

    change_password("--untie")

    assert "in place of single sign-on" in flags(reviewer.tenant)[-1]
    assert not is_signed_in(directory.arrive("s-old").client)
    assert is_signed_in(sign_in(Client(), "reviewer-1", "for the way back").client) is passwords
    prove(browser, "reviewer-1", "for the way back")
    assert name_in(browser) == "reviewer-1"
    assert damage() == ""
