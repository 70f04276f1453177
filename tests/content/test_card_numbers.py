import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.masker import mask, mask_text
from checkpoints.content.parsing.values import load
from tests.content.samples import CARD, SAME_LAST_FOUR, SHOWN, outside, seeded, value

GAPS = ["", " ", "-", "  ", " - ", ".", "\xa0", "\u202f", "\u2011", "\u200b"]


def flagged(plain):
    answers = {holds_card_data(json.dumps(plain, ensure_ascii=way).encode()) for way in (0, 1)}
    (answer,) = answers
    return answer


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize(
    "around", ["{}", "Card {}.", "card{}x", "{} 12/28 123", "2026-03-10 {} 1228", "0.5 {}", "é{}é"]
)
def test_a_card_is_masked_and_flagged_however_it_is_written(gap, around):
    text = around.format(gap.join(CARD[at : at + 4] for at in range(0, 16, 4)))

    assert mask_text(text) == around.format(SHOWN)
    assert flagged(text)


@pytest.mark.parametrize(
    "card", ["3782 822463 10005", "3056 930902 5904", "2223003122003222", "6205500000000000004"]
)
def test_other_issuers_and_lengths_are_masked(card):
    assert mask_text(card) == f"•••• •••• •••• {card[-4:]}"
    assert flagged(card)


@pytest.mark.parametrize(
    "text",
    [
        "4539148803436468",
        "1773151327008",
        f"0.{CARD}",
        f"99{CARD}99",
        "45391488-0343-6467-8abc-def012345678",
        f"abcdef12{CARD}abcdef12",
        "2026-03-10 14:02:19",
        "4539.1488 0343.6467",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert mask_text(text) == text
    assert not flagged(text)


def test_a_card_is_masked_as_a_number_as_a_key_and_inside_json_in_a_string():
    state = value({"n": int(CARD), CARD: 1, "result": json.dumps({"pan": int(CARD), "fee": 2})})

    assert mask(state) == value({"n": SHOWN, SHOWN: 1, "result": f'{{"pan": "{SHOWN}", "fee": 2}}'})


def test_escaped_digits_hide_nothing():
    escaped = "".join(f"\\u003{digit}" for digit in CARD)

    assert holds_card_data(f'"{escaped}"'.encode())
    assert flagged(f'{{"pan": "{escaped}"}}')
    assert mask_text(f'got {{"pan": "{escaped}", "a') == f'got {{"pan": "{SHOWN}", "a'


def test_a_card_under_a_repeated_key_in_a_string_is_masked():
    assert CARD not in mask_text(f'{{"a": "{CARD}", "a": "x"}}')


def test_keys_that_are_masked_alike_keep_their_entries():
    masked = mask({CARD: "a", SAME_LAST_FOUR: "b", SHOWN: "c", f"{SHOWN} (2)": "d"})

    assert list(masked.values()) == ["a", "b", "c", "d"]
    assert not {CARD, SAME_LAST_FOUR} & masked.keys()


@seeded
@given(st.lists(st.sampled_from([CARD, "4539", "1488", "0343", "6467", "0", "x", *GAPS[1:]])))
def test_the_flag_agrees_with_the_mask(pieces):
    text = "".join(pieces)

    assert flagged(text) == (mask_text(text) != text)


@pytest.mark.parametrize(
    "iban", ["DE89370400440532013000", "de89 3704 0044 0532 0130 00", "DE89-3704-0044-0532-0130-00"]
)
def test_an_iban_is_masked_up_to_its_end(iban):
    assert mask_text(f"Pay {iban} 20 EUR") == "Pay DE•• •••• •••• 3000 20 EUR"
    assert not flagged(iban)


def test_an_iban_with_wrong_check_digits_is_left_alone():
    assert mask_text("DE88370400440532013000") == "DE88370400440532013000"


def test_real_runs_without_card_numbers_are_unchanged():
    for file in [outside("tau-airline/runs.json"), *outside("swe-agent").glob("*.traj")]:
        data = file.read_bytes()

        assert not holds_card_data(data)
        assert mask(load(data)) == load(data)


FULL_WIDTH = str.maketrans("0123456789 -", "０１２３４５６７８９\u3000－")
ARABIC = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")


@pytest.mark.parametrize(
    "written",
    [
        "5555 5555\n5555 4444",
        "5555 5555 5555 \r\n  4444",
        "5555555555\n554444",
        "5555 5555\\n5555 4444",
        *(gap.join(["5555", "5555", "5555", "4444"]) for gap in [*"\t\n/,_|+", ", ", " / "]),
        "3714/496353/98431",
        "5 5 5 5 5 5 5 5 5 5 5 5 4 4 4 4",
        "55 55 55 55 55 55 44 44",
        "5555555555554444".translate(FULL_WIDTH),
        "5555-5555-5555-4444".translate(FULL_WIDTH),
        "5555 5555 5555 4444".translate(ARABIC),
    ],
)
@pytest.mark.parametrize("around", ["{}", 'Say "card {}", thanks', "ref_{} exp 12/28"])
def test_a_card_is_masked_and_flagged_as_people_write_it(around, written):
    last = "8431" if written.startswith("37") else "4444"

    assert mask_text(around.format(written)) == around.format(f"•••• •••• •••• {last}")
    assert flagged(around.format(written))


@pytest.mark.parametrize("expiry", ["1228", "12/28", "122028", "12/2028", "1228123", "/12/28"])
@pytest.mark.parametrize("card", [CARD, "4539 1488 0343 6467", "4539,1488,0343,6467"])
def test_a_card_with_its_expiry_attached_is_masked(card, expiry):
    assert mask_text(card + expiry) == SHOWN + expiry
    assert flagged(card + expiry)


def test_a_list_of_cards_is_masked_whatever_splits_them():
    text = "4539,1488,0343,6467,1228\n" * 30

    assert "1488" not in mask_text(text)
    assert flagged(text)


@pytest.mark.parametrize(
    "plain",
    [
        "\n".join(map(str, range(4000, 4200))),
        ",".join(map(str, range(5100, 5300))),
        "\n".join(map(str, range(40_000_000, 40_000_100))),
        "4539,148803436467",
        f"{CARD}9999",
        "[5555, 5555, 5555, 4444]",
        ["a\\", 1, 5555, 5555, 5555, 4444, 1],
    ],
    ids=lambda plain: str(plain)[:20],
)
def test_lists_and_columns_of_numbers_are_left_alone(plain):
    assert mask(value(plain)) == value(plain)
    assert not flagged(plain)


def test_a_card_among_the_numbers_of_a_list_is_flagged():
    assert flagged([1234, int(CARD), 5678])
