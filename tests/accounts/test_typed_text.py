"""Typed text outlives a refusal and a new sign-in, in a browser without JavaScript."""

import base64
import html
import json
import re
from contextlib import contextmanager
from urllib.parse import urljoin

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.db import OperationalError, connection
from django.test import Client

from audit.actors import COMMAND_LINE
from checkpoints.models import Job
from tenants.models import Role
from tenants.pages.typed_text import store
from tenants.pages.typed_text.marks import NAME, Mark
from tenants.services.people import grant_roles
from tests import cast
from tests.accounts.app import set_up_app
from tests.accounts.provider import connect
from tests.administration.steps import set_roles
from tests.erasure.steps import ask_for_run, carry_out, hold, release
from tests.pages.desk import address, words
from tests.policy.editing import _Form
from waypost.settings import IDLE_MINUTES

REASON = "Spoke to <b>Ms Lindqvist</b> & her bank,\r\nwho “confirmed” it"
KEEP = "/accounts/unsent/"


class Form:
    """The first form of a page that has this field. It stays open, as in a tab."""

    def __init__(self, page, field):
        forms = re.findall(r"<form .*?</form>", page.text.partition("<main")[2], re.S)
        text = next(form for form in forms if f'name="{field}"' in form)
        parser = _Form()
        parser.feed(text)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', text)[1]
        self.values, self.tab = parser.values | {"csrfmiddlewaretoken": token}, page.client
        action = re.match(r'<form [^>]*?action="([^"]*)"', text)
        here = page.wsgi_request.get_full_path()
        self.action = urljoin(here, html.unescape(action[1])) if action else here

    def send(self, to=None, **typed):
        return self.tab.post(to or self.action, self.values | typed, follow=True)


def sign_in(page, username):
    return Form(page, "login").send(login=username, password=cast.PASSWORD)


def tab_of(person):
    tab = Client(enforce_csrf_checks=True, raise_request_exception=False)
    sign_in(tab.get("/accounts/login/"), person.row.username)
    return tab


def left_over(page):
    found = re.findall(r'for="unsent-\d+">([^<]*)</label><textarea[^>]*>\n([^<]*)', page.text)
    return {label: html.unescape(text) for label, text in found}


def stored(person):
    return cache.get(f"unsent:{person.row.id}", [])


@pytest.fixture
def time_out(settings, later):
    settings.IDLE_MINUTES = IDLE_MINUTES
    return lambda: later(minutes=IDLE_MINUTES)


@pytest.fixture
def review(agent, run):
    return agent.claim(run, "refund", amount=100).review


@pytest.fixture
def tab(reviewer):
    return tab_of(reviewer)


@pytest.fixture
def form(tab, review):
    return Form(tab.get(address(review)), "reason")


@pytest.fixture
def reject(form):
    return lambda: form.send(do="reject", reason=REASON)


def status_of(agent, review):
    return agent.review(review).status


@pytest.mark.parametrize("how", ["by this form", "by a poll", "by signing out", "by pruning"])
def test_a_form_sent_after_the_session_ended_comes_back_and_is_not_carried_out(
    agent, review, tab, reject, time_out, how
):
    if how == "by signing out":
        Form(tab.get("/accounts/logout/"), "csrfmiddlewaretoken").send()
    elif how == "by pruning":
        Session.objects.all().delete()
    else:
        time_out()
    if how == "by a poll":
        tab.get("/", headers={"X-Poll": "1", "HX-Request": "true"})

    door = reject()
    assert "Your form was not sent." in words(door)
    assert "Lindqvist" not in door.text
    back = sign_in(door, "reviewer-1")

    assert "Not sent yet. What you typed here is filled in again." in words(back)
    assert Form(back, "reason").values["reason"] == REASON
    assert left_over(back) == {}
    assert status_of(agent, review) == "pending"

    Form(tab.get(address(review)), "reason").send(do="reject")
    assert status_of(agent, review) == "rejected"
    assert "Not sent" not in words(tab.get(address(review)))


def test_it_comes_back_after_the_second_step(reviewer, review, time_out):
    app = set_up_app(reviewer.client)
    tab = Client(enforce_csrf_checks=True)
    step = sign_in(tab.get("/accounts/login/"), "reviewer-1")
    Form(step, "code").send(code=app.recovery_codes[0])
    form = Form(tab.get(address(review)), "reason")
    time_out()

    step = sign_in(form.send(do="reject", reason=REASON), "reviewer-1")
    assert "Lindqvist" not in step.text + tab.get(address(review), follow=True).text
    back = Form(step, "code").send(code=app.code())

    assert Form(back, "reason").values["reason"] == REASON


