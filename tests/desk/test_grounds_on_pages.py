"""The review, the action's page and the queue show the grounds for a decision."""

import csv
import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.administration.steps import hidden_fields
from tests.grounds.chats import ORDER, READS_ORDER, READS_PROFILE, calls, says, system, user
from tests.pages.desk import CARD, address, press, read, words

CHAT = [
    *system("Help with orders."),
    *user("Please send order #W1234567 elsewhere."),
    *READS_ORDER,
    *says("Shall I send #W1234567 to York?"),
    *user("Yes, to York."),
]
MOVE = {"order_id": "#W1234567", "address": {"city": "York", "zip": "77001"}}
TOO_LATE = "The user wrote after you opened this page"


@pytest.fixture
def claim(agent, run):
    agent.save(run, {"messages": CHAT})
    return agent.claim(run, "update_order", **MOVE)


def test_a_review_shows_sources_the_record_and_the_last_words_before_approve(run, claim, reviewer):
    page = reviewer.client.get(address(claim.review))

    before_approve = words(page).partition("Approve and go")[0]
    for expected in (
        "Update order: #W1234567",
        "No source. Zip 77001 was not written by the user",
        "Order ID #W1234567 User, message 2",
        "Address › City York in place of Leeds User, message 5",
        "Address › Zip 77001 in place of 40210 No source",
        "The record: #W1234567 Get order, message 3",
        "Status delivered",
        "Agent message 4 Shall I send #W1234567 to York? User message 5 Yes, to York.",
    ):
        assert expected in before_approve
    assert "Yes, to <mark>York</mark>." in page.text
    assert f'href="/runs/{run.run_id}/?turn=3#turn-3"' in page.text


def test_nothing_empty_is_shown_and_no_warning_says_nothing(agent, reviewer):
    page = read(reviewer, agent.claim(agent.start(), "ping").review)

    assert re.search("What will happen ping Exactly as stored Why it needs a person", page)
    assert re.search("0 of 1 approval Reason", page)


def test_a_source_in_a_state_is_linked_to_its_place(agent, reviewer):
    run = agent.start(input={"alert": {"account_id": "AC-4471", "note": "Seen at noon"}})
    page = reviewer.client.get(address(agent.claim(run, "freeze", account_id="AC-4471").review))

    [link] = re.findall(r'Input, <a [^>]*href="([^"]+)">Alert › account ID', page.text)

    assert "Seen at noon" in words(reviewer.client.get(html.unescape(link)))


def test_every_value_shows_with_its_kind(agent, run, reviewer):
    agent.save(run, {"messages": CHAT})
    params = {"order_id": "#W1234567", "items": [], "amount": "289.9", "urgent": None}

    page = read(reviewer, agent.claim(run, "update_order", **params).review)

    assert re.search("Items empty In place of .* Desk lamp", page)
    assert "Amount 289.9 as text" in page
    assert "Urgent none" in page


def test_a_list_does_not_replace_an_object_of_its_name(agent, run, reviewer):
    agent.save(run, {"messages": user("I am ines_roth_4410") + READS_PROFILE})
    params = {"user_id": "ines_roth_4410", "payment_methods": [{"id": "gift_card_6276644"}]}

    page = read(reviewer, agent.claim(run, "book", **params).review)

    assert "The record: ines_roth_4410" in page
    assert "In place of" not in page


def test_what_was_said_and_returned_is_masked_text(agent, run, reviewer):
    record = ORDER | {"card": CARD, "password": "hunter2x", "<i>key": ["<i>\u202e"]}
    said = f"<i>Use</i> {CARD} and hunter2x\u202e for #W1234567"
    looked_up = calls("get_order", record, order_id="#W1234567")
    agent.save(run, {"messages": user(said) + looked_up + says(said) + user("Yes")})
    claim = agent.claim(run, "cancel_order", order_id="#W1234567")
    asked = agent.ask(run, "May I?", question="Which?")

    for url in (address(claim.review), f"/actions/{claim.action_id}/", address(asked)):
        page = reviewer.client.get(url).text
        assert "1111 and ••••" in page
        assert not any(each in page for each in (CARD, "hunter2x", "<i>", "\u202e"))


@pytest.mark.parametrize("lines", [60, 3000])
def test_a_long_message_is_folded_and_keeps_its_end_in_sight(agent, run, reviewer, lines):
    long = "\n".join(f"Point {number}." for number in range(lines)) + "\n\nShall I?"
    agent.save(run, {"messages": user("Help") + says(long) + user("Yes")})

    page = reviewer.client.get(address(agent.claim(run, "help").review)).text

    unfolded = re.sub("<details.*?</details>", "", page, flags=re.DOTALL)
    assert "Shall I?" in unfolded
    assert "Point 0." not in unfolded
    if lines == 60:
        assert re.findall(r"Point (\d+)\.", page) == [str(number) for number in range(lines)]
    else:
        assert "Read all of this long message" in page


