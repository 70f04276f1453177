import json

import pytest

from checkpoints.models import Action
from tests.cast import rule
from tests.pages.desk import CARD, address, words


class EditPage:
    """Sends back what the form shows, with changes by label."""

    def __init__(self, person, review):
        self.client, self.address = person.client, address(review) + "edit/"
        self.page = self.client.get(self.address)

    def send(self, changes=(), reason="Corrected"):
        context, changes = self.page.context, dict(changes)
        form = {
            field.name: changes.get(each.label, field.value())
            for each, field in context["form"].rows()
        }
        form |= {"digest": context["review"].digest, "checked": context.get("checked") or ""}
        self.page = self.client.post(self.address, form | {"reason": reason})
        return self.page


def test_an_edit_is_shown_first_and_changes_only_what_was_typed(agent, run, reviewer):
    params = {
        "amount": 640,
        "notify": True,
        "text": " Dear\r\ncustomer\u202e\x00 ",
        "code": "007",
        "memo": None,
        "cards": [{"number": CARD, "limit": 1}, {"number": int(CARD), "limit": 2}],
    }
    edit = EditPage(reviewer, agent.claim(run, "refund", **params).review)
    assert CARD not in edit.page.text
    changes = {"amount": " 1 250,50", "notify": "no", "cards[0].limit": "3", "cards[1].limit": "4"}

    assert "Before After amount 640 1250.50 notify yes no" in words(edit.send(changes))
    assert Action.objects.get().status == "waiting"
    assert edit.send().status_code == 302

    released = agent.claim(run, "refund", **params).expect(201)
    cards = [{"number": CARD, "limit": 3}, {"number": int(CARD), "limit": 4}]
    assert released.params == params | {"amount": 1250.5, "notify": False, "cards": cards}
    assert b"1250.50" in released.response.content


def test_a_change_made_after_the_check_is_shown_again(agent, run, reviewer):
    edit = EditPage(reviewer, agent.claim(run, "refund", amount=640).review)
    edit.send({"amount": "500"})

    assert "amount 640 5000" in words(edit.send({"amount": "5000"}))
    assert Action.objects.get().status == "waiting"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"amount": "1,250"}, "1,250 can be read in two ways"),
        ({"card": "•••• 9999"}, "type the whole value"),
        ({}, "None is changed"),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(agent, run, reviewer, changes, message):
    edit = EditPage(reviewer, agent.claim(run, "refund", amount=640, card=CARD).review)

    page = edit.send(changes, reason="The fee is not due")

    assert page.status_code == 400
    for expected in (message, "The fee is not due", *changes.values()):
        assert expected in page.text


def test_an_edit_does_not_overwrite_a_colleagues_unseen(
    agent, run, reviewer, colleague, set_policy
):
    set_policy(rule("refund", 2))
    review = agent.claim(run, "refund", amount=640).review
    edit = EditPage(reviewer, review)
    edit.send({"amount": "500"})
    colleague.edit(review, amount=100)

    assert "changed after you opened it" in words(edit.send())
    assert json.loads(Action.objects.get().params) == {"amount": 100}
    assert "amount 100 500" in words(edit.send())


def test_parameters_beyond_the_form_stay_as_stored(agent, run, reviewer):
    edit = EditPage(reviewer, agent.claim(run, "pay", lines=list(range(2000))).review)
    assert "1,800 more are too much for this form" in words(edit.page)

    edit.send({"lines[0]": "7"})
    edit.send()

    assert json.loads(Action.objects.get().params) == {"lines": [7, *range(1, 2000)]}


def test_only_a_reviewer_edits_and_only_an_action(agent, run, reviewer, auditor):
    assert EditPage(auditor, agent.claim(run, "pay").review).page.status_code == 403
    assert EditPage(reviewer, agent.ask(run)).page.status_code == 404


def test_an_amount_is_never_guessed(agent, run, reviewer):
    page = EditPage(reviewer, agent.claim(run, "pay", amount=1500).review)

    for typed in ("1.250", "1,250"):
        assert "can be read in two ways" in words(page.send({"amount": typed}))
    assert "1500 1250.50" in words(page.send({"amount": "1.250,50"}))


def test_the_mark_for_a_hidden_character_is_never_released_as_text(agent, run, reviewer):
    edit = EditPage(reviewer, agent.claim(run, "send_sms", text="Dear\u200f client").review)

    assert "stands for a hidden character" in words(edit.send({"text": "Dear⟨U+200F⟩ customer"}))
