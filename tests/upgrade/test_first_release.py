"""Today's server on what the first release stored. `write_first_release.py` says what that is.

Starting a server is what takes the time, so one test makes all the checks for each database.
"""

import json
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.cast import Fields
from tests.grounds.chats import READS_ORDER, user
from tests.processes import wait_until
from tests.signed_in import SignedIn
from tests.visibility.steps import CARD, HIDDEN, SECRET
from tests.workbench.test_planted_secrets import RemoteAgent

LEAK = re.compile(rb"qv7zk|xw94l|kwpz7|492971042530", re.IGNORECASE)
JOB_KINDS = [
    "rollback",
    "bulk_stop",
    "bulk_rollback",
    "export",
    "erasure",
    "policy",
    "retention",
    "four_eyes",
]
# An answer is remembered for a day, and the archives are older.
MAKE_ANSWERS_RECENT = "UPDATE checkpoints_rememberedanswer SET created_at = CURRENT_TIMESTAMP"


@pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgres", marks=pytest.mark.production)]
)
def test_the_first_releases_data_opens_runs_and_verifies(unstarted_server, database):
    server = unstarted_server
    then = unpack(server, database)
    # Beat would send the jobs again. They must run from the messages that were left in the broker.
    server.environment["WAYPOST_JOB_STALE_AFTER_SECONDS"] = str(100 * 365 * 24 * 3600)
    server.environment.pop("CELERY_BROKER_URL", None)
    assert what_leaks(server) == [{"sqlite": "waypost.sqlite3", "postgres": "tables"}[database]]

    server.start()

    assert what_leaks(server) == []
    agent, reviewer = RemoteAgent(server.client(then.key)), SignedIn(server, "reviewer-1")
    check_that_the_queued_jobs_are_done(then, reviewer)
    check_that_saved_states_come_back(then, agent)
    check_that_the_worker_derives_conversations_and_grounds(server, then, agent, reviewer)
    check_that_open_reviews_go_on(then, agent, reviewer)
    check_that_hidden_runs_stay_hidden(then, reviewer, SignedIn(server, "reviewer-3"))
    check_that_secrets_are_masked(then, reviewer)
    check_that_references_still_match(then, RemoteAgent(server.client(then.pinned_key)), reviewer)
    server.run("verify_log")


def unpack(server, database):
    """Put the archive where the server looks for its data, and return what its writer noted."""
    with zipfile.ZipFile(Path(__file__).with_name(f"first_release_{database}.zip")) as archive:
        notes = {"made-up.json", "postgres.sql"}
        archive.extractall(server.data_dir, set(archive.namelist()) - notes)
        if database == "postgres":
            with psycopg.connect(server.environment["DATABASE_URL"]) as connection:
                connection.execute(archive.read("postgres.sql"))
                connection.execute(f"RESET search_path; {MAKE_ANSWERS_RECENT}")
        else:
            server.environment.pop("DATABASE_URL", None)
            with closing(sqlite3.connect(server.data_dir / "waypost.sqlite3")) as connection:
                connection.executescript(MAKE_ANSWERS_RECENT)
        return json.loads(archive.read("made-up.json"), object_hook=Fields)


def what_leaks(server):
    stored = [(path.name, content) for path, content in server.files()]
    if url := server.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as connection:
            tables = connection.execute("SELECT relname FROM pg_stat_user_tables").fetchall()
            rows = [connection.execute(f'TABLE "{table}"').fetchall() for [table] in tables]
        stored.append(("tables", repr(rows).encode()))
    return [name for name, content in stored if LEAK.search(content)]


def check_that_the_queued_jobs_are_done(then, reviewer):
    def job(kind):
        return reviewer.get(f"jobs/{then.jobs[kind]}").expect(200)

    for kind in JOB_KINDS:
        wait_until(lambda kind=kind: job(kind).status not in ("queued", "running"), kind)
        assert job(kind).status == "done", job(kind).error
    for run in (then.runs.rollback, then.runs.bulk_rollback):
        assert reviewer.get(f"checkpoints/{reviewer.run(run).head_id}").state == {"step": 1}
    assert reviewer.run(then.runs.bulk_stop).status == "stopped"
    assert reviewer.get(f"runs/{then.runs.erasure.run_id}").refusal == (410, "erased")
    assert reviewer.client.get(job("export").download_url).content.startswith(b"PK")
    assert reviewer.get("tenants/retail/policy").rules[-1].name == "Closing"
    assert reviewer.get("tenants/retail/retention").overrides == {"idle": 30}
    # Four eyes is off, so whoever asked for the rollback may approve its resume.
    reviewer.approve(*reviewer.pending(then.runs.rollback)).expect(200, 201)


