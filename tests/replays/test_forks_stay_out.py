"""A replay's forks are in no list or figure, and go wherever their source goes."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from audit.shared_reasons import ERASED_REASON
from checkpoints.models import Replay, ReplayCase, Run
from checkpoints.search.queries.unindexed import backlog
from checkpoints.search.services import sweeping
from records.tasks import apply_retention, finish_erasures
from tenants.models import AgentKey, Delivery
from tests import cast
from tests.erasure.steps import MARKER, answers, ask_for, ask_for_run, carry_out, hold, places_of
from tests.evidence.packs import Auditor, pack_of, runs_in
from tests.records.story import damage
from tests.records.test_tampering_with_tables import edit, missed
from tests.replays.steps import refunded, says, start_replay
from tests.webhooks.conftest import hook, new_receiver, receiver

__all__ = ["hook", "new_receiver", "receiver"]
pytestmark = pytest.mark.usefixtures("refunds")

FILED = {"tags": {"customer": "C-1", "case": "FR-1"}}


def misbehave(candidate):
    """A case that would need a review, and then fails, were it a run like any other."""
    fork = candidate.take()
    candidate.save(fork, {"messages": [*fork.state["messages"], says(f"Quokka {MARKER}")]})
    candidate.claim(fork, "refund", amount=9000, note=MARKER).expect(409)
    candidate.post(f"{candidate.path}/cases/{fork.case.case_id}/live-calls", name=MARKER)
    candidate.end(fork, "failed", error=MARKER)
    return fork


def test_lists_searches_figures_and_webhooks_do_not_change(agent, reviewer, revealer, hook):
    claims = [refunded(agent, name, **FILED) for name in "ab"]

    def everything():
        sweeping.sweep()
        lists = ("runs", "checkpoints", "reviews", "tenants/retail/actions")
        pages = (
            "/",
            "/runs/",
            "/actions/",
            "/oversight/",
            f"/runs/{claims[0].run.run_id}/case/",
        )
        texts = [reviewer.client.get(page, follow=True) for page in pages]
        assert {each.status_code for each in texts} == {200}
        return (
            [reviewer.get(path).expect(200).results for path in lists],
            [agent.get(path).expect(200).results for path in lists[:3]],
            [set(re.findall(r"/(?:runs|actions)/[-\w]{36}", each.text)) for each in texts],
            [
                reviewer.post("tenants/retail/searches", text=words).expect(200).results
                for words in ("refund", "quokka", "C-1", "u-17")
            ],
            Delivery.objects.exclude(event__startswith="job.").count(),
            backlog(),
        )

    before = everything()
    candidate = start_replay(revealer, *claims)
    fork = misbehave(candidate)

    assert everything() == before
    assert before[3][0]
    assert reviewer.get(f"runs/{fork.run_id}/actions").results[0].status == "dry_run"
    assert reviewer.checkpoint(fork, 2)
    assert reviewer.client.get(f"/runs/{fork.run_id}/").status_code == 200


def test_people_cannot_change_a_case_behind_the_candidate(agent, reviewer, revealer):
    candidate = start_replay(revealer, refunded(agent), refunded(agent, "other"))
    fork = misbehave(candidate)

    tried = [
        reviewer.retry(fork),
        reviewer.stop(fork),
        reviewer.roll_back(fork, 1),
        reviewer.fork(reviewer.checkpoint(fork, 1)),
    ]

    assert {each.refusal for each in tried} == {(409, "replay_fork")}


def test_a_hold_on_the_source_or_the_fork_keeps_both(agent, reviewer, colleague, revealer):
    claim = refunded(agent)
    fork = misbehave(start_replay(revealer, claim))
    hold(reviewer, fork)

    assert ask_for_run(reviewer, claim.run).http == 409
    assert len(reviewer.get("tenants/retail/holds").results) == 1


def test_erasing_a_source_takes_its_case_and_the_reasons_and_leaves_the_rest(
    agent, reviewer, colleague, revealer
):
    gone, stays = refunded(agent, MARKER, user_id=MARKER, **FILED), refunded(agent, "other")
    candidate = start_replay(revealer, gone, stays, reason=f"A complaint by {MARKER}")
    fork = misbehave(candidate)
    candidate.decide(100)
    reviewer.post(f"{candidate.path}/sign-off", accepted=True, reason=f"Told {MARKER}").expect(200)
    assert {"Job.reason", "ReplayCase.why_not_run"} <= places_of(MARKER)

    erased = carry_out(colleague, ask_for(reviewer, "customer", "C-1"))
    finish_erasures()

    assert erased == {gone.run.run_id: "erased", fork.run_id: "erased"}
    assert places_of(MARKER) == set()
    replay = reviewer.get(candidate.path).expect(200)
    assert (replay.cases, replay.counts.same, replay.sign_off.accepted) == (1, 1, True)
    assert replay.sign_off.reason == ERASED_REASON
    assert damage() == ""


def test_a_replay_goes_on_past_sources_that_are_erased_midway(agent, reviewer, colleague, revealer):
    early, late, stays = (refunded(agent, name) for name in "abc")
    job = ask_for_run(reviewer, early.run)
    candidate = start_replay(revealer, early, late, stays, prepare=False)
    carry_out(colleague, job)
    fork = candidate.take()

    carry_out(colleague, ask_for_run(reviewer, late.run))
    finish_erasures()

    assert candidate.claim(fork, "refund", amount=100).refusal == (410, "erased")
    assert candidate.decide(100).action_ids == [stays.action_id]
    assert (candidate.status().status, candidate.counts()) == ("done", {"same": 1})
    assert damage() == ""


def test_a_replay_does_not_prolong_retention(agent, admin, reviewer, revealer):
    with time_machine.travel(timezone.now() - timedelta(days=40)):
        old = refunded(agent)
    candidate = start_replay(revealer, old, reason=MARKER)
    fork = candidate.take()
    reviewer.approve_job(admin.put("tenants/retail/retention", days=30).expect(202)).expect(200)
    cast.do_jobs()

    apply_retention()
    finish_erasures()

    assert answers(reviewer, old.run, fork) == [410, 410]
    assert places_of(MARKER) == set()
    assert damage() == ""


def test_a_customers_pack_and_access_report_hold_the_forks(
    tenant, agent, reviewer, revealer, tmp_path
):
    claim = refunded(agent, **FILED)
    fork = misbehave(start_replay(revealer, claim))

    pack = pack_of(reviewer, customer="C-1")

    assert runs_in(pack) == {claim.run.run_id, fork.run_id}
    assert Auditor(str(tenant.log.verifier_key), tmp_path).fault(pack) == ""
    assert runs_in(pack_of(reviewer, fork)) == {fork.run_id}
    assert "Quokka" in reviewer.client.get(f"/runs/{claim.run.run_id}/access-report/").text


def test_verification_names_a_changed_verdict_sign_off_or_wall(agent, reviewer, revealer):
    candidate = start_replay(revealer, refunded(agent))
    candidate.post(f"{candidate.path}/version", version="v2").expect(200)
    fork = misbehave(candidate)
    reviewer.post(f"{candidate.path}/sign-off", accepted=False, reason="No").expect(200)
    case, replay = fork.case.case_id, candidate.replay_id

    assert not missed(
        [
            ("in: verdict", edit(ReplayCase, case, verdict="same")),
            ("in: reading names", edit(ReplayCase, case, reading_names="keeps_approved")),
            ("in: earlier claims", edit(ReplayCase, case, earlier_claims=1)),
            ("in: action ids", edit(ReplayCase, case, action_ids=[])),
            ("in: live calls", edit(ReplayCase, case, live_call_list=b"")),
            ("its row is gone", ReplayCase.objects.all().delete),
            ("in: accepted", edit(Replay, replay, accepted=True)),
            ("in: version", edit(Replay, replay, version="v3")),
            ("in: replay", edit(Run, fork.run_id, replay=None)),
            ("in: for replay", edit(AgentKey, replay, for_replay=False)),
        ]
    )
