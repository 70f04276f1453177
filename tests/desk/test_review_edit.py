import json

import pytest

from checkpoints.models import Action
from tests.airline import replay_airline
from tests.cast import rule
from tests.pages.desk import CARD, address
from tests.pages.forms import FormPage

CHECK, APPROVE = "Check the change", "Approve with this change"


def editing(person, review):
    return FormPage(person, address(review) + "edit/").fill({"Reason": "Corrected"})


def approved(page):
    page.press(CHECK).press(APPROVE)
    return json.loads(Action.objects.get().params)


def test_an_edit_is_shown_first_and_changes_only_what_was_typed(agent, run, reviewer):
    params = {
        "amount": 640,
        "notify": True,
        "text": "\n Dear\r\ncustomer\n\u202e\x00 \r",
        "code": "007",
        "padded": " x ",
        "memo": None,
        "none": [[], {}, ""],
        "huge": 10**40 + 1,
        "cards": [{"number": CARD, "limit": 1}, {"number": int(CARD), "limit": 2}],
    }
    page = editing(reviewer, agent.claim(run, "refund", **params).review)
    assert CARD not in page.response.text

    page.fill({"Amount": " 1 250", "Notify": "no", "Cards 1 › Limit": "3", "Cards 2 › Limit": "4"})

    assert "Before After Amount 640 1250 Notify yes no Cards 1" in page.press(CHECK).words
    assert Action.objects.get().status == "waiting"
    page.press(APPROVE)
    cards = [{"number": CARD, "limit": 3}, {"number": int(CARD), "limit": 4}]
    released = agent.claim(run, "refund", **params).expect(201)
    assert released.params == params | {"amount": 1250, "notify": False, "cards": cards}


def test_a_change_of_kind_and_a_cleared_item_are_asked_about(agent, run, reviewer):
    claim = agent.claim(run, "pay", fee=None, cc=["a", "b"], total="1840.50", cents=184050)
    page = editing(reviewer, claim.review)

    page.fill({"Fee": "5", "Cc 2": "", "Total": "1.200,00 EUR", "Cents": "1200.50"}).press(CHECK)

    assert "Look again at Fee, Cc 2, Total, Cents." in page.words
    assert "The number 120050 (1200.50 counted in cents)" in page.words
    assert APPROVE not in page.words
    page.tick("The number 5", "Remove it", "The text “1200.00”", "The number 120050")
    assert approved(page) == {"fee": 5, "cc": ["a"], "total": "1200.00", "cents": 120050}


def test_an_answer_holds_only_for_the_text_that_it_was_given_for(agent, run, reviewer):
    page = editing(reviewer, agent.claim(run, "pay", amount=1500).review)
    page.fill({"Amount": "1.200"}).press(CHECK).tick("The number 1200")

    page.fill({"Amount": "1,200"}).press(CHECK)

    assert "1,200 can be read in two ways" in page.words
    assert APPROVE not in page.words


def test_the_reviewer_chooses_another_kind(agent, run, reviewer):
    page = editing(reviewer, agent.claim(run, "pay", a="12.50", b=7, c="x", d=None).review)

    page.fill(
        {"Kind of A": "Number", "Kind of B": "Text", "Kind of C": "None", "Kind of D": "List"}
    )

    assert "A 12.50 12.50 (number) B 7 7 (text) C x none" in page.press(CHECK).words
    page.press("Add an item to D").fill({"D 1": "first"})
    assert approved(page) == {"a": 12.5, "b": "7", "c": None, "d": ["first"]}
    assert b"12.50" in Action.objects.get().params


def test_items_and_fields_are_added_and_removed(agent, run, reviewer):
    twin = "4000000000061111"
    cards = [{"number": CARD, "limit": 1}, {"number": twin, "limit": 1}]
    page = editing(reviewer, agent.claim(run, "pay", cards=cards, cc=[], memo="x").review)

    page.tick("Remove Cards 1", "Remove Memo").press("Add an item to Cc").fill({"Cc 1": "a@b.c"})
    page.press("Add a parameter").fill({"Name of new field": "urgent", "new field": "yes"})
    page.press("Add an item to Cc").tick("Remove Cc 2")
    assert "Which is meant?" not in page.words
    page.press(CHECK).tick("Yes")

    assert approved(page) == {"cards": cards[1:], "cc": ["a@b.c"], "urgent": True}


def test_a_new_item_of_a_booking_has_the_fields_and_kinds_of_the_others(agent, reviewer):
    [claim] = replay_airline(agent, 0, stop_at=0, every_message=False).claims
    page = editing(reviewer, claim.review)

    page.tick("Remove Flights 2").press("Add an item to Passengers")
    typed = {"First name": "Ana", "Last name": "Li", "DOB": "24.12.1991"}
    page.fill({f"Passengers 2 › {name}": text for name, text in typed.items()})
    page.press("Add an item to Payment methods")
    page.fill({"Payment methods 3 › Payment ID": "gift_card_1", "Payment methods 3 › Amount": "20"})
    page.press(CHECK).tick("The text “1991-12-24”")

    was = claim.params
    assert approved(page) == was | {
        "flights": was["flights"][:1],
        "passengers": [
            *was["passengers"],
            {"first_name": "Ana", "last_name": "Li", "dob": "1991-12-24"},
        ],
        "payment_methods": [*was["payment_methods"], {"payment_id": "gift_card_1", "amount": 20}],
    }