def check_that_saved_states_come_back(then, agent):
    for checkpoint_id, state in then.states.items():
        stored = agent.send("GET", f"checkpoints/{checkpoint_id}/state")
        assert stored.response.content == state.encode()
    steps = agent.client.get("/api/v1/langgraph/steps?user_id=u-17&run=thread").json()["results"]
    assert [{name: step[name] for name in then.thread[0]} for step in steps] == then.thread

    first = then.remembered
    again = agent.client.post("/api/v1/checkpoints", content=first.body, headers=first.headers)
    assert again.json()["checkpoint_id"] == first.checkpoint_id


def check_that_the_worker_derives_conversations_and_grounds(server, then, agent, reviewer):
    """The archives hold no chat, so one of their runs goes on as one."""
    run = SimpleNamespace(**then.runs.long)
    agent.resume(run).expect(200)
    agent.save(run, {"messages": user("Refund $77") + READS_ORDER}).expect(201)
    caught_up = "SELECT 1 FROM checkpoints_transcriptchunk"
    examined = "SELECT 1 FROM checkpoints_storedfindings"
    wait_until(lambda: rows(server, caught_up) and rows(server, examined), "the worker")

    turns = reviewer.every(f"runs/{run.run_id}/conversation")
    assert [(turn.text, len(turn.calls)) for turn in turns] == [("Refund $77", 0), ("", 1)]
    assert reviewer.every(f"runs/{then.run_id}/conversation") == []
    paid = reviewer.get(f"actions/{then.action_id}/grounds").expect(200)
    assert [(each.code, each.path) for each in paid.warnings] == [("no_source", "/amount")]
    assert not LEAK.search(paid.response.content)


def rows(server, query):
    url = server.environment.get("DATABASE_URL")
    file = server.data_dir / "waypost.sqlite3"
    with closing(psycopg.connect(url) if url else sqlite3.connect(file)) as connection:
        return connection.execute(query).fetchall()


def check_that_open_reviews_go_on(then, agent, reviewer):
    reviewer.approve(*reviewer.pending(then.runs.pending)).expect(200, 201)
    for run in (then.runs.pending, then.runs.approved):
        run = SimpleNamespace(**run)
        agent.resume(run).expect(200)
        go = agent.claim(run, "block_card", last_four="0042").expect(201)
        agent.report(go, result="Blocked").expect(200)


def check_that_hidden_runs_stay_hidden(then, reviewer, reviewer_without_a_grant):
    assert reviewer.get(f"checkpoints/{then.erased_checkpoint_id}").refusal == (410, "erased")
    restricted = f"runs/{then.runs.restricted.run_id}"
    reviewer.get(restricted).expect(200)
    reviewer_without_a_grant.get(restricted).expect(404)


def check_that_secrets_are_masked(then, reviewer):
    labels = {each.label for each in reviewer.every("checkpoints")}
    assert labels >= {f"{words} {HIDDEN}" for words in ("Connected with", "Still", "Using", "Sent")}
    for address in ("/", "/runs/", f"/runs/{then.run_id}/", "/log/", "/api/v1/reviews"):
        assert not LEAK.search(reviewer.client.get(address).raise_for_status().content), address


def check_that_references_still_match(then, pinned_agent, reviewer):
    def finds(text):
        found = reviewer.client.get("/runs/", params={"q": text}, follow_redirects=True)
        return then.run_id in found.text

    def search():
        return reviewer.post("tenants/retail/searches", text="last_four 42").expect(200)

    wait_until(lambda: not search().unindexed, "the search index")
    assert then.runs.pending.run_id in [each.run_id for each in search().results]
    # The card number is masked, so only a reveal would find it.
    assert [*map(finds, (CARD, "fr-204", "signals", SECRET[:4]))] == [False, True, True, False]
    assert reviewer.post(f"runs/{then.run_id}/erasure", reason="Asked").refusal == (409, "on_hold")
    resumed = pinned_agent.post("runs/resume", user_id=CARD, run=f"alert {CARD}").expect(200, 202)
    assert (resumed.run.run_id, resumed.run.customer) == (then.run_id, CARD)
    paid = pinned_agent.send("GET", f"actions/{then.action_id}").expect(200)
    assert (paid.key, paid.idempotency_key) == (f"refund {CARD}", then.idempotency_key)
