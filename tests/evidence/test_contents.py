import hashlib
import json
import re
from types import SimpleNamespace

from audit.actors import SYSTEM
from audit.seals.sealing import start_origin
from tests.evidence.packs import (
    REVEALED,
    ask,
    decoded,
    download,
    export,
    pack_of,
    report_in,
    runs_in,
    unzipped,
)
from tests.records.story import damage

CARD = "4111111111111111"


def test_a_pack_tells_a_runs_story_and_verifies(story, auditor, outside):
    pack = pack_of(auditor, SimpleNamespace(run_id=story.run))

    report = report_in(pack)
    for words in (
        *("Rules applied", "R-7", "reviewer-1 and reviewer-2 approved it", "Called the customer"),
        *("Superseded", "only what auditor-1 asked for and may see", "memory, not the world"),
    ):
        assert words in report
    assert not re.search(r'<script|<link|src=|href="(?!#)|url\(', report)
    entries = unzipped(pack)[f"runs/{story.run}/entries.jsonl"].splitlines()
    assert json.loads(entries[-1])["event"] == "evidence.exported"
    said = outside.verify(pack)
    assert f"The {len(entries)} entries of 1 run are sealed" in said
    assert "It cannot prove" in said
    assert not damage()


def test_every_kind_of_run_can_be_exported_revealed(story, agent, revealer, outside):
    pack = pack_of(revealer, references="u-17", **REVEALED)

    files = unzipped(pack)
    assert (
        len(runs_in(pack)) == 3
    )  # The run, its fork and a graph's thread; not the restricted one.
    assert {b'{"amount": 900}', b'{"amount":90}', b'"paid"'} <= set(files.values())
    assert any(name.endswith("-plan.json") for name in files)
    assert "are what was logged at the time" in outside.verify(pack)
    assert any("-writes-" in name for name in files)


def test_the_report_tells_more_of_a_step_than_fits_on_the_page(agent, run, auditor):
    agent.save(run, {f"signal_{number}": f"finding-{number}" for number in range(20)}).expect(201)

    assert "finding-19" in report_in(pack_of(auditor, run))


def test_a_planted_card_number_is_in_no_file_of_a_masked_pack(agent, reviewer, revealer):
    tags = dict.fromkeys(("case", "customer", "source", "rule", "decision", "model"), f"t {CARD}")
    run = agent.start(f"run {CARD}", user_id=CARD, input={"card": CARD}, tags=tags)
    plan = [{"step": f"Block {CARD}", "status": "active"}]
    saved = agent.save(run, {CARD: int(CARD)}, label=f"Saw {CARD}", plan=plan).expect(201)
    params = {"card": CARD, "password": "hunter2-x"}
    claim = agent.claim(run, f"block {CARD}", summary=f"Block {CARD}", **params).expect(202)
    reviewer.approve(claim.review, reason=f"It is {CARD}, with hunter2-x").expect(201)
    agent.report(agent.claim(run, f"block {CARD}", **params), result=[CARD]).expect(200)
    reviewer.post(f"runs/{run.run_id}/notes", text=f"About {CARD}").expect(201)
    agent.finish(run, "failed", error=f"Lost {CARD}").expect(200)
    # Without a reveal, only a reference that is not masked finds the run.
    reviewer.post(f"runs/{run.run_id}/references", case="FR-9").expect(200)
    asked = {"references": f"FR-9\nt {CARD}\nnone {CARD}", "reason": f"For {CARD}"}

    masked = b"".join(decoded(pack_of(revealer, **asked)).values())
    revealed = b"".join(decoded(pack_of(revealer, **asked, reveal=True)).values())

    params_sha256 = hashlib.sha256(json.dumps(params).encode()).hexdigest()
    for secret in (CARD, "hunter2-x", saved.sha256, params_sha256):
        assert secret.encode() in revealed
        assert secret.encode() not in masked


def test_awkward_values_export_as_they_were_saved(agent, revealer, outside):
    state = (
        rb'{"text": "cut mid-emoji \ud83d", "ocr": "total\u0000due",'
        rb' "ref": 340282366920938463463374607431768211455, "rate": 0.10, "x": "<script>"}'
    )
    body = b'{"user_id": "u-17", "run": "<img src=x>", "state": %s}' % state
    saved = agent.send("POST", "checkpoints", body).expect(201)
    run = agent.start("<img src=x>")
    agent.claim(run, "pay", summary="Half \ud83d", text="\ud83d").expect(202)

    for reveal in (False, True):
        pack = pack_of(revealer, saved, reveal=reveal, reason="Half \ud83d")

        report = report_in(pack)
        assert "Half ⟨U+D83D⟩" in report
        assert "cut mid-emoji ⟨U+D83D⟩" in report
        assert not re.search("<script|<img|\0", report)
        assert (state in decoded(pack).values()) == reveal
        assert not outside.fault(pack)


def test_a_case_a_customer_and_a_pasted_list_each_get_their_runs(case, auditor, outside):
    first, second, other = case.first.run_id, case.second.run_id, case.other.run_id

    listed = pack_of(auditor, references='\ufeffCase\r\n"FR-2"\r\n\r\n fr-404 \r\n')

    assert runs_in(pack_of(auditor, case=" fr-1 ")) == {first, second}
    assert runs_in(pack_of(auditor, customer="C-1")) == {first, other}
    assert runs_in(listed) == {other}
    assert "References not found:</b> fr-404" in report_in(listed)
    assert ask(auditor, case="FR-404").refusal == (400, "invalid")
    assert ask(auditor, references="FR-404").refusal == (400, "invalid")
    assert ask(auditor, case="FR-1", customer="C-1").refusal == (400, "invalid")


def test_a_pack_holds_no_sign_of_a_run_that_its_exporter_may_not_see(
    case, reviewer, colleague, auditor
):
    reviewer.post(f"runs/{case.second.run_id}/grants", people=["reviewer-2"]).expect(200, 201)

    everything = b"".join(unzipped(pack_of(auditor, case="FR-1")).values())

    assert case.first.run_id.encode() in everything
    assert case.second.run_id.encode() not in everything
    assert b"dispute" not in everything


def test_entries_from_before_a_recovery_are_proved_by_their_own_seal(run, tenant, auditor, outside):
    earlier = export(auditor, run)
    start_origin(tenant.log, actor=SYSTEM)

    assert "recovered from an older backup" in outside.verify(pack_of(auditor, run))
    assert "recovered" not in outside.verify(download(auditor, earlier))
