import csv
import io

import pytest
from hypothesis import given

from checkpoints.content.display.pretty import pretty
from checkpoints.content.display.visible_text import csv_cell, visible
from checkpoints.content.parsing.values import load
from checkpoints.search.pasted_lists import read_pasted
from tests.content.samples import nested, outside, seeded, values


@pytest.mark.parametrize("char", "\0\x1b\r\x85\xad\u200b\u200d\u202e\u2066\ud83d\ufe0f\U000e0041")
def test_an_unseen_character_becomes_a_mark(char):
    assert visible(f"a{char}b") == f"a⟨U+{ord(char):04X}⟩b"


@pytest.mark.parametrize(
    "text",
    ["a\tb\r\nc\n", "👩\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3", "می\u200cروم", "שלום 日本語 é"],
)
def test_ordinary_writing_stays(text):
    assert visible(text) == text


def test_a_run_of_joiners_cannot_hide_behind_an_emoji():
    assert visible("❤\ufe0f\ufe0f\ufe0f") == "❤\ufe0f⟨U+FE0F⟩⟨U+FE0F⟩"


@pytest.mark.parametrize("text", ["=cmd()", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "\n=1", "＝1"])
def test_a_formula_becomes_text_in_a_spreadsheet(text):
    assert csv_cell(text).startswith("'")
    assert csv_cell(text).replace("'", "") == text


@pytest.mark.parametrize("text", ["x;=1+1;", 'x; "@SUM(A1)"', "x\t+1", "x\r\n=1+1", "a;;-1+1;=2"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_part_of_a_cell_is_a_formula_whatever_separates_columns(text, separator):
    file = io.StringIO(newline="")
    csv.writer(file).writerow(["first", csv_cell(text), "last"])
    file.seek(0)

    cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]

    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    "reference", ["0012345", "-007", "12345678901234567", "12E3", "3-4", "1/2/26", "SEP-26"]
)
def test_a_reference_that_a_spreadsheet_would_alter_stays_text_and_can_be_pasted_back(reference):
    assert csv_cell(reference) == "'" + reference
    assert read_pasted(csv_cell(reference)).references == [reference]


@pytest.mark.parametrize(
    "text", ["", "-12.50", "a=b", "C-20418", "0", "0.50", "20418", "2026-03-10", "a; b"]
)
def test_other_cells_stay(text):
    assert csv_cell(text) == text


def test_pretty_json_keeps_digits_and_letters_and_escapes_the_unseen():
    shown = pretty(load(r'{"a": [0.10, {}], "é": "\u202e"}'))

    assert shown == '{\n  "a": [\n    0.10,\n    {}\n  ],\n  "é": "\\u202e"\n}'


def test_pretty_json_stops_at_its_limit():
    assert pretty(["abcdef"] * 1000, limit=8) == '[\n  "abc…'


@seeded
@given(values)
def test_pretty_json_reads_back(value):
    assert load(pretty(value).encode()) == value


def test_every_valid_document_and_the_deepest_reads_back():
    documents = [load(file.read_bytes()) for file in outside("json-valid").glob("y_*")]

    assert len(documents) == 95
    for value in [*documents, nested("a", 200)]:
        assert load(pretty(value).encode()) == value
