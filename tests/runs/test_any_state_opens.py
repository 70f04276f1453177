"""Odd values, real runs and the largest states, on each page that shows a state."""

import json

import pytest

from checkpoints.models import Checkpoint
from tests.content.samples import HUGE, nested
from tests.pages.saved import save_exactly, words_of

FIRST_PAGE_BYTES = 300_000


def pages(checkpoint_id):
    run = Checkpoint.objects.get(id=checkpoint_id).run
    ends = ("", "?view=raw", "compare/", "compare/?view=raw")
    rollback = f"/runs/{run.id}/rollback/?to={run.checkpoints.get(seq=1).id}"
    return [*(f"/checkpoints/{checkpoint_id}/{end}" for end in ends), rollback]


@pytest.mark.parametrize(
    ("state", "shown"),
    [
        (rb'{"ocr": "total\u0000due"}', ("total⟨U+0000⟩due", r"total\u0000due")),
        (rb'{"text\ud83d": "mid-emoji \ud83d"}', ("mid-emoji ⟨U+D83D⟩", r"mid-emoji \ud83d")),
        (b'{"ref": 340282366920938463463374607431768211455}', ("463374607431768211455",)),
        (b'{"rate": 0.10}', ("0.10",)),
        (b'{"lc": 1, "type": "constructor", "id": "os.system"}', ("os.system",)),
        (json.dumps({"top": "x-1", "in": nested(1, 198)}).encode(), ("x-1",)),
    ],
    ids=["nul", "surrogate", "long number", "digits", "class name", "deep"],
)
def test_odd_values_show_as_they_were_saved(agent, reviewer, state, shown):
    save_exactly(agent, b"{}")
    step = save_exactly(agent, state)

    for address in pages(step):
        text = words_of(reviewer.client.get(address))
        assert any(form in text for form in shown), address
    download = reviewer.client.get(f"/checkpoints/{step}/download/")
    assert json.loads(download.content) == json.loads(state)


def test_every_valid_json_document_opens(agent, auditor, outside_data):
    files = sorted((outside_data / "json-valid").glob("y_*"))
    assert len(files) == 95

    for file in files:
        step = save_exactly(agent, file.read_bytes())
        for end in ("", "compare/"):
            assert auditor.client.get(f"/checkpoints/{step}/{end}").status_code == 200, file.name


def test_real_runs_read_as_conversations(agent, auditor, outside_data):
    airline = json.loads((outside_data / "tau-airline" / "runs.json").read_bytes())
    coding = [json.loads(file.read_bytes()) for file in (outside_data / "swe-agent").glob("*.traj")]

    for state in [*({"messages": run["traj"]} for run in airline), *coding]:
        step = save_exactly(agent, json.dumps(state).encode())
        page = auditor.client.get(f"/checkpoints/{step}/")
        assert 'class="turn from-assistant"' in page.text
        assert len(page.content) < FIRST_PAGE_BYTES


@pytest.mark.parametrize("shape", HUGE)
def test_a_huge_state_sends_little_at_first(agent, reviewer, shape):
    save_exactly(agent, json.dumps(HUGE[shape]("a")).encode())
    step = save_exactly(agent, json.dumps(HUGE[shape]("b")).encode())

    for address in pages(step):
        page = reviewer.client.get(address)
        assert page.status_code == 200
        assert len(page.content) < FIRST_PAGE_BYTES, address