def test_it_comes_back_after_a_single_sign_on(reviewer, review, directory, time_out):
    connect(reviewer, directory, "s-1")
    form = Form(reviewer.client.get(address(review)), "reason")
    time_out()

    door = form.send(do="reject", reason=REASON)
    link = html.unescape(re.search(r'href="(/accounts/sso/[^"]*)"', door.text)[1])
    callback = directory.authorize(reviewer.client.get(link).url, sub="s-1")
    back = reviewer.client.get(callback, follow=True)

    assert Form(back, "reason").values["reason"] == REASON


def test_a_form_older_than_a_sign_in_in_another_tab_comes_back_at_once(
    agent, review, tab, form, reject, time_out
):
    time_out()
    sign_in(tab.get("/", follow=True), "reviewer-1")

    nothing_typed = form.send(do="approve")
    assert "Your form was not sent." in words(nothing_typed)
    assert "not sent" not in words(tab.get(address(review)))
    assert Form(reject(), "reason").values["reason"] == REASON
    assert status_of(agent, review) == "pending"


def test_nobody_else_sees_it_and_no_other_browser_does(
    reviewer, colleague, review, tab, reject, time_out
):
    time_out()

    theirs = sign_in(reject(), "reviewer-2")
    sent_again = reject()

    assert (theirs.status_code, sent_again.status_code) == (200, 403)
    assert "Lindqvist" not in theirs.text + sent_again.text + tab.get(address(review)).text
    assert "Lindqvist" not in tab_of(reviewer).get(address(review)).text
    door = Form(tab.get("/accounts/logout/"), "csrfmiddlewaretoken").send()
    sign_in(door, "reviewer-1")
    assert "Lindqvist" in tab.get(address(review)).text


def test_it_is_nowhere_in_plain_and_expires(reviewer, review, tab, reject, time_out, later):
    time_out()
    door = reject()
    (blob,) = stored(reviewer)
    sessions = [each.get_decoded() for each in Session.objects.all()]

    kept = f"{base64.b64decode(blob)} {sessions} {tab.cookies} {door.redirect_chain}"
    assert "Lindqvist" not in kept
    assert tab.cookies[store.COOKIE]["httponly"]

    later(seconds=store.KEPT_SECONDS)
    # Keeping another page's text would renew the cache's entry in the same way.
    cache.set(f"unsent:{reviewer.row.id}", [blob])
    assert "Lindqvist" not in sign_in(door, "reviewer-1").text


def test_passwords_and_codes_are_never_kept(reviewer, tab, directory, time_out):
    assert NAME not in tab.get("/accounts/password/").text
    assert NAME not in tab.get("/accounts/authenticator/").text
    mixed = Form(tab.get("/accounts/link/"), "password")
    mixed.values |= {"username": "other", "password": "hunter-22", "code": "123456"}

    assert [field.name for field in Mark.read(mixed.values).fields] == ["username"]
    time_out()
    back = sign_in(mixed.send(), "reviewer-1")
    assert Form(back, "password").values["username"] == "other"
    assert not re.search("hunter-22|123456", back.text)


def test_posts_without_a_session_keep_nothing_or_a_bounded_amount(reviewer, form, monkeypatch):
    sessions, mark = Session.objects.count(), form.values[NAME]
    for forged in ("", "x" + mark):
        answer = Client().post(form.action, form.values | {NAME: forged, "reason": REASON})
        assert store.COOKIE not in answer.cookies
    assert stored(reviewer) == []

    for _ in range(store.MOST_PAGES + 2):
        Client().post(form.action, form.values | {"reason": REASON})
    assert len(stored(reviewer)) == store.MOST_PAGES

    monkeypatch.setattr(store, "MOST_BYTES", 4000)
    for _ in range(3):
        Client().post(form.action, form.values | {"reason": "x" * 1000})
    assert len(json.dumps(stored(reviewer))) < 4100
    assert Session.objects.count() == sessions

    too_long = Client().post(form.action, form.values | {"reason": "x" * 4000})
    assert left_over(too_long) == {"Reason": "x" * 4000}


def test_it_goes_back_to_the_forms_own_page_and_tenant_with_its_choices(
    reviewer, agent, other_tenant, time_out
):
    grant_roles(reviewer.row, other_tenant, [Role.REVIEWER], actor=COMMAND_LINE)
    theirs = cast.Agent.create(other_tenant, "advisor")
    tab = tab_of(reviewer)
    tab.get("/?tenant=wealth")
    form = Form(tab.get("/jobs/bulk/"), "suspend-reason")
    time_out()
    typed = {"suspend-agent": str(theirs.row.id), "suspend-reason": REASON}

    back = sign_in(form.send(**typed), "reviewer-1")

    assert Form(back, "suspend-reason").values.items() >= typed.items()
    assert "Lindqvist" not in tab.get("/jobs/bulk/?tenant=retail").text


