"""A secret or a card number that was let slip shows nowhere, and is stored nowhere plain.

The walk starts from the access tables, which must list every route, and follows every link.
"""

import json
import os
import re

import psycopg

from records.reading.sentences import events_of
from tests import cast
from tests.access.test_walk import DOORS, knock, undone
from tests.signed_in import SignedIn
from tests.workbench.crawl import Visit, api_addresses, crawl, events_after, last_entry
from tests.workbench.planting import Planter, fill

# No other test uses these, so a shared server holds them only from here.
CARD, NOT_A_CARD = "4929710425308156", "5310027749162204"
# It has no shape of its own. Only the field that a state keeps it under makes it a secret.
SECRET = "Qv7zkTm2-xw94Lpr"
FOURS = re.findall("....", CARD)
SPELLINGS = (CARD, " ".join(FOURS), "-".join(FOURS))
# All but the card's last four digits, however they are parted or encoded in an address. Either
# half of the secret, as a cut or a search term would leave it.
LEAK = re.compile(r"(?:\W|%20){0,3}".join(FOURS[:3]) + "|qv7zktm|xw94lpr", re.IGNORECASE)
# In every text that was planted, before anything that could be cut off.
CONTENT = "okapi"


class Secrets(Planter):
    def content(self, name):
        return f"{CONTENT} {SECRET} {name} {', '.join(SPELLINGS)}, order {NOT_A_CARD}"

    def document(self, name):
        forms = {"number": int(CARD), CARD: list(SPELLINGS), "order": int(NOT_A_CARD)}
        return {**super().document(name), **forms, "in_json": json.dumps(forms)}

    def first_state(self):
        return {"db_password": SECRET}

    def afterwards(self, agent, reviewer, runs):
        """These runs learn what the secret is only after everything has repeated it."""
        agent.save(runs[0], self.first_state()).expect(201)
        for run in runs[1:]:
            reviewer.post(f"runs/{run.run_id}/notes", text=f"password={SECRET}").expect(201)


def leaks(where, text):
    return [f"{where}: {text[max(at.start() - 60, 0) : at.end()]!r}" for at in LEAK.finditer(text)]


def sendings(site):
    """What a reviewer gets back from every route that takes a body or a form."""
    client = site.reviewer.client
    for route, doors in DOORS.items():
        for method, door in doors.items():
            if method != "GET" and "reviewer" in door.who:
                with undone(client):
                    last = last_entry()
                    body = knock(client, method, route, door, site.world).getvalue().decode()
                    logged = events_after(last)
                yield Visit(f"{method} /{route}", "", body, None, logged)


def test_no_page_download_or_answer_holds_either_or_shows_content_unlogged(
    tenant, other_tenant, monkeypatch
):
    site = fill(tenant, other_tenant, Secrets(), monkeypatch)
    pages = [start for start in site.starts if not start.startswith("/api/")]
    answers = [*set(site.starts) - set(pages), *api_addresses(site.world)]

    visits = [*crawl(site.officer.client, pages), *crawl(site.reviewer.client, answers)]
    sent = list(sendings(site))

    found = [leak for visit in (*visits, *sent) for leak in leaks(visit.address, visit.body)[:2]]
    reads = events_of("reads")
    unlogged = [
        *(each for each in visits if CONTENT in each.body and not each.logged & reads),
        *(each for each in sent if CONTENT in each.body and not each.logged),
    ]
    found += [f"{each.address} shows content and logs no read" for each in unlogged]
    assert not found, "\n".join(found)
    for kind in ("text/html", "text/csv", "application/json"):
        shown = "".join(visit.body for visit in visits if visit.kind == kind)
        assert f"{CONTENT} •" in shown.replace("\\u2022", "•"), kind
        assert f" {FOURS[-1]}, order {NOT_A_CARD}" in shown, kind


class RemoteAgent(cast.Agent):
    def __init__(self, client):
        cast.Caller.__init__(self, client)

    def send(self, method, path, body="", *, headers=None):
        answer = self.client.request(method, f"/api/v1/{path}", content=body)
        return cast.Reply.of(answer)


def all_that_is_stored(server):
    """The data folder's files and PostgreSQL's tables, with binary values as their bytes."""
    for file, content in server.files():
        yield file.name, content.decode("latin-1")
    if not os.environ.get("DATABASE_URL"):
        return
    with psycopg.connect(server.environment["DATABASE_URL"]) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (table,) in tables.fetchall():
            yield table, repr(database.execute(f'SELECT * FROM "{table}"').fetchall())


def test_neither_the_servers_output_nor_its_database_holds_either(shared_server):
    keys = shared_server.populate("cards", people={"cards-1": ["reviewer"]}, agents=["triage"])
    agent, reviewer = (
        RemoteAgent(shared_server.client(keys["triage"])),
        SignedIn(shared_server, "cards-1"),
    )

    for address in Secrets().plant(agent, reviewer):
        reviewer.client.get(address).raise_for_status()
    reviewer.client.get("/runs/", params={"q": CARD}, follow_redirects=True).raise_for_status()
    reviewer.client.post("/runs/list/", data={"references": CARD}).raise_for_status()
    agent.send("POST", "checkpoints", f'{{"state": {CARD}').expect(400)
    agent.post("checkpoints", user_id="u-17", state=1, **{CARD: CARD}).expect(400)
    assert reviewer.client.get(f"/{CARD}/").status_code == 404

    stored = [("the output", shared_server.log), *all_that_is_stored(shared_server)]
    assert [leak for name, text in stored for leak in leaks(name, text)] == []
    assert any("cards-1" in text for _, text in stored)
