import html
import json
import re
from types import SimpleNamespace

import pytest

from checkpoints.content.parsing.values import dump
from checkpoints.models import Hold, Run, SampledRun
from checkpoints.runs.queries import graph_history
from checkpoints.runs.queries.states import readable_states
from checkpoints.timeline.queries.other_fields import states_without_messages
from records.erasing.related_data import erase_hold
from tests import cast
from tests.evidence.packs import REVEALED, decoded, export, pack_of, report_in
from tests.frameworks.graphs.test_what_people_see import SERDE, THREAD, task
from tests.pages.runs import in_order
from tests.replays.steps import refunded, start_replay
from waypost_client.langgraph.states import pack as packed

CARD = "4111111111111111"


def test_a_masked_report_holds_what_agents_and_people_wrote(
    agent, reviewer, colleague, revealer, auditor
):
    run = agent.start(tags={"case": "FR-1"})
    for step in ("An earlier plan", "The last plan"):
        plan = [{"step": step, "status": "active"}]
        agent.save(run, {"n": step[0]}, plan=plan, tags={"model": "model-7"}).expect(201)
    claim = agent.claim(run, "refund", key="the-key", amount=900).expect(202)
    handing = f"reviews/{claim.review.review_id}/handover"
    reviewer.post(handing, to="reviewer-2", note="Yours, please").expect(200, 201)
    colleague.approve(claim.review, reason="It adds up").expect(201)
    released = agent.claim(run, "refund", key="the-key", amount=900)
    agent.report(released, result="first receipt").expect(200)
    agent.report(released, result="second receipt").expect(409)
    reviewer.settle(released, True, result="third receipt").expect(200)
    held = reviewer.post(
        "tenants/retail/holds", scope="case", reference="fr-1", reason=f"A court asked of {CARD}"
    )
    reviewer.post(f"holds/{held.expect(201).hold_id}/release", reason="It was settled").expect(200)
    # A settlement replaced the first result, which must not keep a revealed pack from verifying.
    revealed = pack_of(revealer, run, **REVEALED)

    report = report_in(pack_of(auditor, run))

    wanted = (
        *("An earlier plan (dropped)", "The last plan", "model-7", "the-key", "Yours, please"),
        *("It adds up", "first receipt", "second receipt", "third receipt", "Looked in the ledger"),
        *("On the case fr-1, released", "A court asked of", "It was settled", REVEALED["reason"]),
    )
    assert [words for words in wanted if words not in report] == []
    assert CARD not in report
    assert b'"third receipt"' in decoded(revealed).values()


def test_a_pack_goes_with_a_hold_that_it_quotes(case, reviewer, auditor):
    earlier = export(auditor, case.first)
    reviewer.post(
        "tenants/retail/holds", scope="case", reference="FR-1", reason="About C-2"
    ).expect(201)
    quoting, other = export(auditor, case.first), export(auditor, case.other)

    erase_hold(Hold.objects.get())

    assert [
        auditor.client.get(job.download_url).status_code for job in (earlier, quoting, other)
    ] == [200, 410, 200]


@pytest.mark.parametrize("reveal", [False, True])
def test_a_graphs_partial_writes_and_delta_channels_are_in_it(agent, revealer, outside, reveal):
    metadata = packed(SERDE, {"counters_since_delta_snapshot": {"log": [1, 1]}})
    for number in range(1, 5):
        writes = [task(str(number - 1), "note", log=[f"Line {number}"])] * (number > 1)
        ids = {"framework_id": str(number), "parent_id": str(number - 1)}
        state = {"values": {}, "metadata": metadata}
        saved = agent.post("langgraph/steps", **THREAD, **ids, state=state, writes=writes)
    unfinished = [task("4", "pay", draft=f"Never taken in {CARD}")]
    agent.post("langgraph/steps", **THREAD, writes=unfinished).expect(200, 201)

    pack = pack_of(revealer, saved.expect(201), reveal=reveal, reason="Why")

    report = report_in(pack)
    assert all(words in report for words in ("Line 2", "Line 3", "Line 4", "Never taken in"))
    assert (CARD in report) == reveal
    outputs = [json.loads(each) for name, each in decoded(pack).items() if "-writes-" in name]
    assert [each["values"][0][1] for each in outputs] == ["log", "log", "log", "draft"] * reveal
    assert not outside.fault(pack)


