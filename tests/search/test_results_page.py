import re

import pytest

from audit.models import Entry
from tests.content.samples import CARD, SAME_LAST_FOUR
from tests.pages.filling import fields
from tests.pages.runs import in_order, listed, sheet, words
from tests.pages.saved import link
from tests.search.chats import chat
from tests.search.indexing import index_runs
from tests.visibility.steps import SECRET


def search(person, text, **more):
    return person.client.post("/runs/", {"q": text, **more}, follow=True)


def follow(person, page, label):
    return person.client.get("/runs/" + link(page, label))


def names(page):
    assert page.status_code == 200, words(page)
    return re.findall(r'class="row-link"[^>]*>([^<]*)<', page.text)


def test_a_result_shows_who_said_it_and_links_to_the_place(agent, reviewer):
    chat(agent, "asked", user="Am I a <b>Gold member</b>?")
    told = chat(agent, "told", reply=f"As a Gold member, {CARD} flies free.")
    index_runs()

    found = search(reviewer, '"gold member"')
    by_agent = follow(reviewer, found, "Said by the agent")

    assert names(found) == ["told", "asked"]
    assert "&lt;b&gt;<mark>Gold member</mark>" in found.text
    assert names(by_agent) == ["told"]
    assert CARD not in by_agent.text
    place = link(by_agent, "Message")
    assert place.startswith(f"/runs/{told.run_id}/")
    assert f'id="{place.partition("#")[2]}"' in reviewer.client.get(place).text
    [row] = sheet(follow(reviewer, by_agent, "Download CSV"))
    assert (row["Run"], row["Said by"]) == ("told", "agent")
    assert row["Text around the match"].startswith("As a Gold member")


def test_an_empty_result_says_what_to_try(agent, reviewer):
    chat(agent, "any")
    index_runs()

    found = search(reviewer, "baggage")

    in_order(words(found), "No run matches", "Try fewer words or “System prompt”")
    assert names(follow(reviewer, found, "System prompt")) == ["any"]


def test_exact_references_come_first_and_no_page_misses_or_repeats_a_run(agent, reviewer):
    for number in range(52):
        agent.start(f"filed-{number}", tags={"case": "FR-1"})
    for number in range(51):
        chat(agent, f"mentions-{number}", user="About FR-1")
    index_runs()

    page = search(reviewer, "fr-1")
    seen = names(page)
    while 'rel="next"' in page.text:
        page = follow(reviewer, page, "Older")
        seen += names(page)

    expected = [*(f"mentions-{n}" for n in range(51)), *(f"filed-{n}" for n in range(52))]
    assert seen == expected[::-1]
    assert [row["Run"] for row in sheet(follow(reviewer, page, "Download CSV"))] == seen


@pytest.mark.parametrize(
    ("reference", "typed"),
    [
        ("Müller", "muller"),
        ("Núñez", "nunez"),
        ("株式会社青葉商事", "青葉商事"),
        ("0012345", "12345"),
    ],
)
def test_a_customer_is_found_as_people_type_them(agent, reviewer, reference, typed):
    agent.start("theirs", tags={"customer": reference})

    assert listed(reviewer, q=typed) == ["theirs"]


def test_the_page_says_how_many_runs_are_not_indexed_yet(agent, reviewer):
    chat(agent, "old")
    index_runs()
    chat(agent, "new")

    in_order(words(search(reviewer, "hello")), "1 run is not fully indexed yet", "1 of 2 are done")
    index_runs()
    assert "indexed" not in words(search(reviewer, "hello"))


def test_a_masked_value_gives_no_hint_that_it_exists(agent, reviewer):
    def pages():
        guesses = [{"q": CARD}, {"q": SECRET.lower()}, {"q": "", "rule": SECRET}]
        return [words(reviewer.client.post("/runs/", each, follow=True)) for each in guesses]

    agent.start("plain", tags={"rule": "Velocity"})
    index_runs()
    before = pages()
    tags = {"case": SECRET, "rule": SECRET}
    agent.start("theirs", user_id=CARD, tags=tags, input={"db_password": SECRET})
    index_runs()

    assert pages() == before


def test_a_reason_finds_a_masked_value_for_a_while_and_is_logged_in_each_run(
    agent, reviewer, revealer, later
):
    runs = [agent.start("filed", user_id=CARD), chat(agent, "said", user=f"My card is {CARD}")]
    agent.start("another", user_id=SAME_LAST_FOUR)
    index_runs()

    first = search(revealer, CARD)
    found = revealer.client.post("/runs/", fields(first) | {"reason": "Order 7"}, follow=True)
    address = found.redirect_chain[0][0]

    assert (names(first), names(found)) == ([], ["said", "filed"])
    assert CARD not in first.text + address
    for run in runs:
        logged = Entry.objects.get(event="content.revealed", subject_id=run.run_id)
        assert logged.content["reason"] == "Order 7"
    assert listed(revealer, q=CARD, reason="From a link") == []
    assert search(reviewer, CARD, reason="Curious").status_code == 403
    later(minutes=11)
    assert names(revealer.client.get(address)) == []


def test_all_results_or_the_ticked_ones_are_handed_over(agent, reviewer):
    def selected(**more):
        preview = reviewer.client.post(address, {"act": "export", **more}, follow=True)
        return [run.name for run in preview.context["page"].rows]

    for name in ("first", "second"):
        chat(agent, name, reply="Gold member")
    chat(agent, "asked", user="Gold member")
    index_runs()
    found = search(reviewer, "gold", said_by="agent")
    address = found.redirect_chain[0][0]

    assert selected() == ["first", "second"]
    assert selected(ticked=re.search(r'name="ticked" value="([^"]*)"', found.text)[1]) == ["second"]
    assert reviewer.client.post("/runs/?typed=AAAA", {"act": "export"}).status_code == 400
    address = "/runs/"
    assert selected() == ["first", "second", "asked"]
