import re

from audit.models import Entry
from tests.content.samples import CARD, SAME_LAST_FOUR
from tests.evidence.packs import REVEALED, ask
from tests.pages.filling import fields
from tests.pages.runs import in_order, sheet, words
from tests.search.indexing import index_runs


def paste(person, text, **more):
    return person.client.post("/runs/list/", {"references": text, **more})


def says(agent, name, text, **more):
    run = agent.start(name, input={"messages": [{"role": "user", "content": text}]}, **more)
    index_runs()
    return run


def test_each_line_is_found_by_reference_or_content_or_named_as_missing(agent, reviewer):
    says(agent, "filed", "Hello", tags={"case": "FR-1"})
    says(agent, "mentions", "I am Jürgen. Is FR-1 closed?")
    says(agent, "complaint", "This is Muller, Jurgen, of booking ZFA04Y.")

    text = words(paste(reviewer, "Case\nfr-1\nFR-404\nMüller, Jürgen\nzfa04y"))

    in_order(text, "1 not found", "FR-404", "3 found", "In 3 runs", "fr-1", "filed", "mentions")
    in_order(text, "mentions", "Müller, Jürgen", "complaint", "User · Message 1", "zfa04y")
    rows = sheet(paste(reviewer, "ZFA04Y,=cmd(1)", format="csv"))
    assert [(row["Reference"], row["Found"], row["Said by"], row["Where"]) for row in rows] == [
        ("'=cmd(1)", "no", "", ""),
        ("ZFA04Y", "yes", "user", "Message 1"),
    ]


def test_a_name_is_found_either_way_round(agent, reviewer):
    says(agent, "filed", "Hello", tags={"customer": "Müller, Jürgen"})
    says(agent, "said", "My name is Jürgen Müller.")
    says(agent, "others", "Jürgen Roth and Eva Müller")

    rows = sheet(paste(reviewer, "Müller, Jürgen\nNúñez, Ana", format="csv"))

    assert [row["Run"] for row in rows] == ["", "filed", "said"]


def test_a_list_from_a_one_line_box_an_empty_one_and_a_long_one(agent, reviewer):
    for number in (1, 10):
        says(agent, f"alert-{number}", "Hello", tags={"case": f"FR-{number}"})

    assert "All 2 found" in words(paste(reviewer, "FR-1 FR-10"))
    assert "the limit is 1,000" in words(paste(reviewer, "\n".join(map(str, range(1001)))))
    assert paste(reviewer, " \n").status_code == 400


def test_the_person_picks_a_tables_column_from_a_preview(agent, reviewer):
    says(agent, "theirs", "Hello", tags={"case": "FR-1"})
    table = 'Customer\tFraud case\tQ1 amount\nC-1\tFR-1\t"urgent" he said\nC-2\t\t7'

    asked = paste(reviewer, table)
    picked = paste(reviewer, table, **fields(asked) | {"column": "2"})
    another = paste(reviewer, "Kunde\tFall\nFR-1\tx", **fields(asked) | {"column": "2"})

    in_order(words(asked), "Which column", "Fraud case", '"urgent" he said')
    assert "found" not in words(asked)
    in_order(words(picked), "“Fraud case”", "1 row not looked up", "C-2", "1 found", "theirs")
    assert "not found" not in words(picked)
    assert "Which column" in words(another)


def test_a_masked_line_is_found_only_with_a_reason_and_never_comes_back(agent, auditor, revealer):
    theirs = says(agent, "theirs", "Hello", user_id=CARD)
    says(agent, "another", "Hello", user_id=SAME_LAST_FOUR)
    listed = f"{CARD}\r\n{SAME_LAST_FOUR}"

    assert "2 not found" in words(paste(auditor, listed))
    assert paste(auditor, listed, reason="Curious").status_code == 403
    first = paste(revealer, listed)
    box = re.search(r"<textarea[^>]*>\n(.*)</textarea>", first.text, re.DOTALL)[1]
    again = fields(first) | {"reason": "Court order", "format": "csv"}
    download = paste(revealer, f"{box}\r\nFR-9", **again)

    assert "2 not found" in words(first)
    assert CARD not in first.text + download.text
    assert [row["Run"] for row in sheet(download)] == ["", "theirs", "another"]
    logged = Entry.objects.get(event="content.revealed", subject_id=theirs.run_id)
    assert logged.content["reason"] == "Court order"


def test_only_a_revealed_export_finds_a_masked_reference(agent, auditor, revealer):
    agent.start("theirs", user_id=CARD)

    ask(revealer, references=CARD).expect(400)
    ask(auditor, references=CARD, **REVEALED).expect(403)
    ask(auditor, references=SAME_LAST_FOUR, **REVEALED).expect(403)
    ask(revealer, references=CARD, **REVEALED).expect(202)


def test_what_a_list_found_is_handed_over_with_what_it_missed(agent, reviewer):
    says(agent, "theirs", "Booking ZFA04Y")
    says(agent, "another", "Hello")

    bar = paste(reviewer, "ZFA04Y\nFR-404").context["repeat"]
    preview = reviewer.client.post("/runs/list/", bar | {"act": "export"}, follow=True)

    assert (preview.context["scope"].found, preview.context["scope"].missing) == (
        ["ZFA04Y"],
        ["FR-404"],
    )
    assert [run.name for run in preview.context["page"].rows] == ["theirs"]
