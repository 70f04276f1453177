import pytest

from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.content.parsing.typed_lists import (
    as_item,
    plain_number,
    typed_items,
    typed_number_texts,
)


def texts(typed):
    return [each.text for each in typed_items(typed)]


def numbers(typed):
    return [plain_number(each).text for each in typed_number_texts(typed)]


def test_numbers_are_read_as_people_type_them():
    for typed in ("1250.50", " 1,250.50", "1.250,50", "1\u202f250,50", "1'250.50", "+01250,50"):
        assert typed_number(typed).text == "1250.50"
    assert [typed_number(each).text for each in ("1,00,000", "0,125", "−.5")] == [
        *("100000", "0.125", "-0.5")
    ]
    for typed in (
        "1.000",
        "12,345",
        "1,2,3",
        "1,000,50",
        "1.250.50",
        "1 2",
        "5k",
        "500 EUR",
        "",
        "NaN",
    ):
        with pytest.raises(ValueError, match="Type"):
            typed_number(typed)


def test_lists_of_texts_are_read_as_people_type_them():
    for typed in (
        "basic economy,007",
        " basic economy , 007, ",
        "basic economy\r\n\r\n007\r\n",
        "basic economy,\n007",
        "basic\u00a0economy;\u200b007",
        "basic economy\t007",
        "- basic economy\n- 007",
        '["basic economy", "007"]',
        "“basic economy”, '007'",
    ):
        assert texts(typed) == ["basic economy", "007"], typed
    assert texts('"Smith, Jo"\nO\'Neil\nblack and white') == [
        "Smith, Jo",
        "O'Neil",
        "black and white",
    ]


def test_any_text_can_be_written_as_an_item():
    odd = ["a, b", ' "x" ', "", "- a", "[a", "'a'", "a;b", "b]"]
    assert texts("\n".join(map(as_item, odd))) == odd


def test_lists_of_numbers_are_read_as_people_type_them():
    for typed in (
        "5, 10, 1000.50",
        "5,10,1000.50",
        "5 10 1000.50",
        "5\n10\n1.000,50",
        "5; 10; 1,000.50",
    ):
        assert numbers(typed) == ["5", "10", "1000.50"], typed
    assert numbers('"-5"\n-10') == ["-5", "-10"]


@pytest.mark.parametrize(
    ("read", "typed", "said"),
    [
        (texts, "Smith, Jo\nDoe, Al", "both commas and new lines"),
        (texts, "Cabins,,\nbasic,economy", "both commas and new lines"),
        (texts, "a, b or c", "in place of"),
        (texts, '"a, b', "not closed"),
        (numbers, "1,000", "two ways"),
        (numbers, "100,200,300", "one number or several"),
        (numbers, "1,5", "one number or several"),
        (numbers, "100 200", "one number or several"),
        (numbers, "5, 007", "starts with a zero"),
        (numbers, "- 5\n- 10", "a bullet or a minus"),
    ],
)
def test_a_list_that_can_be_read_in_two_ways_gets_a_message(read, typed, said):
    with pytest.raises(ValueError, match=said):
        read(typed)
