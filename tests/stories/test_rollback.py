from playwright.sync_api import expect

from tests.browser import sign_in
from waypost_client import Waypost


def test_a_rollback_outlives_its_worker_and_gives_the_agent_the_older_state(
    example, unstarted_server, page, new_context
):
    server = unstarted_server
    example.run()
    agent = server.client(example.key)
    head, _, signals, *_ = agent.get("/api/v1/checkpoints").json()["results"]
    assert (head["seq"], signals["label"]) == (5, "Signals pulled")

    sign_in(page, server.url, "reviewer-1")
    page.goto(head["url"])
    page.get_by_role("link", name="Compare", exact=True).click()
    page.locator("summary", has_text="From").click()
    page.get_by_role("link", name="Signals pulled").click()
    expect(page.get_by_role("heading", name="Compare checkpoints 3 and 5")).to_be_visible()
    expect(page.get_by_text("Spend abroad").first).to_be_visible()

    page.locator("summary", has_text="From").click()
    page.get_by_role("link", name="Open checkpoint 3").click()
    page.get_by_role("link", name="Roll back to here").click()
    page.get_by_role("textbox", name="Reason").fill("The rules were out of date")
    with server.paused("worker"):
        page.get_by_role("button", name="Roll back to checkpoint 3").click()
        expect(page.get_by_text("Waiting for a worker")).to_be_visible()
        server.kill_child("worker")
    page.get_by_role("link", name="Open the resume review").click()
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()

    second = sign_in(new_context().new_page(), server.url, "reviewer-2")
    second.goto(page.url)
    second.get_by_role("button", name="Approve").click()
    second.wait_for_url(lambda address: "/reviews/" not in address)

    with Waypost(server.url, example.key) as waypost:
        resumed = waypost.resume("u-17", "alert-5521").checkpoint
    older = agent.get(f"/api/v1/checkpoints/{signals['checkpoint_id']}/state").json()
    assert (resumed.seq, resumed.state) == (6, older)
    example.run()
    assert example.calls == ["pull_signals", *["apply_rules", "recommend"] * 2]
