import pytest

from audit.refusals import Invalid
from checkpoints.models import Run
from checkpoints.search.pasted_lists import EVERY_CELL, WHOLE_LINES, read_pasted
from checkpoints.search.queries.references import look_up_pasted


@pytest.mark.parametrize(
    "text",
    [
        "FR-1\r\n\r\n FR-2 \nfr-1\n",
        '\ufeff"Case no."\n"FR-1"\n="FR-2"',
        "FR-1\tFR-2",
        "Cases, “FR-1”; 'FR-2',",
        "Customer\tCase ID\tNote\nDoe, J\tFR-1\tlate, twice\nRoe\tFR-2\t",
        'Customer name,Case\n"Doe, J",FR-1\nRoe, FR-2',
        "Complaints\t\t\nExported 10 March 2026\n\nCustomer\tCase\nC-1\tFR-1\nC-2\tFR-2",
        "sep=;\nClient;Acme\nCustomer;Case;Note\nC-1;FR-1;late\nC-2;FR-2;",
        "Complaints, March, final\nNote\tCase\nlate\tFR-1\nlost\tFR-2",
        "Client,Acme\nCustomer,Case\nC-1,FR-1\nC-2,FR-2",
        "FR-1, FR-2,\nFR-2, FR-1",
        "Customer\tCaseID\nC-1\tFR-1\nC-2\tFR-2",
        "Customer\tTicket\nC-1\tFR-1\nC-2\tFR-2",
        "Case\tQ1 amount\nFR-1\t5\nFR-2\t6",
        "Customer, Case\nC-1, FR-1\nC-2, FR-2",
        'Note\tCase\n"urgent" he said\tFR-1\n"late\tFR-2',
        'Note,Case\n"urgent" he said,FR-1\n"two\nlines, long",FR-2',
        'Case\tNote\nFR-1\t"\nFR-2\t"',
        "Case\tNote\nFR-1\tlate\nCase\tNote\nFR-2\tlost",
        "Fraud case\nFR-1\nFR-2",
        "Complaints of March\n\nCase\nFR-1\nFR-2",
        "1. FR-1\n2. FR-2",
        "Case,,\nFR-1,,\n,,\nFR-2,,",
    ],
)
def test_a_list_is_read_however_it_was_pasted(text):
    assert read_pasted(text).references == ["FR-1", "FR-2"]


@pytest.mark.parametrize(
    "text",
    [
        "Müller, Jürgen\nNúñez, Ana",
        'Name\n"Müller, Jürgen"\n"Núñez, Ana"',
        "Müller, Jürgen; Núñez, Ana",
        "Request of 10 March\n\nName\nMüller, Jürgen\nNúñez, Ana",
        "```csv\nName\nMüller, Jürgen\nNúñez, Ana\n```",
        "Customer\tPaid\nMüller, Jürgen\t5\nNúñez, Ana\t6",
    ],
)
def test_a_name_with_a_comma_is_one_entry(text):
    assert read_pasted(text).references == ["Müller, Jürgen", "Núñez, Ana"]


@pytest.mark.parametrize(
    "text",
    [
        "Justin Case\nSmith, John, Jr.",
        "Müller\nClient\nNúñez",
        "HXDUBJ\nZFA04Y\nNQNU5R",
        'Müller\n"urgent\nFR-1\nlate"',
    ],
)
def test_no_line_is_taken_for_a_heading_or_lost_in_a_quotation(text):
    assert read_pasted(text).references == text.split("\n")


def test_headings_that_we_do_not_know_are_told_by_the_codes_below_them():
    table = "Passenger\tPNR\nLi\tHATHAT\nDavis\tJG7FMM\nKim\tZFA04Y"

    assert read_pasted(table, column="2").references == ["HATHAT", "JG7FMM", "ZFA04Y"]


def test_the_person_has_the_last_word():
    table = "Kunde,Fall\nC-1,FR-1\nC-2,"

    assert read_pasted(table, column="2").references == ["FR-1"]
    assert read_pasted(table, column="2").left_out == ["C-2,"]
    assert read_pasted(table, column="1", header=0).references == ["Kunde", "C-1", "C-2"]
    assert read_pasted(table, column=EVERY_CELL).references == ["C-1", "FR-1", "C-2"]
    assert read_pasted("Doe,J\nRoe,K", column=WHOLE_LINES).references == ["Doe,J", "Roe,K"]
    assert read_pasted("HXDUBJ, ABCDEF", column=EVERY_CELL).references == ["HXDUBJ", "ABCDEF"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("C-1\tFR-1\nC-2\tFR-2", "several columns"),
        ("Kunde;Fall\nC-1;FR-1\nC-2;FR-2", "several columns"),
        ("Customer,Fraud case\nC-1,FR-1", "several columns"),
        ("Customer\tCase\nC-1\tFR-1\nFR-2", "“FR-2” does not reach the column “Case”"),
    ],
)
def test_a_table_whose_column_is_in_doubt_is_refused_where_nobody_can_pick(text, cause):
    with pytest.raises(Invalid) as refused:
        look_up_pasted(Run.objects.none(), text)

    assert cause in refused.value.errors["references"][0]
