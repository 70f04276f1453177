"""The browser's Back button never repeats a change, and never asks to send a form again."""

import pytest

from tests.workbench.double_clicking import serving


@pytest.fixture
def open_as(db, new_context):
    with serving() as site:

        def open_as(person, address, **options):
            context = new_context(base_url=site.url, **options)
            session = person.client.cookies["sessionid"].value
            context.add_cookies([{"name": "sessionid", "value": session, "url": site.url}])
            page = context.new_page()
            page.goto(address)
            return page

        yield open_as


def press(page, words, role="button"):
    with page.expect_event("load"):
        page.get_by_role(role, name=words).first.click()


def test_a_button_pressed_again_after_back_shows_the_first_key(open_as, admin, agent):
    page = open_as(admin, "/admin/agents/", java_script_enabled=False)

    def make_key():
        with page.expect_event("load"):
            page.locator("button[value=key]").click()
        return page.locator("#key").text_content()

    press(page, "fraud-triage", "link")
    key = make_key()
    page.go_back()

    assert make_key() == key
    assert "Nothing was done a second time" in page.content()
    page.reload()
    assert page.locator("#key").text_content() == key
    assert agent.row.keys.count() == 2

    press(page, "Go to the agent", "link")
    assert make_key() != key
    page.go_back()
    page.reload()
    make_key()
    assert agent.row.keys.count() == 4


def test_back_to_a_form_that_was_opened_by_its_address_shows_the_first_key(open_as, admin, agent):
    page = open_as(admin, f"/admin/agents/{agent.row.id}/")
    press(page, "Make a key")
    key = page.locator("#key").text_content()

    page.go_back()
    press(page, "Make a key")
    assert page.locator("#key").text_content() == key

    page.go_back()
    page.reload()
    press(page, "Make a key")
    assert agent.row.keys.count() == 3


def test_back_opens_results_and_a_refused_forms_page(open_as, reviewer, agent):
    agent.start(tags={"case": "FR-1"})
    page = open_as(reviewer, "/runs/list/")
    page.locator("[name=references]").fill("FR-1")
    press(page, "Find them")
    press(page, "alert-1", "link")

    page.go_back()
    assert "1 found" in page.content()

    page.goto("/accounts/password/")
    for field in page.locator("[type=password]").all():
        field.fill("not the password")
    press(page, "Change password")
    press(page, "Waypost", "link")

    assert page.go_back().request.method == "GET"
