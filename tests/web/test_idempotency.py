from datetime import timedelta

import time_machine
from django.utils import timezone

from checkpoints.events import Event
from checkpoints.models import Run

KEY = {"Idempotency-Key": "once"}


def save(agent, state=1):
    return agent.post("checkpoints", user_id="u-17", state=state, headers=KEY)


def test_a_repeat_gets_the_first_answer_and_saves_nothing(agent):
    first, second = save(agent), save(agent)

    assert (second.http, second.response.content) == (201, first.response.content)
    assert len(agent.get("checkpoints").results) == 1


def test_the_same_key_with_another_body_is_refused(agent):
    save(agent, 1)
    assert save(agent, 2).http == 422


def test_a_key_is_scoped_to_the_caller_and_the_path(agent, other_agent):
    mine = save(agent)

    assert save(other_agent).checkpoint_id != mine.checkpoint_id
    assert agent.post("runs/resume", user_id="u-17", headers=KEY).lease


def test_a_key_is_forgotten_after_a_day(agent):
    save(agent)
    with time_machine.travel(timezone.now() + timedelta(hours=24, seconds=1)):
        assert save(agent).seq == 2


def test_a_refusal_is_not_remembered(agent):
    assert agent.post("checkpoints", user_id=" ", state=1, headers=KEY).http == 400
    assert save(agent).http == 201


def test_a_lease_is_repeated_only_while_it_holds(agent, run):
    lease = agent.resume(run, headers=KEY).lease
    assert agent.resume(run, headers=KEY).lease == lease

    agent.resume(run)

    assert agent.resume(run, headers=KEY).refusal == (409, "lease_lost")


def test_waiting_is_not_remembered_and_go_only_until_the_result(agent, reviewer, run):
    reviewer.approve(agent.claim(run, "refund", headers=KEY).expect(202).review)

    go = agent.claim(run, "refund", headers=KEY).expect(201)
    assert agent.claim(run, "refund", headers=KEY).status == "go"
    agent.report(go, result="paid")

    assert agent.claim(run, "refund", headers=KEY).status == "done"


def events_of_the_run():
    return list(Run.objects.get().stream.entries.order_by("seq").values_list("event", flat=True))


def test_a_repeated_save_leaves_only_the_entry_of_a_repeat(agent):
    save(agent)
    before = events_of_the_run()

    save(agent).expect(201)

    assert events_of_the_run() == [*before, Event.REQUEST_REPEATED]


def test_a_save_that_would_be_refused_by_now_is_still_repeated(agent, run):
    first = agent.save(run, 1, headers=KEY).expect(201)
    agent.post(f"runs/{run.run_id}/finish", outcome="finished").expect(200)

    assert agent.save(run, 1, headers=KEY).checkpoint_id == first.checkpoint_id
    assert "request.refused" not in events_of_the_run()
    assert agent.save(run, 1, headers={"Idempotency-Key": "new"}).refusal == (409, "run_finished")
    assert events_of_the_run().count("request.refused") == 1


def test_a_resume_that_would_wait_by_now_is_still_known_as_a_repeat(agent, run):
    agent.resume(run, headers=KEY).expect(200)
    agent.post(f"runs/{run.run_id}/reviews", summary="May I go on?").expect(201)
    agent.resume(run).expect(202)

    assert agent.resume(run, headers=KEY).refusal == (409, "lease_lost")
