import pytest

from checkpoints.content.search.matching import parse_query
from checkpoints.content.search.passages import Passage, Place, Speaker
from checkpoints.content.search.snippets import Reading
from tests.search.indexing import chat, found, index_runs

FOUND = [
    ("muller", "Herr Müller rief an", "Müller"),
    ("MÜLLER", "Mu\u0308ller", "Müller"),
    ("nunez", "¿Señor Núñez?", "Núñez"),
    ("strasse", "Die Straße 5", "Straße"),
    ("soren lukasz", "Søren Łukasz", "Søren|Łukasz"),
    ("青葉商事", "株式会社青葉商事の件", "青葉商事"),
    ("山田太郎", "山田 太郎様", "山田 太郎"),
    ("バス", "ﾊﾞｽで", "ﾊﾞｽ"),
    ("김철수", "김철수님", "김철수"),
    ("สมชาย", "คุณสมชายโทรมา", "สมชาย"),
    ("किताब", "यह किताब है", "किताब"),
    ("abc123", "注文ＡＢＣ１２３です", "ＡＢＣ１２３"),
    ("12345", "Account 0012345.", "0012345"),
    ("0012345", "Account 12345.", "12345"),
    ("Mia.Li@example.com", "<mia.li@example.com>", "mia.li@example.com"),
    ("cancel_reservation", "call cancel_reservation()", "cancel_reservation"),
    ("“gold member”", "a **Gold**\nmember", "Gold**\nmember"),
    ("o'brien", "Ms O’Brien", "O’Brien"),
    ("FR-1", "FR‑1 is open", "FR‑1"),
    ("acme", "Ac\u200bme™", "Ac\u200bme"),
]
NOT_FOUND = [
    ("gold", "golden marigold"),
    ("2345", "12345"),
    ("ハス", "バス"),
    ("カ", "ガ"),
    ("कि", "किताब"),
    ("cancel_reservation", "cancel reservation"),
    ("mia.li@example.com", "mia.li@example.community"),
    ('"gold member"', "member gold"),
    ('"gold member"', "gold ••••••••  member"),
    ("gold silver", "gold"),
]


def excerpts(query, value):
    passage = Passage(Place.MESSAGE, Speaker.USER, value)
    return Reading([passage], frozenset()).excerpts(parse_query(query))


@pytest.mark.parametrize(("query", "text", "marked"), FOUND)
def test_a_match_is_marked_as_it_was_written(query, text, marked):
    [excerpt] = excerpts(query, text)

    assert "|".join(excerpt.text[start:end] for start, end in excerpt.spans) == marked


@pytest.mark.parametrize(("query", "text"), NOT_FOUND)
def test_what_only_looks_alike_is_no_match(query, text):
    assert excerpts(query, text) == []


def test_the_index_loses_none_of_them_in_content_or_in_references(agent, reviewer):
    for number, (_, text, _) in enumerate(FOUND):
        chat(agent, f"said-{number}", text)
        agent.start(f"filed-{number}", tags={"customer": " ".join(text.split())})
    index_runs()

    for number, (query, _, _) in enumerate(FOUND):
        assert {f"said-{number}", f"filed-{number}"} <= {*found(reviewer, query)}, query


def test_a_long_text_is_quoted_around_the_match():
    [excerpt] = excerpts("muller", "Größe ﬁnden " * 500 + "Müller" + " und weiter" * 500)

    [(start, end)] = excerpt.spans
    assert excerpt.text[start:end] == "Müller"
    assert excerpt.text[0] == excerpt.text[-1] == "…"
    assert len(excerpt.text) < 200
