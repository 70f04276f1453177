import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.in_words import in_words
from checkpoints.content.diffs.side_by_side import Cell, side_by_side
from checkpoints.content.diffs.word_diff import diff_words
from checkpoints.content.display.document import document
from checkpoints.content.parsing.values import load
from tests.content import samples
from tests.content.samples import CARD, HUGE, SAME_LAST_FOUR, SHOWN, all_text, value, values

OLD = "Two were for gift cards, which no rule covers. I recommend that we monitor the card today."
NEW = "Two were for gift cards, which is new here. I recommend that we block the card now."


def compared(before, after):
    return compare(value(before), value(after))


def sentences(comparison):
    return "; ".join(sentence.text for sentence in in_words(comparison).sentences)


def marked(cell):
    return cell and "".join(
        f"[{part.text}]" if part.style in ("old", "new") else part.text for part in cell.parts
    )


def lines(row):
    return [line.note or (marked(line.before), marked(line.after)) for line in row.lines]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"decision": "monitor"}, {"decision": "block"}, "Decision: monitor became block"),
        ({"riskScore": 0.58}, {"riskScore": 0.91}, "Risk score: 0.58 became 0.91"),
        ({"count": 1}, {"count": "1"}, "Count: 1 (a number) became 1 (text)"),
        ({}, {"sms_sent": True}, "SMS sent: set to yes"),
        ({"stage": "draft"}, {}, "Stage: removed, was draft"),
        ({"rules": ["a"]}, {"rules": ["b", "a"]}, "Rules: 1 added at the front, “b”"),
        ({"rules": []}, {"rules": ["a", "b", "c"]}, "Rules: 3 added"),
        ({"summary": OLD}, {"summary": NEW}, "Summary: reworded in 3 places"),
        ({"summary": OLD}, {"summary": OLD + " Done."}, "Summary: continued with “Done.”"),
        ({"out": '{"a": 1, "b": 2}'}, {"out": '{"a": 1, "b": 3}'}, "Out › b: 2 became 3"),
        (
            {},
            {"steps": {"Fraud rules applied": {"score": 0.91, "matched": [1, 2, 3]}}},
            "Fraud rules applied: score 0.91, 3 matched",
        ),
        (
            {"messages": []},
            {"messages": [{"role": "user", "content": "Hi"}]},
            "Messages: 1 added, user said “Hi”",
        ),
        (
            {"card": CARD},
            {"card": SAME_LAST_FOUR},
            f"Card: a hidden value changed, and still shows as {SHOWN}",
        ),
        ({"a": 1}, {"a": 1}, ""),
    ],
)
def test_a_change_is_put_in_words(before, after, words):
    assert sentences(compared(before, after)) == words


def test_content_is_masked_unless_revealed():
    before, after = {}, {CARD: [CARD]}

    for present in (in_words, side_by_side):
        assert CARD not in all_text(present(compare(before, after)))
        assert CARD in all_text(present(compare(before, after, reveal=True)))


def test_changed_words_are_highlighted():
    (row,) = side_by_side(compared({"summary": OLD}, {"summary": NEW})).rows

    assert lines(row)[0][1] == (
        "Two were for gift cards, which [is new here]. I recommend that we [block] the card [now]."
    )


def test_a_change_deep_in_a_long_text_is_shown_with_its_surroundings():
    text = "word " * 5000 + "{} " + "word " * 5000

    (row,) = side_by_side(compared([text.format("10.50")], [text.format("10.90")])).rows

    ((before, after),) = lines(row)
    assert "word [10.50] word" in before
    assert "word [10.90] word" in after
    assert len(after) < 400


def test_list_items_are_aligned_with_a_little_context():
    items = list("abcdefghij")

    shown = side_by_side(compared({"l": items, "kept": 1}, {"l": ["z", *items], "kept": 1}))

    assert lines(shown.rows[0]) == [(None, "z"), ("a", "a"), ("b", "b"), "8 other items"]
    assert [field.name for field in shown.unchanged] == ["Kept"]


def test_following_more_reaches_every_change_once():
    comparison = compared({"l": []}, {"l": list(range(250))} | {f"k{n}": n for n in range(400)})

    for present, name in ((in_words, "sentences"), (side_by_side, "rows")):
        pages = [present(comparison)]
        while more := pages[-1].more:
            pages.append(present(comparison, offset=more.offset))
        paths = [one.path for page in pages for one in getattr(page, name)]
        assert paths == ["l", *(f"k{n}" for n in range(400))]

    rows = [side_by_side(comparison).rows[0]]
    while more := rows[-1].more:
        rows += side_by_side(comparison, more.pointer, more.offset).rows
    assert [after for row in rows for _, after in lines(row)] == [str(n) for n in range(250)]


@pytest.mark.parametrize("pointer", ["/9", "/x", "/-1", "/" + "9" * 5000])
def test_an_unknown_row_is_not_found(pointer):
    with pytest.raises(LookupError):
        side_by_side(compared(1, 2), pointer)


def test_an_excerpt_points_into_its_own_state_after_items_shifted():
    record = {"id": "a long and steady name", "rows": [{"n": 1}]}
    before, after = [record], ["x", "y", {**record, "rows": []}]

    (line,) = side_by_side(compared(before, after)).rows[1].lines

    assert line.before.pointer == "/0/rows/0"


@samples.seeded
@given(values, values, st.booleans())
def test_any_two_values_can_be_shown_and_every_excerpt_opens(first, second, shifted):
    before, after = ([first, second], ["x", second, [first]]) if shifted else (first, second)
    comparison = compare(before, after)
    shown = side_by_side(comparison)

    assert "\u202e" not in all_text((shown, in_words(comparison))).encode().decode()
    for line in (line for row in shown.rows for line in row.lines):
        for state, cell in ((before, line.before), (after, line.after)):
            if isinstance(cell, Cell) and cell.pointer is not None:
                document(state, cell.pointer)


@samples.seeded
@given(st.text("ab .\n1"), st.text("ab .\n1"))
def test_rewording_loses_no_text(before, after):
    found = diff_words(before, after)

    assert "".join(old for old, _ in found) == before
    assert "".join(new for _, new in found) == after


@pytest.mark.parametrize("shape", HUGE)
def test_a_comparison_of_huge_states_fits_a_page(shape):
    comparison = compare(HUGE[shape]("x"), HUGE[shape]("y"), reveal=True)

    assert samples.page_bytes((in_words(comparison), side_by_side(comparison))) < 200_000


def test_each_step_of_a_real_run_is_one_added_message():
    messages = json.loads(samples.outside("tau-airline/runs.json").read_bytes())[0]["traj"]

    for end in range(2, len(messages)):
        before, after = (load(json.dumps({"messages": messages[:n]})) for n in (end - 1, end))
        assert sentences(compare(before, after)).startswith("Messages: 1 added, ")
