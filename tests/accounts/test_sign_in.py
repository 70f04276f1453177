from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from audit.models import Entry
from audit.recording import installation_stream
from tests.accounts.steps import is_signed_in, last_entry, sign_in
from tests.processes import PASSWORD

WRONG = "The username or the password is wrong."
LOCKED = "Sign-in is locked after too many wrong passwords. Wait 15 minutes"


@pytest.mark.parametrize("field", ["login", "username"])
@pytest.mark.parametrize("typed", ["officer-1", " Officer-1\t", "OFFICER-1\u00a0"])
def test_a_username_may_come_in_any_case_with_stray_spaces(client, officer, field, typed):
    answer = client.post("/accounts/login/", {field: typed, "password": PASSWORD})

    assert answer.url == "/"
    assert is_signed_in(client)


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/runs/?q=1", "/runs/?q=1"), ("https://elsewhere.example/", "/")]
)
def test_signing_in_leads_back_only_to_our_own_pages(client, officer, wanted, reached):
    typed = {"login": "officer-1", "password": PASSWORD, "next": wanted}

    assert client.post("/accounts/login/", typed).url == reached


def test_signing_in_and_out_is_logged_in_each_tenant(client, officer, tenant, other_tenant):
    sign_in(client, "officer-1", PASSWORD)
    client.post("/accounts/logout/")

    assert not is_signed_in(client)
    for each in (tenant, other_tenant):
        _, came, left = officer.stream_in(each).entries.order_by("seq")
        assert (came.event, came.content) == ("person.signed_in", {"address": "127.0.0.1"})
        assert (left.event, left.actor_id) == ("person.signed_out", officer.id)


def test_a_person_without_a_tenant_is_logged_for_the_installation(client, make_person):
    make_person("operator-1", {})

    sign_in(client, "operator-1", PASSWORD)

    assert last_entry(installation_stream()).event == "person.signed_in"
    assert "You hold no role in any tenant" in client.get("/accounts/profile/").text


def test_a_link_cannot_sign_anyone_out(desk):
    desk.get("/accounts/logout/")

    assert is_signed_in(desk)


def test_a_wrong_password_keeps_the_name_and_is_not_laid_at_its_owners_door(
    client, officer, other_tenant
):
    page = sign_in(client, "Officer-1", "not the password").text

    assert WRONG in page
    assert 'value="Officer-1"' in page
    assert "not the password" not in page
    entry = last_entry(officer.stream_in(other_tenant))
    assert (entry.event, entry.actor_kind) == ("person.sign_in_failed", "nobody")


def test_an_unknown_name_gets_the_same_answer_and_is_not_kept(client, db):
    assert WRONG in sign_in(client, "my-secret-password", "x").text

    assert last_entry(installation_stream()).event == "person.unknown_name"
    assert not any(b"my-secret" in entry.salted_content() for entry in Entry.objects.all())


@pytest.mark.parametrize("typed", ["", "a\x00b", "x" * 5000, "<script>alert(1)</script>"])
def test_an_impossible_name_gets_a_message(client, db, typed):
    page = sign_in(client, typed, "x").text

    assert 'class="field-error"' in page or WRONG in page
    assert "<script>alert" not in page


def test_a_deactivated_person_cannot_sign_in(client, officer):
    officer.is_active = False
    officer.save()

    assert WRONG in sign_in(client, "officer-1", PASSWORD).text
    assert not is_signed_in(client)


def test_five_wrong_passwords_lock_the_name_for_fifteen_minutes(client, officer, tenant):
    for typed in ("officer-1", "OFFICER-1", " officer-1", "Officer-1", "officer-1 "):
        assert WRONG in sign_in(client, typed, "wrong").text

    assert LOCKED in sign_in(client, "officer-1", PASSWORD).text
    assert not is_signed_in(client)
    assert last_entry(officer.stream_in(tenant)).event == "person.locked_out"

    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        sign_in(client, "officer-1", PASSWORD)
        assert is_signed_in(client)


def test_a_lockout_holds_under_every_name_of_the_server(client, officer):
    for _ in range(5):
        sign_in(client, "officer-1", "wrong")

    assert LOCKED in sign_in(client, "officer-1", PASSWORD, HTTP_HOST="localhost:81").text


def test_a_lockout_spares_colleagues_and_does_not_tell_who_exists(client, officer):
    for _ in range(5):
        sign_in(client, "nobody-1", "wrong")

    assert LOCKED in sign_in(client, "nobody-1", "wrong").text
    assert sign_in(Client(), "officer-1", PASSWORD).status_code == 302


@pytest.mark.parametrize("path", ["signup/", "password/reset/", "email/"])
def test_there_is_no_other_way_to_an_account(client, db, path):
    assert client.get(f"/accounts/{path}").status_code == 404
