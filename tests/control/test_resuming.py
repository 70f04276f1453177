def test_a_new_run_has_a_lease_and_no_checkpoint(agent):
    resumed = agent.post("runs/resume", user_id="u-17", run="new").expect(200)
    assert (resumed.checkpoint, resumed.actions, resumed.run.status) == (None, [], "running")
    assert resumed.lease


def test_the_input_is_saved_only_in_a_new_run(agent):
    run = agent.start(input={"alert": 1}, tags={"customer": "C-1"})

    again = agent.resume(run, input={"alert": 2})

    assert (again.checkpoint.seq, again.checkpoint.state) == (1, {"alert": 1})
    assert [each.run_id for each in agent.get("runs", customer="C-1").results] == [run.run_id]


def test_a_stalled_worker_cannot_overwrite_its_successor(agent, run):
    stalled = run.lease
    agent.resume(run)
    agent.save(run, "from B").expect(201)

    assert agent.save(run, "from A", lease=stalled).refusal == (409, "lease_lost")
    assert agent.finish(run, lease=stalled).refusal == (409, "lease_lost")
    assert agent.resume(run).checkpoint.state == "from B"


def test_a_restore_appends_the_earlier_state(agent, run):
    first = agent.checkpoint(run, 1)
    agent.save(run, {"step": 2})

    head = agent.restore(run, first).expect(200).checkpoint

    assert (head.seq, head.state, head.restored_from) == (3, {"step": 1}, first.checkpoint_id)
    assert agent.restore(run, first).checkpoint.seq == 3


def test_a_restore_for_another_user_is_not_found(agent, run):
    path = f"checkpoints/{agent.checkpoint(run, 1).checkpoint_id}/restore"
    assert agent.post(path, user_id="u-18").http == 404


def test_a_finished_run_gives_its_head_and_takes_no_save(agent, run):
    assert agent.finish(run).status == "finished"

    resumed = agent.resume(run).expect(200)

    assert (resumed.lease, resumed.checkpoint.state) == (None, {"step": 1})
    assert agent.save(run, 2).refusal == (409, "run_finished")


def test_the_default_run_never_finishes_and_takes_no_actions(agent):
    run = agent.start("default")
    assert agent.finish(run).refusal == (409, "name_required")
    assert agent.claim(run, "refund").refusal == (409, "name_required")


def test_after_a_stop_no_save_is_taken_until_the_agent_has_resumed(agent, reviewer, colleague, run):
    reviewer.stop(run).expect(200)
    assert agent.save(run, 2).refusal == (409, "run_stopped")
    assert agent.get(f"checkpoints/{run.head_id}").refusal == (409, "run_stopped")

    colleague.approve(reviewer.ask(run).expect(201)).expect(201)

    assert agent.save(run, 2).refusal == (409, "lease_lost")
    assert agent.save(run, 2, lease=None).refusal == (409, "resume_required")
    agent.resume(run).expect(200)
    assert agent.save(run, 2, lease=None).http == 201


def test_no_process_waits_for_a_resume_review(agent, reviewer, run):
    review = agent.ask(run).expect(201)
    waiting = agent.resume(run)
    assert (waiting.http, waiting.reviews[0].review_id) == (202, review.review_id)
    assert int(waiting.response["Retry-After"]) > 0
    assert agent.get("runs", ready="true").results == []

    reviewer.approve(review).expect(201)

    assert [each.run_id for each in agent.get("runs", ready="true").results] == [run.run_id]
    assert agent.resume(run, if_ready=True).http == 200
    assert agent.resume(run, if_ready=True).refusal == (409, "not_ready")
