import re

import pytest
from django.utils import timezone

from audit.models import Entry
from tests.content.samples import CARD
from tests.pages.counting import queries_for
from tests.pages.runs import listed, read, sheet


@pytest.fixture
def runs(agent, other_agent):
    tags = {"customer": "C-20418", "case": "FR-1", "model": "m3", "rule": "Spend abroad"}
    first = agent.start("alert", "u-1", tags=tags, label="Signals pulled", input={"card": CARD})
    other_agent.finish(other_agent.start("dispute", "u-2", tags={"case": "FR-10"}))
    return first


def test_one_box_finds_by_reference_label_and_id(runs, reviewer):
    for text in (" c-20418 ", "20418", "FR-1", "U-1", "ale", "pulled sig", runs.url, runs.head_id):
        assert listed(reviewer, q=text) == ["alert"], text
    assert listed(reviewer, q="FR-1", partial=1) == ["alert", "dispute"]
    assert "Type a word" in reviewer.client.post("/runs/", {"q": "%"}, follow=True).text
    logged = [entry.content for entry in Entry.objects.filter(event="list.read").order_by("id")]
    assert logged[0] == {"what": "a list of runs", "ids": [runs.run_id]}


def test_filters_narrow_the_list_and_its_download(runs, reviewer):
    today = timezone.localdate()
    assert listed(reviewer, status="finished") == listed(reviewer, agent="dispute-resolver")
    assert listed(reviewer, rule="spend ABROAD", model="m3", since=today, until=today) == ["alert"]
    assert listed(reviewer, until="2020-01-01") == listed(reviewer, version="9") == []
    assert read(reviewer, "/runs/").count("Card data") == 1
    rows = sheet(reviewer.client.get("/runs/", {"status": "running", "format": "csv"}))
    assert [(row["Case"], row["Card data"]) for row in rows] == [("FR-1", "yes")]
    for bad in ({"since": "soon"}, {"until": "9999-12-31"}, {"q": "a\0"}, {"before": "x"}):
        assert reviewer.client.get("/runs/", bad).status_code == 400


def test_pages_miss_no_run_and_take_no_more_queries(agent, run, reviewer):
    expected = queries_for(reviewer, "/runs/")
    for number in range(2, 56):
        agent.start(f"alert-{number}")
    assert queries_for(reviewer, "/runs/") == expected
    first = reviewer.client.get("/runs/").content.decode()

    edge = re.search(r"before=([\w-]+)", first)[1]
    assert listed(reviewer, before=edge) == [f"alert-{number}" for number in range(5, 0, -1)]
    assert listed(reviewer, after=run.run_id)[-1] == "alert-2"


def test_a_customers_download_has_every_run_whichever_page_it_is_asked_from(agent, reviewer):
    runs = [agent.start(f"alert-{number}", tags={"customer": "C-1"}) for number in range(3)]

    download = reviewer.client.get(
        f"/runs/{runs[0].run_id}/customer/", {"format": "csv", "before": runs[1].run_id}
    )

    assert {row["Run"] for row in sheet(download)} == {run.name for run in runs}
