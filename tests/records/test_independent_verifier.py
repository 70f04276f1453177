import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from audit.models import Entry
from audit.seals.trees import tlog_proofs
from tests.records.story import command, seal

# Where Debian puts Go's libraries.
GOPATH = Path("/usr/share/gocode")


@pytest.fixture
def go_verifier(tmp_path):
    if not shutil.which("go") or not (GOPATH / "src/golang.org/x/mod").is_dir():
        pytest.skip("The independent verifier needs golang-go and golang-golang-x-mod-dev")
    source, program = Path(__file__).parent / "verifier/main.go", tmp_path / "verifier"
    offline = {"GO111MODULE": "off", "GOPATH": str(GOPATH), "GOCACHE": str(tmp_path / "cache")}
    subprocess.run(["go", "build", "-o", program, source], env=os.environ | offline, check=True)

    def complaint(**given):
        done = subprocess.run([program], input=json.dumps(given), text=True, capture_output=True)
        assert bool(done.returncode) == bool(done.stderr)
        return done.stderr

    return complaint


def test_go_accepts_our_seals_and_proofs_and_no_altered_ones(
    go_verifier, agent, run, auditor, other_tenant, seals_dir
):
    for step in range(14):
        agent.save(run, step)
        seal()
    lines = auditor.client.get("/api/v1/tenants/retail/feed").content.splitlines()
    entries = [
        {
            "entry": json.dumps(line["entry"], sort_keys=True, separators=(",", ":")),
            "proof": auditor.get("tenants/retail/proofs/inclusion", index=line["index"]).tlog_proof,
        }
        for line in map(json.loads, lines)
    ]
    ours = Entry.objects.filter(stream=run.run_id).last()
    entries.append({"entry": ours.canonical().decode(), "proof": tlog_proofs([ours])[0]})
    growths = []
    for path in seals_dir.glob(f"{auditor.tenant.log_id}/**/*.seal"):
        old = path.read_text()
        proof = auditor.get("tenants/retail/proofs/consistency", old_size=old.split("\n")[1])
        growths.append({"old": old, "new": proof.seal.note, "hashes": proof.hashes})
    key = command("verifier_key", "--tenant", "retail").strip()

    assert (len(entries), len(growths)) == (22, 14)
    assert go_verifier(key=key, entries=entries, growths=growths) == ""

    altered = {**entries[-1], "entry": entries[-1]["entry"].replace("saved", "read")}
    assert "invalid transparency proof" in go_verifier(key=key, entries=[altered])
    other_key = command("verifier_key", "--tenant", "wealth").strip()
    assert "no verifiable signatures" in go_verifier(key=other_key, entries=entries)
