"""A form that is sent twice has one effect, and its secret is not lost."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import OperationalError, connection
from django.test import Client

from audit.models import Entry
from checkpoints.models import Job, Replay
from tenants import tasks
from tenants.models import Person, SentForm
from tenants.pages.admin import agents as agent_pages
from tenants.pages.sent_forms import give_an_address
from tenants.services.first_run import first_run_link
from tenants.services.sent_forms import keyed_digest
from tests import cast
from tests.accounts.app import PAGE, App, recovery_codes, set_up_app
from tests.accounts.steps import is_signed_in
from tests.administration.steps import holder_of, invite, set_roles, snippet
from tests.cast import PASSWORD
from tests.forms.steps import Form, address_of, changes
from tests.pages.filling import words
from tests.selections.steps import previewed, restrict

SENT_ALREADY = "Nothing was done a second time."


@pytest.fixture
def key_form(admin, agent):
    return Form(admin.client, f"/admin/agents/{agent.row.id}/", do="key")


def double_click(form):
    """The page that the person ends on. The second click must change nothing."""
    form.send_and_drop_the_answer()
    after_the_first = changes()
    page = form.send()
    assert (page.status_code, changes()) == (200, after_the_first)
    return page


def test_a_key_survives_a_double_click_and_a_reload(key_form, admin, agent):
    page = double_click(key_form)
    key = snippet(page, "key")

    assert snippet(key_form.send(), "key") == key
    assert snippet(admin.client.get(address_of(page)), "key") == key
    assert holder_of(page).get("runs").http == 200
    assert agent.row.keys.count() == 2


def test_a_form_that_is_opened_again_can_be_sent_again(key_form, admin, agent):
    first = key_form.send()

    second = Form(admin.client, key_form.address, do="key").send()

    assert snippet(first, "key") != snippet(second, "key")
    assert agent.row.keys.count() == 3


def test_the_recovery_codes_are_shown_though_the_first_click_replaced_the_session(reviewer):
    app = App(re.search('id="secret">([^<]+)', reviewer.client.get(PAGE).text)[1])

    page = double_click(Form(reviewer.client, PAGE, code=app.code()))

    assert len(recovery_codes(page)) == 10
    assert is_signed_in(reviewer.client)


@pytest.mark.parametrize("keeps_the_first_cookies", [False, True])
def test_the_password_and_the_code_sign_in_once(reviewer, keeps_the_first_cookies):
    app, browser = set_up_app(reviewer.client), Client()
    double_click(Form(browser, "/accounts/login/", login="reviewer-1", password=PASSWORD))
    form, before = Form(browser, "/accounts/code/", code=app.code(30)), changes()

    form.send() if keeps_the_first_cookies else form.send_and_drop_the_answer()

    assert address_of(form.send()) == "/"
    assert changes() == [*before, "person.signed_in"]
    assert Form(browser, "/accounts/profile/").send().status_code == 200


def test_joining_makes_one_account_and_signs_it_in(admin):
    link, browser = invite(admin, "reviewer-9", "reviewer"), Client()

    page = double_click(Form(browser, link, username="new-1", password=PASSWORD))

    assert words(page).count("You have joined. Welcome.") == 1
    assert is_signed_in(browser)


def test_the_first_run_shows_its_key(db):
    link = re.search("/first-run/.*", first_run_link())[0]
    form = Form(Client(), link, name="Retail", username="admin-1", password=PASSWORD)

    assert holder_of(double_click(form)).get("runs").http == 200
    assert Person.objects.count() == 1


def test_a_replay_starts_once_and_a_hold_is_one_job(tenant, agent, run):
    officer = cast.Person(tenant, "officer-1", "reviewer", "reveal")
    action = agent.claim(run, "refund").review.action
    replay = Form(officer.client, f"/actions/{action.action_id}/replay/", reason="New model")

    page = double_click(replay)
    double_click(Form(officer.client, previewed(officer, "hold", run), reason="Sued"))

    assert snippet(officer.client.get(address_of(page)), "key") == snippet(page, "key")
    assert Replay.objects.count() == Job.objects.filter(kind=Job.Kind.HOLD).count() == 1


def test_the_message_is_shown_again_and_names_no_run_later_on(reviewer, agent, run, later):
    review = agent.claim(run, "refund").review
    form = Form(reviewer.client, f"/reviews/{review.review_id}/", do="approve")

    for _ in range(2):
        assert words(form.send()).count("You approved “Refund” in alert-1.") == 1
    later(minutes=1)
    late = words(form.send())

    assert SENT_ALREADY in late
    assert "alert-1" not in late
    assert changes().count("review.approved") == 1


def test_a_refusal_is_not_remembered(admin, agent):
    form = Form(admin.client, "/admin/agents/new/", agent=agent.row.name)
    assert form.send().status_code in (400, 409)
    type(agent.row).objects.update(name="renamed")

    assert snippet(form.send(), "key")


def test_a_wrong_password_leaves_nothing_behind(reviewer):
    form = Form(Client(), "/accounts/login/", login="nobody-of-forms", password="wrong")

    assert "The username or the password is wrong" in words(form.send())
    assert not SentForm.objects.exists()


def test_a_form_that_never_reached_its_page_is_not_remembered(key_form):
    Session.objects.all().delete()

    assert key_form.send(follow=False).url.startswith("/accounts/login/")
    assert not SentForm.objects.exists()


def test_a_secret_is_for_its_session_alone(key_form, admin, tenant):
    page, other = key_form.send(), cast.Person(tenant, "admin-2", "admin")
    key, address = snippet(page, "key"), address_of(page)
    with_the_session_alone = Client()
    with_the_session_alone.cookies["sessionid"] = admin.client.cookies["sessionid"].value

    assert other.client.get(address).status_code == 404
    assert with_the_session_alone.get(address).status_code == 404

    Form(admin.client, "/accounts/logout/").send()
    assert key not in admin.client.get(address, follow=True).text
    assert key not in key_form.copy_of_the_browser().send().text
    Form(admin.client, "/accounts/login/", login="admin-1", password=PASSWORD).send()
    assert admin.client.get(address).status_code == 404
    assert "sent in an earlier session" in words(key_form.send())
    assert changes().count("key.created") == 2


def test_a_secret_ends_with_a_role(key_form, admin, tenant):
    address = address_of(key_form.send())

    set_roles(cast.Person(tenant, "admin-2", "admin"), admin, "auditor")

    assert admin.client.get(address).status_code == 404


def test_a_sign_in_is_not_handed_out_again_later_or_after_signing_out(reviewer, later):
    def sign_in():
        form = Form(Client(), "/accounts/login/", login="reviewer-1", password=PASSWORD)
        form.send()
        return form

    def signs_in_again(form):
        copied = form.copy_of_the_browser()
        copied.send()
        return is_signed_in(copied.client)

    ended, going_on = sign_in(), sign_in()
    Form(ended.client, "/accounts/logout/").send()
    assert not signs_in_again(ended)
    assert signs_in_again(going_on)
    later(minutes=1)
    assert not signs_in_again(going_on)


def test_a_secret_is_stored_encrypted_and_not_for_long(key_form, admin, later):
    page = key_form.send()
    row = SentForm.objects.get()
    stored = bytes(row.encrypted_answer) + bytes(row.encrypted_page)
    stored += str([each.get_decoded() for each in Session.objects.all()]).encode()
    held = [snippet(page, "key"), key_form.fields["csrfmiddlewaretoken"]]
    held += [cookie.value for cookie in admin.client.cookies.values()]
    assert [each for each in held if each.encode() in stored] == []

    later(minutes=11)
    assert "This page held a secret" in words(admin.client.get(address_of(page)))
    tasks.forget_old_forms()
    assert not SentForm.objects.get().encrypted_page
    assert key_form.send().status_code == 404
    assert changes().count("key.created") == 2

    later(minutes=50)
    tasks.forget_old_forms()
    assert not SentForm.objects.exists()
    assert tasks.forget_old_forms.name in settings.CELERY_BEAT_SCHEDULE


def fail(*args, **kwargs):
    raise OperationalError("The connection was lost.")


def test_a_form_that_failed_before_its_change_is_carried_out_the_second_time(key_form, monkeypatch):
    key_form.client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr("audit.recording.write", fail)
        assert key_form.send().status_code == 503

    assert holder_of(key_form.send()).get("runs").http == 200


def test_a_form_that_failed_after_its_change_is_not_repeated(key_form, agent, monkeypatch):
    key_form.client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(agent_pages, "show_key", fail)
        assert key_form.send().status_code == 503

    assert "it took effect, but Waypost was interrupted" in words(key_form.send())
    assert agent.row.keys.count() == 2


def test_the_second_click_waits_for_the_first(transactional_db, key_form, agent, monkeypatch):
    is_working, second_has_come, add_key = Event(), Event(), agent_pages.add_key

    def add_key_slowly(*args, **kwargs):
        is_working.set()
        assert second_has_come.wait(30)
        return add_key(*args, **kwargs)

    def note_arrival(*args):
        if is_working.is_set():
            second_has_come.set()
        return keyed_digest(*args)

    def click():
        try:
            return snippet(key_form.copy_of_the_browser().send(), "key")
        finally:
            connection.close()

    monkeypatch.setattr(agent_pages, "add_key", add_key_slowly)
    monkeypatch.setattr("waypost.http.sent_forms.keyed_digest", note_arrival)
    with ThreadPoolExecutor(3) as pool:
        clicks = [pool.submit(click)]
        assert is_working.wait(30)
        clicks += [pool.submit(click), pool.submit(click)]

    assert len({each.result() for each in clicks}) == 1
    assert agent.row.keys.count() == 2
    assert not list(Path(settings.DATA_DIR).glob("*.form-*.lock"))


def test_a_lists_results_have_an_address_that_is_checked_and_logged_each_time(
    reviewer, colleague, third, agent, later
):
    run = agent.start("alert-1", tags={"case": "FR-4417"})
    page = Form(reviewer.client, "/runs/list/", references="FR-4417").send()
    address, entries = address_of(page), Entry.objects.count()
    assert "FR-4417" not in address
    assert b"FR-4417" not in bytes(SentForm.objects.get().encrypted_fields)

    assert "alert-1" in reviewer.client.get(address).text
    assert Entry.objects.count() > entries
    assert "FR-4417" not in colleague.client.get(address, follow=True).text
    restrict(colleague, run, reader="reviewer-3")
    assert "alert-1" not in reviewer.client.get(address).text
    later(minutes=61)
    assert "That preview is out of date" in words(reviewer.client.get(address, follow=True))


def test_opening_a_preview_again_never_changes_anything(admin, agent, monkeypatch):
    """The page here asks first, and then makes a key when it should only ask."""

    def ask_first(request):
        give_an_address(request)
        return admin.row

    form = Form(admin.client, f"/admin/agents/{agent.row.id}/", do="key")
    monkeypatch.setattr(agent_pages, "signed_in", ask_first)

    assert "That preview is out of date" in words(form.send())
    assert agent.row.keys.count() == 1
