import pytest

from checkpoints.content.display.pretty import pretty
from checkpoints.content.masking.masker import mask, restore_masked_values
from checkpoints.content.parsing.values import load
from tests.content.samples import CARD, SAME_LAST_FOUR, SHOWN, value

OTHER = "4111111111111111"


def as_shown(original):
    return load(pretty(mask(original)))


def test_what_was_left_as_shown_gets_its_original_back():
    original = value({"card": int(CARD), CARD: {"limit": 1}, "pin": "1234", "amount": 10})
    edited = as_shown(original)
    edited["amount"] = edited[SHOWN]["limit"] = value(5)

    assert restore_masked_values(original, edited) == value(
        {"card": int(CARD), CARD: {"limit": 5}, "pin": "1234", "amount": 5}
    )


def test_a_value_typed_in_full_replaces_a_masked_one():
    assert restore_masked_values({"card": CARD}, {"card": OTHER}) == {"card": OTHER}


@pytest.mark.parametrize(
    ("edited", "pointer"),
    [
        ({"to": {"note": f"Unblock {SHOWN}"}}, "/to/note"),
        ({"copy": [SHOWN]}, "/copy/0"),
        ({SHOWN: "x"}, f"/{SHOWN}"),
    ],
)
def test_a_changed_value_that_still_holds_a_mask_is_refused(edited, pointer):
    with pytest.raises(ValueError, match=f"^{pointer} "):
        restore_masked_values({"to": {"note": f"Block {CARD}"}}, edited)


def test_items_keep_their_originals_when_others_go():
    assert restore_masked_values([OTHER, CARD], [SHOWN]) == [CARD]


def test_every_record_of_a_list_can_be_edited():
    original = [{"card": CARD, "sum": "1"}, {"card": OTHER, "sum": "2"}]
    edited = [{**record, "sum": "0"} for record in as_shown(original)]

    assert restore_masked_values(original, edited) == [
        {**record, "sum": "0"} for record in original
    ]


def test_no_guess_is_made_between_cards_that_look_alike():
    with pytest.raises(ValueError, match=r"^/0 "):
        restore_masked_values([CARD, SAME_LAST_FOUR], [SHOWN])


def test_one_of_two_records_that_look_alike_can_be_edited_in_place():
    original = [{"card": CARD, "sum": "1"}, {"card": SAME_LAST_FOUR, "sum": "2"}]
    edited = as_shown(original)
    edited[1]["sum"] = "3"

    assert restore_masked_values(original, edited) == [
        original[0],
        {"card": SAME_LAST_FOUR, "sum": "3"},
    ]


def test_an_edit_that_makes_a_record_look_like_another_does_not_take_its_card():
    original = [{"card": CARD, "sum": "1"}, {"card": SAME_LAST_FOUR, "sum": "2"}]
    edited = as_shown(original)
    edited[1]["sum"] = "1"

    with pytest.raises(ValueError, match="/card "):
        restore_masked_values(original, edited)


def test_a_bulleted_list_is_not_a_mask():
    assert restore_masked_values({"sms": "a"}, {"sms": "• one\n• two"}) == {"sms": "• one\n• two"}
