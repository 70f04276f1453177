"""What was typed stays when a reviewer chooses another way to go on."""

from tests.pages.desk import address, words
from tests.pages.forms import FormPage


def test_a_reason_and_an_edit_go_to_and_fro_and_into_no_address(agent, run, reviewer):
    review = agent.claim(run, "pay", amount=640, cc=["a", "b"]).review
    page = FormPage(reviewer, address(review)).fill({"Reason": "Too much\nby far"})

    page.press("Edit parameters")
    assert page.response.status_code == 200
    assert page.value("Reason") == "Too much\r\nby far"

    page.fill({"Reason": "Less", "Amount": "500"}).tick("Remove Cc 2").press("Back to the review")
    assert (page.url, page.value("Reason")) == (address(review), "Less")
    assert "Your edit is not applied" in page.words

    page.press("Edit parameters")
    assert page.url == address(review) + "edit/"
    page.press("Check the change").press("Approve with this change")
    assert agent.claim(run, "pay", amount=640, cc=["a", "b"]).params == {"amount": 500, "cc": ["a"]}


def test_approve_releases_what_the_review_shows_whatever_edit_it_carries(agent, run, reviewer):
    review = agent.claim(run, "pay", amount=640).review
    page = FormPage(reviewer, address(review) + "edit/").fill({"Amount": "500"})

    page.press("Back to the review").press("Approve")

    assert agent.claim(run, "pay", amount=640).params == {"amount": 640}


def test_a_reason_becomes_the_note_of_a_handover_and_comes_back(agent, run, reviewer, colleague):
    page = FormPage(reviewer, address(agent.claim(run, "pay", amount=640).review))

    page.fill({"Reason": "Yours, I think"}).press("Hand it over")

    assert page.value("Note") == "Yours, I think"
    assert page.press("Back to the review").value("Reason") == "Yours, I think"


def test_a_reason_typed_before_retry_goes_on_the_record(agent, run, reviewer):
    agent.finish(run, "failed", error="Timed out").expect(200)
    page = FormPage(reviewer, f"/queue/runs/{run.run_id}/")

    page.fill({"Reason": "The ledger is up again"}).press("Retry the run")

    assert "The ledger is up again" in words(reviewer.client.get(f"/runs/{run.run_id}/"))
