"""Lines that once read wrongly, each on the page where a person meets it."""

import re

from django.test import Client

from tests import cast
from tests.administration.steps import invite
from tests.pages.desk import queue_rows, words
from tests.policy.editing import new_rule
from tests.replays.steps import calls, start_replay, user


def test_oversight_says_that_it_counts_reviews_where_the_queue_counts_more(agent, reviewer):
    agent.claim(agent.start("asked"), "refund", amount=5)
    agent.finish(agent.start("broken"), "failed", error="Core banking is down")

    page = reviewer.client.get("/oversight/")

    assert 'id="queue-count">2<' in page.text
    assert re.search(
        r"Reviews waiting at the end 1 0 [^.]+\. The queue’s count differs", words(page)
    )


def test_a_headline_ends_with_a_sentence_and_not_at_an_abbreviation(agent, reviewer):
    headlines = [
        "Refund approx. EUR 1,200 to the customer",
        "Refund approx. 1,200 to the customer",
        "Pay Acme Corp. Europe the fee, incl. Swiss tax",
        "Pay the inv. GB-7 in full",
        "Ask for interest",
    ]
    for number, headline in enumerate(headlines):
        agent.claim(agent.start(f"run-{number}"), "pay", summary=f"{headline}. They asked twice.")

    assert set(queue_rows(reviewer)) == set(headlines)


def test_an_invitation_loads_the_time_zone_script_only_with_its_field(admin, settings):
    link = invite(admin, "reviewer-9@bank.example", "reviewer")

    for settings.PASSWORDS in (True, False):
        page = Client().get(link).text

        assert ('id="id_time_zone"' in page) == ("time-zone.js" in page) == settings.PASSWORDS


def test_the_policy_editor_says_denied_as_every_other_page_does(admin):
    text = words(new_rule(admin))

    assert "Two approvals Denied" in text
    assert "refused" not in text.lower()


def test_a_replays_case_calls_an_error_one_only_once(tenant, agent):
    revealer = cast.Person(tenant, "revealer-1", "reviewer", "reveal")
    messages = [user("Refund me")]
    run = agent.start(input={"messages": messages})
    first = agent.claim(run, "refund", amount=5).expect(202)
    revealer.approve(first.review).expect(201)
    agent.resume(run).expect(200)
    agent.claim(run, "refund", amount=5).expect(201)
    agent.report(first, ok=False, error="Error: no funds").expect(200)
    messages += calls("refund", "Error: no funds", amount=5)
    agent.save(run, {"messages": messages}).expect(201)
    candidate = start_replay(revealer, first)

    case = candidate.decide(5)

    text = words(revealer.client.get(f"/{candidate.path}/cases/{case.case_id}/"))
    assert "Failed: no funds" in text
    assert ": Error:" not in text


def test_a_run_and_its_review_name_each_of_its_customers(agent, reviewer):
    run = agent.start(tags={"customer": ["C-1", "C-2", "C-3", "C-4"]})
    review = agent.claim(run, "refund", amount=5).review

    for address in (f"/runs/{run.run_id}/", f"/reviews/{review.review_id}/"):
        page = reviewer.client.get(address)
        assert "Customers C-1, C-2, C-3 and 1 more" in words(page)
        assert f'/runs/{run.run_id}/customer/?n=2">C-2<' in page.text
