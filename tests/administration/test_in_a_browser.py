import json
import os
import subprocess

from playwright.sync_api import expect

from tests.accounts.steps import printed_link
from tests.processes import PASSWORD, wait_until


def press(page, words):
    page.get_by_role("button", name=words).click()


def follow(page, *links):
    for words in links:
        page.get_by_role("link", name=words, exact=True).first.click()


def make_account(page, username, button):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, button)


def invite_a_reviewer(admin, browser, username):
    follow(admin, "Admin", "Invite someone")
    admin.get_by_label("Who is it for?").fill(username)
    admin.get_by_role("checkbox", name="Reviewer").check()
    press(admin, "Make the link")
    page = browser.new_page()
    page.goto(admin.locator("#link").inner_text())
    make_account(page, username, "Join")
    expect(page.get_by_text("You have joined.")).to_be_visible()
    return page


def test_from_an_empty_folder_to_an_approval_without_a_shell(server, new_context):
    admin = new_context().new_page()
    admin.goto(printed_link(server))
    admin.get_by_label("Organisation").fill("Retail Bank")
    make_account(admin, "admin-1", "Set up and sign in")
    first, second = (invite_a_reviewer(admin, new_context(), f"reviewer-{n}") for n in (1, 2))

    follow(admin, "Admin", "Agents", "New agent")
    admin.get_by_label("Name", exact=True).fill("refund-desk")
    press(admin, "Create the agent")
    agent = server.client(admin.locator("#key").inner_text())
    pasted = subprocess.run(
        admin.locator("#curl").inner_text(),
        shell=True,
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        check=True,
        timeout=60,
    )
    assert json.loads(pasted.stdout)["label"] == "First save"

    follow(admin, "Policy")
    admin.locator("a[href^='/policy/draft/']").first.click()
    follow(admin, "Add a rule")
    admin.get_by_label("Name of the rule").fill("Refunds take two")
    admin.get_by_label("Action", exact=True).fill("refund")
    admin.get_by_label("Two approvals").check()
    press(admin, "Save to the draft")
    follow(admin, "Preview 1 change")
    press(admin, "Propose this change")
    first.reload()
    follow(first, "Change the policy")
    press(first, "Approve")
    reviewer = server.sign_in("reviewer-1")
    policy = "/api/v1/tenants/retail-bank/policy"
    wait_until(lambda: reviewer.get(policy).json()["version"] == 1, "the rule to be in force")

    started = agent.post("/api/v1/runs/resume", json={"user_id": "u-1", "run": "refund-1"}).json()
    actions = f"/api/v1/runs/{started['run']['run_id']}/actions"
    claim = {"lease": started["lease"], "key": "refund", "name": "refund", "params": {"amount": 40}}
    for page in (first, second):
        assert agent.post(actions, json=claim).status_code == 202
        follow(page, "Waypost")
        page.locator(".row-link").click()
        with page.expect_navigation():
            press(page, "Approve and go to the next")
    assert agent.post(actions, json=claim).status_code == 201
