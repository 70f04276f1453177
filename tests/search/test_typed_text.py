import html
import re

from django.test import Client

from tests.pages.filling import fields
from tests.pages.runs import sheet, words
from tests.pages.saved import link
from tests.visibility.steps import columns_holding

NAME = "Okonkwo"


def test_what_was_typed_reaches_no_address_and_no_column(agent, reviewer):
    for number in range(51):
        agent.start(f"alert-{number}", tags={"customer": NAME, "rule": "Velocity"})
    agent.start("another")

    address = reviewer.client.post("/runs/", {"q": NAME, "rule": "Velocity"}).url
    found = reviewer.client.get(address)
    older = reviewer.client.get("/runs/" + link(found, "Older"))
    download = reviewer.client.get("/runs/" + link(found, "Download CSV"))

    assert (fields(older)["q"], fields(older)["rule"]) == (NAME, "Velocity")
    assert re.findall(r'class="row-link"[^>]*>([^<]*)<', older.text) == ["alert-0"]
    assert len(sheet(download)) == 51
    addresses = [address, *re.findall(r'(?:href|action)="([^"]*)"', found.text + older.text)]
    assert not re.search(f"{NAME}|Velocity", html.unescape(" ".join(addresses)), re.IGNORECASE)
    assert columns_holding(NAME) == set()


def test_an_address_does_not_tell_how_long_a_name_is(reviewer):
    short, long = (reviewer.client.post("/runs/", {"q": name}).url for name in ("Li", NAME))

    assert len(short) == len(long)


def test_the_address_of_a_search_is_of_no_use_after_its_session(agent, reviewer):
    agent.start("theirs", tags={"customer": NAME})
    address = reviewer.client.post("/runs/", {"q": NAME}).url
    later = Client()
    later.force_login(reviewer.row)

    answer = later.get(address)

    assert answer.status_code == 400
    assert "This search has expired" in words(answer)
    assert NAME not in answer.text
    assert "theirs" not in answer.text


def test_a_search_that_is_too_long_for_an_address_is_kept_in_its_box(reviewer):
    answer = reviewer.client.post("/runs/", {"q": "青" * 900})

    assert answer.status_code == 400
    assert "too long for one search" in words(answer)
    assert fields(answer)["q"] == "青" * 900
