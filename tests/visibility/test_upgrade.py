"""`first_release.zip` is a data folder that the first release wrote from made-up data.

One run has a card number in every reference, in a hold and in a pinned key. Its labels and a
waiting action repeat a secret that only checkpoint 3 names. There are also a fork, a LangGraph
thread whose secret is only in a task's writes, and an erased run.
"""

import json
import re
import zipfile
from pathlib import Path

from tests.signed_in import SignedIn
from tests.visibility.steps import CARD, HIDDEN, SECRET
from tests.workbench.test_planted_secrets import RemoteAgent

LEAK = re.compile(rb"qv7zk|xw94l|kwpz7|492971042530", re.IGNORECASE)


def files_that_leak(server):
    return [path.name for path, content in server.files() if LEAK.search(content)]


def test_the_first_releases_data_is_encrypted_masked_and_whole(unstarted_server):
    server = unstarted_server
    server.environment.pop("DATABASE_URL", None)
    with zipfile.ZipFile(Path(__file__).with_name("first_release.zip")) as archive:
        archive.extractall(server.data_dir)
    then = json.loads((server.data_dir / "made-up.json").read_text())
    assert files_that_leak(server) == ["waypost.sqlite3"]

    server.start()

    assert files_that_leak(server) == []
    server.run("verify_log")
    reviewer, agent = SignedIn(server, "reviewer-1"), RemoteAgent(server.client(then["pinned_key"]))
    labels = {each.label for each in reviewer.every("checkpoints")}
    assert labels >= {f"{words} {HIDDEN}" for words in ("Connected with", "Still", "Using")}
    for address in ("/", "/runs/", f"/runs/{then['run_id']}/", "/log/", "/api/v1/reviews"):
        assert not LEAK.search(reviewer.client.get(address).raise_for_status().content), address

    def finds(text):
        found = reviewer.client.get("/runs/", params={"q": text}, follow_redirects=True)
        return then["run_id"] in found.text

    assert [*map(finds, (CARD, "fr-204", "signals", SECRET[:4]))] == [True, True, True, False]
    assert reviewer.post(f"runs/{then['run_id']}/erasure", reason="Asked").http == 409
    resumed = agent.post("runs/resume", user_id=CARD, run=f"alert {CARD}").expect(200, 202)
    assert (resumed.run.run_id, resumed.run.customer) == (then["run_id"], CARD)
    paid = agent.send("GET", f"actions/{then['action_id']}").expect(200)
    assert (paid.key, paid.idempotency_key) == (f"refund {CARD}", then["idempotency_key"])
