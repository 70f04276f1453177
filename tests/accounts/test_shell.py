import re

import pytest
from django.test import Client

from audit.actors import COMMAND_LINE
from tenants.models import Role
from tenants.services.tenants import create_tenant
from tests.accounts.steps import last_entry

pytestmark = pytest.mark.urls("tests.accounts.sample_site")


def tenant_of(answer):
    return answer.context["tenant"].slug


def sections(answer):
    nav = re.search(r'<nav class="site-nav".*?</nav>', answer.text, re.S)[0]
    return re.findall(r"<a [^>]*>(\w+)", nav)


def test_the_address_names_the_tenant_and_the_session_remembers_it(desk):
    assert tenant_of(desk.get("/policy/")) == "retail"
    assert tenant_of(desk.get("/policy/?tenant=%20Wealth")) == "wealth"
    assert tenant_of(desk.get("/policy/")) == "wealth"
    assert tenant_of(desk.get("/policy/?tenant=retail")) == "retail"
    assert tenant_of(desk.get("/policy/")) == "retail"


def test_a_refresh_in_one_tab_does_not_switch_the_others(desk):
    assert tenant_of(desk.get("/policy/?tenant=wealth", HTTP_HX_REQUEST="true")) == "wealth"
    assert tenant_of(desk.get("/policy/")) == "retail"


def test_an_objects_page_switches_to_its_tenant(desk, other_tenant):
    assert tenant_of(desk.get(f"/things/{other_tenant.id}/")) == "wealth"
    assert tenant_of(desk.get("/policy/")) == "wealth"


def test_another_tenant_is_as_absent_as_one_that_does_not_exist(desk):
    other = create_tenant("other", name="Other Bank", actor=COMMAND_LINE)

    for address in ("/?tenant=other", "/?tenant=none", "/?tenant=%00", f"/things/{other.id}/"):
        answer = desk.get(address)
        assert answer.status_code == 404
        assert "There is no such tenant" in answer.text
        assert "Other Bank" not in answer.text


def test_a_tenant_in_which_the_role_was_lost_is_forgotten(desk, officer, other_tenant):
    desk.get("/policy/?tenant=wealth")
    other_tenant.grants.filter(user=officer).delete()

    assert tenant_of(desk.get("/policy/")) == "retail"


def test_navigation_and_buttons_follow_the_role_in_the_current_tenant(desk):
    as_reviewer, as_admin = desk.get("/policy/"), desk.get("/policy/?tenant=wealth")

    assert sections(as_reviewer) == ["Queue", "Runs", "Actions", "Oversight", "Policy", "Log"]
    assert 'id="queue-count">8<' in as_reviewer.text
    assert (as_reviewer.context["may"]["STOP"], as_reviewer.context["why_not"]["STOP"]) == (
        True,
        "",
    )
    assert sections(as_admin) == ["Policy", "Jobs", "Admin"]
    assert 'role="search"' not in as_admin.text
    assert not as_admin.context["may"]["STOP"]
    assert "It takes the reviewer role" in as_admin.context["why_not"]["STOP"]


def test_a_refused_page_says_why_and_is_logged_without_its_address(desk, officer, other_tenant):
    answer = desk.get("/runs/?tenant=wealth&q=C-20418")

    assert answer.status_code == 403
    assert "An admin can give it." in answer.text
    entry = last_entry(officer.stream_in(other_tenant))
    assert (entry.event, entry.content["attempted"]) == ("request.refused", "GET runs")
    assert b"C-20418" not in entry.salted_content()


def test_a_person_without_roles_is_told_who_can_help(client, make_person):
    client.force_login(make_person("operator-1", {}))

    answer = client.get("/")

    assert answer.status_code == 403
    assert "You hold no role in any tenant. An admin can give you one." in answer.text


@pytest.mark.parametrize(
    ("kind", "status", "said"),
    [
        ("conflict", 409, "Someone decided this already."),
        ("field", 400, "Say more."),
        ("other field", 400, "Target step: There is none."),
    ],
)
def test_a_refused_form_keeps_what_was_typed(desk, officer, tenant, kind, status, said):
    answer = desk.post(f"/refuse/{kind}/", {"reason": "<b>My reason</b>"})

    assert answer.status_code == status
    assert said in answer.text
    assert 'value="&lt;b&gt;My reason&lt;/b&gt;"' in answer.text
    assert officer.stream_in(tenant).entries.filter(event="request.refused").count() == 1


def test_a_form_about_something_unseen_is_not_shown_again(desk):
    answer = desk.post("/refuse/missing/", {"reason": "My reason"})

    assert answer.status_code == 404
    assert "My reason" not in answer.text


def test_signed_in_pages_are_never_stored(desk):
    for address in ("/", "/?tenant=none", "/nowhere/"):
        assert "no-store" in desk.get(address)["Cache-Control"]


def test_a_refresh_after_the_session_ended_reloads_the_whole_page(client, db):
    assert client.get("/").url == "/accounts/login/?next=/"
    assert client.get("/", HTTP_HX_REQUEST="true")["HX-Refresh"] == "true"


def test_the_api_pays_no_query_for_the_pages(client, desk, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert client.get("/api/ping").status_code == 200
    # The session and the person, which the API needs too.
    with django_assert_num_queries(2):
        assert desk.get("/api/ping?tenant=none").status_code == 200


def test_the_shell_costs_seven_queries_however_many_tenants(
    client, make_person, django_assert_num_queries
):
    tenants = [create_tenant(f"unit-{number}", actor=COMMAND_LINE) for number in range(5)]
    client.force_login(make_person("auditor-1", dict.fromkeys(tenants, Role.AUDITOR)))

    # Three are for an auditor's warnings: of a damaged record, of a recovery, and of flags.
    with django_assert_num_queries(7):
        client.get("/")


@pytest.mark.parametrize("demo", [True, False])
def test_every_kind_of_page_is_styled_and_marks_a_demo(officer, settings, demo):
    settings.DEMO = demo
    browser = Client(enforce_csrf_checks=True, raise_request_exception=False)
    answers = [browser.get("/accounts/login/"), browser.get("/nowhere/")]
    browser.force_login(officer)
    answers += [
        browser.get("/"),
        browser.get("/", HTTP_HOST="unknown.example"),
        browser.post("/accounts/profile/"),
        browser.get("/crash/"),
    ]

    assert [answer.status_code for answer in answers] == [200, 404, 200, 400, 403, 500]
    for answer in answers:
        assert "css/tokens.css" in answer.text
        assert ("Demo data" in answer.text) == demo
        assert "a secret detail" not in answer.text
