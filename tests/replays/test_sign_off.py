import pytest

from tests.replays.steps import refunded, start_replay

pytestmark = pytest.mark.usefixtures("refunds")


def sign(person, candidate, accepted=True, reason="Nothing rejected is repeated"):
    return person.post(f"{candidate.path}/sign-off", accepted=accepted, reason=reason)


@pytest.mark.parametrize("accepted", [True, False])
def test_a_sign_off_is_on_the_record_once_and_ends_the_key(agent, revealer, reviewer, accepted):
    candidate = start_replay(revealer, refunded(agent))
    assert sign(reviewer, candidate).refusal == (409, "replay_not_done")
    candidate.decide(100)
    sign(reviewer, candidate, reason=" ").expect(400)

    sign(reviewer, candidate, accepted, "Card 4111 1111 1111 1111 is right").expect(200)

    replay = revealer.get(candidate.path)
    signed = replay.sign_off
    assert (replay.status, signed.accepted, signed.by) == ("done", accepted, "reviewer-1")
    assert signed.reason.endswith("1111 is right")
    assert "4111" not in signed.reason
    assert (
        f"{'accepted' if accepted else 'refused'} a new version"
        in reviewer.client.get("/log/").text
    )
    candidate.get(candidate.path).expect(401)
    assert sign(revealer, candidate, not accepted).refusal == (409, "replay_closed")
    for job in reviewer.get("jobs").results[:2]:
        assert f"/replays/{candidate.replay_id}/" in reviewer.client.get(job.url).text


def test_each_reader_sees_and_counts_only_the_cases_of_runs_that_they_may_see(
    agent, revealer, reviewer, colleague
):
    open_claim, secret = refunded(agent), refunded(agent, "sar-1")
    candidate = start_replay(revealer, open_claim, secret)
    candidate.decide(100)
    hidden = candidate.decide()
    revealer.post(f"runs/{secret.run.run_id}/grants", people=["reviewer-2"]).expect(200)

    seen = reviewer.get(candidate.path)

    assert (seen.cases, seen.counts.same, seen.counts.dropped) == (1, 1, 0)
    assert len(reviewer.get(f"{candidate.path}/cases").results) == 1
    for path in (f"runs/{hidden.fork_run_id}", f"{candidate.path}/cases/{hidden.case_id}"):
        assert [each.get(path).http for each in (reviewer, colleague)] == [404, 200]
    assert sign(reviewer, candidate).refusal == (403, "forbidden")
    assert sign(colleague, candidate).expect(200).counts.dropped == 1


def test_a_replay_of_restricted_runs_alone_leaves_no_trace(agent, revealer, reviewer, colleague):
    secret = refunded(agent)
    revealer.post(f"runs/{secret.run.run_id}/grants", people=["reviewer-2"]).expect(200)
    candidate = start_replay(revealer, secret)
    candidate.post(f"{candidate.path}/version", version="v2").expect(200)
    case = candidate.decide(100)
    sign(colleague, candidate).expect(200)

    assert reviewer.get(candidate.path).http == reviewer.get(f"runs/{case.fork_run_id}").http == 404
    traces = {
        "/log/": ("started a replay", f"Replay {candidate.replay_id[:8]}", "accepted a new"),
        "/jobs/": (candidate.replay_id,),
    }
    for page, words in traces.items():
        shown = [person.client.get(page).text for person in (reviewer, colleague)]
        for each in words:
            assert [each in text for text in shown] == [False, True], each