def test_what_a_preview_passes_on_comes_back_with_the_reason(run, tab, time_out):
    whom = Form(tab.get("/erasures/new/"), "reference")
    ask = Form(whom.send(scope="user_id", reference="u-17"), "reason")
    time_out()

    back = sign_in(ask.send(reason=REASON), "reviewer-1")

    assert left_over(back) == {"Reason": REASON}
    assert Form(Form(back, "reference").send(), "reason").values["reason"] == REASON
    assert not Job.objects.exists()


def test_a_value_that_changed_meanwhile_is_not_overwritten(reviewer, tab, time_out):
    form = Form(tab.get("/accounts/profile/"), "email")
    time_out()
    door = form.send(email="mine@bank.example")
    Form(tab_of(reviewer).get("/accounts/profile/"), "email").send(email="newer@bank.example")

    back = sign_in(door, "reviewer-1")

    assert Form(back, "email").values["email"] == "newer@bank.example"
    assert left_over(back) == {"Email": "mine@bank.example"}


def test_it_is_shown_when_its_form_has_gone_until_it_is_discarded(
    colleague, review, tab, reject, time_out
):
    colleague.approve(review).expect(201)
    time_out()

    back = sign_in(reject(), "reviewer-1")

    assert "Not sent yet. What you typed here earlier is shown below." in words(back)
    assert back.text.count("Lindqvist") == 1
    assert "Lindqvist" not in Form(back, "address").send().text


def test_signing_out_drops_it(reviewer, tab, form):
    form.send(KEEP, reason=REASON)
    assert stored(reviewer)

    Form(tab.get("/accounts/logout/"), "csrfmiddlewaretoken").send()

    assert stored(reviewer) == []


def test_an_erased_runs_page_drops_it(agent, reviewer, colleague, run, tab):
    page = f"/runs/{run.run_id}/hold/"
    Form(tab.get(page), "reason").send(KEEP, reason=REASON)
    assert stored(reviewer)
    carry_out(colleague, ask_for_run(reviewer, run))

    gone = tab.get(page)

    assert (gone.status_code, left_over(gone), stored(reviewer)) == (410, {}, [])


def test_a_refusal_page_shows_what_was_typed(admin, reviewer, colleague, reject):
    set_roles(admin, reviewer, "auditor")
    refused = reject()
    assert (refused.status_code, left_over(refused)) == (403, {"Reason": REASON})

    set_roles(admin, reviewer, "admin")
    refused = reject()
    assert refused.status_code in (403, 404)
    assert left_over(refused) == {"Reason": REASON}


def test_a_page_that_shows_the_text_itself_does_not_get_it_twice(colleague, review, form, reject):
    outdated = form.send(do="reject", reason=REASON, digest="0" * 64)
    colleague.approve(review).expect(201)

    for page in (outdated, reject()):
        assert page.status_code == 409
        assert page.text.count("Lindqvist") == 1


def test_a_form_that_a_colleague_took_off_the_page_leaves_its_text(reviewer, colleague, run, tab):
    held = hold(reviewer, run)
    form = Form(tab.get(f"/holds/{held.hold_id}/"), "reason")
    release(colleague, held)

    refused = form.send(reason=REASON)

    assert (refused.status_code, refused.text.count("Lindqvist")) == (409, 1)


def test_a_download_is_left_as_it_is(agent, reviewer):
    agent.claim(agent.start("<!-- unsent -->"), "refund", amount=5)

    assert b"<!-- unsent -->" in reviewer.client.get("/queue.csv").getvalue()


@contextmanager
def database_down():
    def fail(*query):
        raise OperationalError("the connection is closed")

    with connection.execute_wrapper(fail):
        yield


def test_an_outage_shows_what_was_typed(reject):
    with database_down():
        page = reject()

    assert (page.status_code, left_over(page)) == (503, {"Reason": REASON})


def test_the_time_left_follows_the_coarse_notes_and_asking_does_not_add_to_it(
    reviewer, tab, time_out, later
):
    def minutes_left(**headers):
        answer = tab.get("/accounts/session/", headers=headers).json()
        return answer["person"], round(answer["seconds_left"] / 30) / 2

    me, poll = str(reviewer.row.id), {"X-Poll": "1"}
    later(seconds=30)
    assert minutes_left() == (me, 14.5)
    later(minutes=13)
    assert [minutes_left(**poll), minutes_left(**poll)] == [(me, 1.5)] * 2
    assert minutes_left() == (me, 15)
    time_out()
    assert minutes_left() == (None, 0)
