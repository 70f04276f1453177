import re

import pytest
from playwright.sync_api import expect

from tests.accounts.steps import printed_link
from tests.browser import faults_of_access, sign_in, watch_for_trouble
from tests.processes import PASSWORD


@pytest.fixture(scope="module")
def site(shared_server):
    for tenant in ("shell-cards", "shell-loans"):
        shared_server.populate(tenant, people={"shell-reviewer": ["reviewer"]})
    return shared_server.url


def assert_usable_by_all(page):
    assert list(faults_of_access(page)) == []


def test_the_printed_link_leads_to_a_first_key(server, new_context):
    page = new_context(timezone_id="Europe/Lisbon").new_page()
    trouble = watch_for_trouble(page, server.url)
    page.goto(printed_link(server))
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Lisbon")
    assert_usable_by_all(page)

    page.get_by_label("Organisation").fill("Retail Bank")
    page.get_by_label("Username").fill("admin-1")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Set up and sign in").click()

    expect(page.get_by_text("You are signed in as admin-1")).to_be_visible()
    assert_usable_by_all(page)
    assert trouble == []


def test_the_account_pages_suit_every_reader(site, page):
    trouble = watch_for_trouble(page, site)
    page.goto(f"{site}/accounts/login/")
    assert_usable_by_all(page)
    sign_in(page, site, "shell-reviewer")

    for path in ("accounts/profile/", "accounts/password/", "nowhere/"):
        page.goto(f"{site}/{path}")
        assert_usable_by_all(page)
    assert trouble == []


def test_the_header_works_by_keyboard(site, page):
    sign_in(page, site, "shell-reviewer").goto(f"{site}/accounts/profile/")

    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()

    page.get_by_label("shell-reviewer: your account").press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()

    page.keyboard.type("/FR/88213\n")
    expect(page).to_have_url(re.compile(r"\?typed=[^&]+&tenant=shell-cards$"))
    expect(page.locator("#q")).to_have_value("FR/88213")


def test_the_menus_work_without_javascript(site, new_context):
    page = sign_in(new_context(java_script_enabled=False).new_page(), site, "shell-reviewer")

    page.locator("summary", has_text="shell-cards").click()
    page.get_by_role("link", name="shell-loans").click()
    expect(page.locator("summary", has_text="shell-loans")).to_be_visible()

    page.get_by_label("shell-reviewer: your account").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("You are signed out.")).to_be_visible()


def test_a_page_says_when_it_could_not_be_updated(site, page):
    sign_in(page, site, "shell-reviewer").goto(f"{site}/accounts/profile/")
    fetch = "path => htmx.ajax('GET', path, {swap: 'none'})"
    warning = page.get_by_text("This page could not be updated.")

    page.evaluate(fetch, "/nowhere/")
    expect(warning).to_be_visible()
    page.evaluate(fetch, "/accounts/profile/")
    expect(warning).to_be_hidden()
