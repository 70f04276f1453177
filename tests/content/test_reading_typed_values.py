import pytest

from checkpoints.content.editing.readings import Kind, Unclear, kind_of, read
from checkpoints.content.parsing.values import dump, load

HUGE = "9" * 150


def meant(stored, typed, kind=None):
    """As JSON: the value, or a list of those that the person is asked to choose from."""
    like = load(stored)
    try:
        return dump(read(typed, kind or kind_of(like), like)).decode()
    except Unclear as unclear:
        return [dump(each).decode() for each in unclear.choices]


@pytest.mark.parametrize(
    ("stored", "typed", "result"),
    [
        ("640", "1 200", "1200"),
        ("640", "１２００", "1200"),
        ("640", "١٢٠٠", "1200"),
        ("640", "\u200e-12", "-12"),
        ("640", HUGE, HUGE),
        ("12.5", "1.250,50", "1250.50"),
        ("12.5", "0.100000000000000000001", "0.100000000000000000001"),
        ("640", "1.200", ["1200", "1.2"]),
        ("12.5", "1,200", ["1200", "1.2"]),
        ("184050", "1200.50", ["120050", "1200.50"]),
        ("184050", "1200.00", ["1200", "120000", "1200.00"]),
        ("184050", "0.05", ["5", "0.05"]),
        ("184050", "€12", ["12", "1200"]),
        ("12.5", "12.75 EUR", ["12.75"]),
        ("640", "007", ["7", '"007"']),
        ('"1840.50"', "900.25", '"900.25"'),
        ('"1840.50"', "1.200,00 EUR", ['"1200.00"', '"1.200,00 EUR"']),
        ('"1840.50"', "1.200", ['"1200.00"', '"1.20"', '"1.200"']),
        ('"1840.50"', "1.999", ['"1999.00"', '"1.999"']),
        ('"1840.50"', "waived", ['"waived"']),
        ('"1.840,50 EUR"', "12000.5", ['"12.000,50 EUR"', '"12000.5"']),
        ('"$1,840.50"', "900", ['"$900.00"', '"900"']),
        ('"184050"', "1200.50", ['"120050"', '"1200.50"']),
        ('"00123"', "00456", '"00456"'),
        ('"00123"', "456", ['"00456"', '"456"']),
        ('"123"', "0456", '"0456"'),
        ('"123"', "４５６", ['"456"', '"\\uff14\\uff15\\uff16"']),
        ('"2024-05-20"', "2024-06-01", '"2024-06-01"'),
        ('"2024-05-20"', "21.5.2024", ['"2024-05-21"', '"21.5.2024"']),
        ('"2024-05-20"', "05/06/2024", ['"2024-06-05"', '"2024-05-06"', '"05/06/2024"']),
        ('"2024-05-20"', "2024-02-30", ['"2024-02-30"']),
        ('"2024-05-20T10:00:00Z"', "2024-05-21T09:30:00Z", '"2024-05-21T09:30:00Z"'),
        ('"2024-05-20T10:00:00Z"', "2024-05-21", ['"2024-05-21"']),
        ('"no"', "yes", '"yes"'),
        ('"no"', "True", ['"yes"', '"True"']),
        ('"HAT170"', "HAT9", '"HAT9"'),
        ('"Ana"', "500", '"500"'),
        ('"Ana"', "Ana\u200b Ruiz", ['"Ana Ruiz"', '"Ana\\u200b Ruiz"']),
        ("true", "No", "false"),
        ("null", "5", ["5", '"5"', "null"]),
        ("null", "yes", ["true", '"yes"', "null"]),
        ("null", "waived", ['"waived"', "null"]),
    ],
)
def test_typed_text_keeps_the_kind_and_the_form_or_is_asked_about(stored, typed, result):
    assert meant(stored, typed) == result


def test_a_kind_that_was_chosen_is_not_asked_about():
    assert meant("null", "5", Kind.NUMBER) == "5"
    assert meant("640", "5", Kind.TEXT) == '"5"'


@pytest.mark.parametrize(
    ("stored", "typed"), [("1", "5k"), ("1", "5²"), ("1", "1e5"), ("true", "5")]
)
def test_what_is_not_of_the_kind_is_refused(stored, typed):
    with pytest.raises(ValueError, match="another kind"):
        meant(stored, typed)