def test_edited_text_keeps_its_kind_of_line_break(agent, run, reviewer):
    page = editing(reviewer, agent.claim(run, "send", unix="a\nb", windows="a\r\nb").review)

    page.fill({"Unix": "a\nc", "Windows": "a\nc"})

    assert approved(page) == {"unix": "a\nc", "windows": "a\r\nc"}


def test_a_change_made_after_the_check_is_shown_again(agent, run, reviewer):
    page = editing(reviewer, agent.claim(run, "refund", amount=640).review)
    page.fill({"Amount": "500"}).press(CHECK)

    assert "Amount 640 5000" in page.fill({"Amount": "5000"}).press(APPROVE).words
    # This is the button that the Enter key presses.
    page.press(CHECK)
    assert Action.objects.get().status == "waiting"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"Amount": "a lot"}, "Type a number"),
        ({"Card": "•••• 9999"}, "type the whole value"),
        ({"Text": "Dear⟨U+200F⟩ customer"}, "stands for a hidden character"),
        ({"Name of new field": "amount", "new field": "x"}, "a field of this name already"),
        ({"new field": "x"}, "Give this field its name"),
        ({}, "None is changed"),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(agent, run, reviewer, typed, message):
    claim = agent.claim(run, "refund", amount=640, card=CARD, text="Dear\u200f client")
    page = editing(reviewer, claim.review)
    if "new field" in typed:
        page.press("Add a parameter")

    page.fill(typed).press(CHECK)

    assert page.response.status_code == 400
    assert page.value("Reason") == "Corrected"
    assert message in page.words
    assert all(f'value="{text}"' in page.response.text for text in typed.values())


def test_a_right_guess_at_a_masked_value_looks_like_a_wrong_one(agent, run, reviewer):
    review = agent.claim(run, "unlock", pin="0042").review

    right, wrong = (
        editing(reviewer, review).fill({"PIN": pin}).press(CHECK).words.replace(pin, "")
        for pin in ("0042", "77777")
    )

    assert right == wrong


def test_an_edit_does_not_undo_or_overwrite_a_colleagues_unseen(
    agent, run, reviewer, colleague, set_policy
):
    set_policy(rule("refund", 2))
    review = agent.claim(run, "refund", amount=640, to="Ana").review
    page = editing(reviewer, review).fill({"Amount": "500"}).press(CHECK)
    colleague.edit(review, amount=100, to="Bo")

    assert "changed after you opened it" in page.press(APPROVE).words
    assert json.loads(Action.objects.get().params) == {"amount": 100, "to": "Bo"}
    assert approved(page) == {"amount": 500, "to": "Bo"}


def test_each_of_many_parameters_can_be_reached_and_changes_come_along(agent, run, reviewer):
    long = "x" * 70_000
    page = editing(reviewer, agent.claim(run, "pay", lines=list(range(250)), long=long).review)

    page.fill({"Lines 1": "7"}).press("Next").fill({"Lines 250": "8"})

    assert "Too long to edit here" in page.words
    assert approved(page) == {"lines": [7, *range(1, 249), 8], "long": long}


def test_only_a_reviewer_edits_and_only_an_action(agent, run, reviewer, auditor):
    for person, review, status in (
        (auditor, agent.claim(run, "pay").review, 403),
        (reviewer, agent.ask(run), 404),
    ):
        assert person.client.get(address(review) + "edit/").status_code == status


def test_back_after_an_edit_leads_to_the_review_but_a_colleagues_edit_keeps_the_form(
    agent, run, reviewer, colleague
):
    review = agent.claim(run, "pay", amount=1500).review
    mine, theirs = (
        editing(each, review).fill({"Amount": "900"}).press(CHECK) for each in (reviewer, colleague)
    )
    previews = [each.response.redirect_chain[-1][0] for each in (mine, theirs)]
    mine.press(APPROVE)

    back = reviewer.client.get(previews[0], follow=True)

    assert back.wsgi_request.path == address(review)
    assert "Your edit is recorded already." in back.text
    assert "No rule covers it." not in back.text
    refused = colleague.client.get(previews[1])
    assert refused.status_code == 409
    assert 'role="alert" tabindex="-1" autofocus' in refused.text


def test_the_focus_goes_to_what_must_be_typed_next(agent, run, reviewer):
    def focused(page):
        return [each.said["name"] for each in page.elements if "autofocus" in each.said]

    review = agent.claim(run, "book", people=[{"first": "Mia", "last": "Li"}]).review
    page = editing(reviewer, review).press("Add an item")
    (name,) = focused(page)
    assert f'for="{name}" title="people[1].first"' in page.response.text

    assert focused(FormPage(reviewer, address(review)).press("Reject")) == ["reason"]
