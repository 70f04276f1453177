from playwright.sync_api import expect

from tests.accounts.app import App
from tests.browser import faults_of_access, sign_in, watch_for_trouble
from tests.cast import PASSWORD


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_required_app_is_set_up_and_asked_for(live_server, page, reviewer, tenant):
    tenant.requires_totp = True
    tenant.save()
    trouble = watch_for_trouble(page, live_server.url)

    sign_in(page, live_server.url, "reviewer-1", PASSWORD)
    expect(page.get_by_text("Retail banking requires an authenticator app")).to_be_visible()
    assert list(faults_of_access(page)) == []
    app = App(page.locator("#secret").inner_text())
    page.get_by_label("Code", exact=True).fill(app.code())
    press(page, "Set up")
    page.get_by_role("link", name="I have kept them").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")

    page.context.clear_cookies()
    sign_in(page, live_server.url, "reviewer-1", PASSWORD)
    page.get_by_label("Code").fill("12345")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("This code is wrong")
    page.get_by_label("Code").fill(app.code(30))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")
    assert trouble == []


def test_the_way_to_the_provider_and_back_is_open(live_server, page, directory, admin, reviewer):
    # The provider's own page names a stylesheet on the internet.
    ours = (live_server.url, directory.url)
    page.route(lambda address: not address.startswith(ours), lambda route: route.abort())

    def authorize(subject):
        page.locator("input[name=sub]").fill(subject)
        press(page, "Authorize")

    sign_in(page, live_server.url, "admin-1", PASSWORD)
    page.goto(f"{live_server.url}/admin/sign-in/")
    page.get_by_label("Group").fill("fraud-desk")
    page.get_by_label("Reviewer").check()
    press(page, "Map the group")
    expect(page.get_by_text("The group is mapped")).to_be_visible()
    assert list(faults_of_access(page)) == []

    page.goto(f"{live_server.url}/accounts/sso/connect/")
    page.get_by_label("Current password").fill(PASSWORD)
    press(page, "Continue")
    authorize("s-admin")
    expect(page.get_by_text("From now on you sign in with Bank login")).to_be_visible()

    page.context.clear_cookies()
    directory.set("officer-9", "fraud-desk")
    page.goto(f"{live_server.url}/runs/")
    page.get_by_role("link", name="Sign in with Bank login").click()
    authorize("officer-9")
    expect(page.get_by_role("heading", level=1)).to_have_text("Do you have an account already?")
    assert list(faults_of_access(page)) == []
    press(page, "Make my account")
    expect(page.get_by_role("heading", level=1)).to_have_text("Runs")
