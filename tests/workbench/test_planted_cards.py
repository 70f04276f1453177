"""A card number that an agent or a person let slip shows nowhere, and is stored nowhere plain."""

import json
import os
import re

import psycopg

from tests import cast
from tests.gate.signed_in import SignedIn
from tests.workbench.crawl import api_addresses, crawl
from tests.workbench.planting import Planter, fill

# No other test uses these, so a shared server holds them only from here.
CARD, NOT_A_CARD = "4929710425308156", "5310027749162204"
FOURS = re.findall("....", CARD)
SPELLINGS = (CARD, " ".join(FOURS), "-".join(FOURS))
# All but the last four digits, however they are parted or encoded in an address.
LEAK = re.compile(r"(?:\W|%20){0,3}".join(FOURS[:3]))


class Cards(Planter):
    def content(self, name):
        return f"{name} {', '.join(SPELLINGS)}, order {NOT_A_CARD}"

    def document(self, name):
        forms = {"number": int(CARD), CARD: list(SPELLINGS), "order": int(NOT_A_CARD)}
        return {**super().document(name), **forms, "in_json": json.dumps(forms)}


class CardsInContent(Cards):
    """References are stored as they were sent, and masked only for display."""

    def reference(self, name):
        return name


def leaks(where, text):
    return [f"{where}: {text[max(at.start() - 60, 0) : at.end()]!r}" for at in LEAK.finditer(text)]


def test_no_page_download_or_answer_to_a_person_holds_the_card(tenant, other_tenant, monkeypatch):
    site = fill(tenant, other_tenant, Cards(), monkeypatch)
    pages = [start for start in site.starts if not start.startswith("/api/")]
    answers = [*set(site.starts) - set(pages), *api_addresses(site.world)]

    visits = [*crawl(site.officer.client, pages), *crawl(site.reviewer.client, answers)]

    found = [leak for visit in visits for leak in leaks(visit.address, visit.body)[:2]]
    assert not found, "\n".join(found)
    for kind in ("text/html", "text/csv", "application/json"):
        shown = "".join(visit.body for visit in visits if visit.kind == kind)
        assert f" {FOURS[-1]}, order {NOT_A_CARD}" in shown, kind


class RemoteAgent(cast.Agent):
    def __init__(self, client):
        cast.Caller.__init__(self, client)

    def send(self, method, path, body="", *, headers=None):
        answer = self.client.request(method, f"/api/v1/{path}", content=body)
        return cast.Reply.of(answer)


def all_that_is_stored(server):
    """The data folder's files and PostgreSQL's tables, with binary values as their bytes."""
    for file in server.data_dir.rglob("*"):
        if file.is_file():
            yield file.name, file.read_bytes().decode("latin-1")
    if not os.environ.get("DATABASE_URL"):
        return
    with psycopg.connect(server.environment["DATABASE_URL"]) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in tables.fetchall():
            yield table, repr(database.execute(f'SELECT * FROM "{table}"').fetchall())


def test_neither_the_servers_output_nor_its_database_holds_the_card(shared_server):
    keys = shared_server.populate("cards", people={"cards-1": ["reviewer"]}, agents=["triage"])
    agent, reviewer = (
        RemoteAgent(shared_server.client(keys["triage"])),
        SignedIn(shared_server, "cards-1"),
    )

    for address in CardsInContent().plant(agent, reviewer):
        reviewer.client.get(address).raise_for_status()
    reviewer.client.get("/runs/", params={"q": CARD}, follow_redirects=True).raise_for_status()
    reviewer.client.post("/runs/list/", data={"references": CARD}).raise_for_status()
    agent.send("POST", "checkpoints", f'{{"state": {CARD}').expect(400)
    agent.post("checkpoints", user_id="u-17", state=1, **{CARD: CARD}).expect(400)
    assert reviewer.client.get(f"/{CARD}/").status_code == 404

    stored = [("the output", shared_server.log), *all_that_is_stored(shared_server)]
    assert [leak for name, text in stored for leak in leaks(name, text)] == []
    assert any(f"order {NOT_A_CARD}" in text for _, text in stored)