def test_a_delta_channel_is_not_gathered_anew_for_each_step(agent, monkeypatch):
    metadata = packed(SERDE, {"counters_since_delta_snapshot": {"log": [1, 1]}})
    for number in range(1, 9):
        # The sixth checkpoint is a snapshot, which the steps after it build on.
        values = {"log": packed(SERDE, [f"Line {n}." for n in range(1, 7)])} if number == 6 else {}
        saved = agent.post(
            "langgraph/steps",
            **THREAD,
            framework_id=str(number),
            parent_id=str(number - 1),
            state={"values": values, "metadata": metadata},
            writes=[task(str(number - 1), "note", log=[f"Line {number}."])] * (number > 1),
        ).expect(201)
    walks, walk = [], graph_history._ancestors
    monkeypatch.setattr(graph_history, "_ancestors", lambda step: walks.append(step) or walk(step))

    steps = list(readable_states(Run.objects.get(id=saved.run_id), range(1, 9)))

    assert steps[4][1] == {"log": [f"Line {number}." for number in range(2, 6)]}
    assert steps[-1][1] == {"log": [f"Line {number}." for number in range(1, 9)]}
    assert {step.seq for step in walks} <= {1, 6}


def test_a_nested_chats_messages_are_parsed_only_once(agent):
    run, messages = agent.start(), []
    for number in range(3):
        messages.append({"role": "user", "content": "Hello " * 100})
        agent.save(run, {"memory": {"messages": messages, "step": number}}).expect(201)

    *_, last = states_without_messages(Run.objects.get(id=run.run_id), [2, 3, 4])

    assert (dump(last[1]), last[2]) == (b'{"memory":{"step":2}}', 1)


def read_report(person, run):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", report_in(pack_of(person, run)))).split())


def test_a_report_tells_of_a_runs_replays_and_their_outcome(tenant, agent, reviewer):
    claim = refunded(agent)
    candidate = start_replay(cast.Person(tenant, "tester-1", "reviewer", "reveal"), claim)
    assert "to test a version with no name" in (before := read_report(reviewer, claim.run))
    assert "There is no verdict." in before
    candidate.post(f"{candidate.path}/version", version="v2").expect(200)
    case = candidate.decide(60)
    reviewer.post(f"{candidate.path}/sign-off", accepted=False, reason="Pays less").expect(200)

    source = read_report(reviewer, claim.run)
    fork = read_report(reviewer, SimpleNamespace(run_id=case.fork_run_id))

    tested, outcome = (
        "to test the version v2 from checkpoint",
        "Verdict: changed. The version was refused.",
    )
    assert f"this run was taken {tested}" in source
    assert f"in the fork {case.fork_run_id} . {outcome}" in source
    assert f"this fork was made from the run {claim.run.run_id} {tested}" in fork
    assert outcome in fork


def test_a_report_names_a_reviews_teams_and_who_stood_for_them(
    agent, run, admin, reviewer, colleague, set_policy
):
    admin.make_team("Seniors", colleague)
    admin.make_team("Managers", reviewer)
    set_policy(cast.rule("refund", 1, team="Seniors", escalate_to="Managers"))
    colleague.approve(agent.claim(run, "refund", amount=9).review).expect(201)

    report = read_report(reviewer, run)

    assert "For the team: Seniors, or once overdue Managers" in report
    assert "reviewer-2 approved it for Seniors on" in report


def test_a_report_holds_each_quality_check_with_its_reason(agent, run, reviewer, set_policy):
    set_policy(cast.rule("refund", 0, sample_percent=100))
    agent.report(claim := agent.claim(run, "refund", amount=9).expect(201))
    for passed, reason in ((True, "Looks right"), (False, f"Paid to {CARD}")):
        marks = f"actions/{claim.action_id}/quality-marks"
        reviewer.post(marks, passed=passed, reason=reason).expect(201)
    sample = reviewer.post("tenants/retail/samples", run_ids=[run.run_id], size=1).expect(201)
    mark = {"run": SampledRun.objects.get().id, "mark": "fail", "reason": "Missed a rule"}
    assert reviewer.client.post(sample.url, mark).status_code == 302

    report = read_report(reviewer, run)

    in_order(
        report,
        "gave the action refund a chance of 100% to be checked afterwards",
        "reviewer-1 marked the action refund “pass” in a quality check Reason: Looks right",
        "reviewer-1 marked the action refund “fail” in a quality check Reason: Paid to ••••",
        "reviewer-1 marked the run “fail” in a quality check Reason: Missed a rule",
    )
    assert CARD not in report
