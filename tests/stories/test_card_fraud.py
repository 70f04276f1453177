from playwright.sync_api import expect

from tests.browser import sign_in

CHECKS = ["pull_signals", "apply_rules", "recommend"]


def test_a_case_outlives_a_crash_and_the_card_is_blocked_once_after_approval(
    example, unstarted_server, page
):
    server = unstarted_server
    example.kill_after_the_recommendation()
    server.restart()

    assert "alert-5521: waiting." in example.run()
    assert example.calls == CHECKS

    sign_in(page, server.url, "reviewer-1")
    page.get_by_role("link", name="Block the card ending 4417").click()
    expect(page.get_by_text("Card blocks above €1,000 of spend").first).to_be_visible()
    example.run("work", "--once")
    assert example.calls == CHECKS
    page.get_by_role("button", name="Approve").click()
    page.wait_for_url(lambda address: "/reviews/" not in address)

    example.run("work", "--once")
    example.run("work", "--once")

    assert example.calls == [*CHECKS, "block_card", "send_sms"]
    officer = server.sign_in("reviewer-2")
    [run] = officer.get("/api/v1/runs").json()["results"]
    assert run["status"] == "finished"
    entries = officer.get(f"/api/v1/runs/{run['run_id']}/events").json()["results"]
    gate = ("review.asked", "review.approved", "action.released", "action.done")
    assert [(each["event"], each["actor"]) for each in entries if each["event"] in gate] == [
        ("review.asked", "fraud-triage"),
        ("review.approved", "reviewer-1"),
        *[("action.released", "fraud-triage"), ("action.done", "fraud-triage")] * 2,
    ]
    server.run("verify_log")