def test_an_approval_is_refused_if_the_user_wrote_after_the_page_was_opened(
    agent, run, claim, reviewer
):
    form = hidden_fields(reviewer.client.get(address(claim.review)))
    agent.save(run, {"messages": CHAT + user("No, leave it in Leeds!")})

    refused = press(reviewer, claim.review, "approve", **form, reason="Asked for")

    assert refused.status_code == 409
    for expected in (TOO_LATE, "Since the agent asked User message 6 No, leave it", "Asked for"):
        assert expected in words(refused)
    assert words(refused).count("has written since") == 1
    assert "saved more" not in words(refused)
    assert agent.review(claim.review).status == "pending"
    press(reviewer, claim.review, "approve", **hidden_fields(refused))
    assert agent.review(claim.review).status == "approved"


@pytest.mark.parametrize(
    ("more", "do", "status"),
    [(user("No!"), "reject", "rejected"), (says("Wait."), "approve", "approved")],
)
def test_only_the_users_words_hold_up_a_decision_and_never_a_rejection(
    agent, run, claim, reviewer, more, do, status
):
    form = hidden_fields(reviewer.client.get(address(claim.review)))
    agent.save(run, {"messages": CHAT + more})

    press(reviewer, claim.review, do, **form, reason="Seen")

    assert agent.review(claim.review).status == status


def test_an_edit_is_refused_too_if_the_user_wrote_meanwhile(agent, run, claim, reviewer):
    url = address(claim.review) + "edit/"
    page = reviewer.client.get(url)
    [name] = re.findall(r'name="(p\w{12})" value="77001"', page.text)
    typed = {name: "77002", "reason": "A typo"}
    checked = reviewer.client.post(url, hidden_fields(page) | typed)
    agent.save(run, {"messages": CHAT + user("No, leave it in Leeds!")})

    refused = words(reviewer.client.post(url, hidden_fields(checked) | typed))

    assert TOO_LATE in refused
    assert "No, leave it in Leeds!" in refused
    assert agent.review(claim.review).status == "pending"


def test_a_question_shows_the_last_exchange_and_what_came_since(agent, run, reviewer):
    agent.save(run, {"messages": CHAT})
    review = agent.ask(run, "Which zip", question="Which zip has York?")
    agent.save(run, {"messages": CHAT + user("It is YO1.")}, lease=None).expect(201)

    page = read(reviewer, review)

    assert "The user has written since this was asked" in page
    assert re.search("Shall I send .* Yes, to York. Since the agent asked .* It is YO1.", page)


def test_an_actions_page_shows_the_grounds_as_of_its_claim(agent, run, claim, reviewer, auditor):
    reviewer.approve(claim.review)
    agent.report(agent.claim(run, "update_order", **MOVE), result="Moved")
    agent.save(run, {"messages": CHAT + says("Done.") + user("The zip is 77001, thanks.")})

    page = words(auditor.client.get(f"/actions/{claim.action_id}/"))

    assert "77001 in place of 40210 No source" in page
    assert "Yes, to York." in page
    assert "thanks" not in page


def test_the_users_other_actions_are_those_that_the_reader_may_see(
    agent, claim, reviewer, colleague, third
):
    secret = agent.start("other-chat")
    agent.claim(secret, "cancel_order", order_id="#W7654321")
    reviewer.post(f"runs/{secret.run_id}/grants", people=[third.row.username]).expect(200, 201)

    assert "other actions 30 days Cancel order: #W7654321" in read(reviewer, claim.review)
    assert "other actions" not in read(colleague, claim.review)


def test_the_queue_and_its_csv_carry_warnings_and_whole_titles(agent, run, claim, reviewer):
    summary = "Tell them. " + "There is much to say. " * 15 + "That is all."
    agent.claim(agent.start("other", "u-18"), "notify", summary=summary).expect(202)

    assert "Update order: #W1234567 No source update_order" in words(reviewer.client.get("/"))
    lines = reviewer.client.get("/queue.csv").getvalue().decode("utf-8-sig").splitlines()
    warned, plain = csv.DictReader(lines)
    assert warned["Warnings"].startswith("Zip 77001 was not written by the user")
    assert (plain["What needs a person"], plain["Warnings"]) == (summary, "")


def test_a_review_and_its_approval_read_no_state(claim, reviewer):
    form = hidden_fields(reviewer.client.get(address(claim.review)))

    with CaptureQueriesContext(connection) as queries:
        assert "Yes, to York." in read(reviewer, claim.review)
        assert press(reviewer, claim.review, "approve", **form).status_code == 302

    assert not [each["sql"] for each in queries if "encrypted_state" in each["sql"]]
