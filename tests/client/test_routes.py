import hashlib
import uuid

import pytest

import waypost_client
from waypost_client import connection


def test_a_saved_state_is_read_compared_and_restored(waypost, user):
    first = waypost.save(user, {"step": 1}, "One", tags={"source": ["ledger"]})
    second = waypost.save(user, {"step": 2})

    read = waypost.checkpoint(first.checkpoint_id)
    assert (read.label, read.state, read.tags) == ("One", {"step": 1}, {"source": ["ledger"]})
    assert read.created_at.tzinfo is not None
    assert hashlib.sha256(waypost.state_bytes(first.checkpoint_id)).hexdigest() == first.sha256
    [change] = waypost.diff(second.checkpoint_id).changes
    assert (change.op, change.path, change.before, change.after) == ("replace", "/step", 1, 2)
    assert waypost.diff(first.checkpoint_id, second.checkpoint_id).changes[0].after == 1

    restored = waypost.restore(user, first.checkpoint_id)
    assert (restored.state, restored.checkpoint.restored_from) == ({"step": 1}, first.checkpoint_id)


def test_a_list_follows_its_pages_and_keeps_its_filters(waypost, line, user, monkeypatch):
    monkeypatch.setattr(connection, "PAGE_SIZE", 2)
    waypost.save(user, 0, run="other")
    for step in range(5):
        waypost.save(user, step, run="long")
    line.requests.clear()

    assert [each.seq for each in waypost.checkpoints(user, run="long")] == [5, 4, 3, 2, 1]
    assert len(line.requests) == 3


def test_an_empty_or_unknown_filter_never_widens_a_list(waypost):
    with pytest.raises(waypost_client.Invalid, match="user_id"):
        list(waypost.checkpoints(""))
    with pytest.raises(waypost_client.Invalid, match="custmer"):
        list(waypost.runs(custmer="C-1"))


def test_only_an_id_goes_into_a_path(waypost, user):
    with pytest.raises(ValueError, match="not an id"):
        waypost.restore(user, "../runs/resume")
    with pytest.raises(waypost_client.NotFound):
        waypost.checkpoint(uuid.uuid4())


def test_a_state_past_the_limit_is_refused_by_name(waypost, line, user):
    with pytest.raises(waypost_client.TooLarge):
        waypost.save(user, "x" * 40 * 2**20)

    assert len(line.requests) == 1


def test_a_run_is_planned_failed_retried_and_forked(waypost, user):
    resumed = waypost.resume(user, "case", input={"n": 1}, tags={"customer": user})
    run_id = resumed.run.run_id
    waypost.update_plan(run_id, [{"step": "Look", "status": "done"}, "Decide"], lease=resumed.lease)
    plan = waypost.plan(run_id)
    assert ([item.status for item in plan.plan], plan.progress.done) == (["done", "pending"], 1)

    assert waypost.finish(run_id, "failed", error="No model").error == "No model"
    assert waypost.retry(run_id).ready
    with pytest.raises(waypost_client.NotFailed):
        waypost.retry(run_id)
    assert [each.run_id for each in waypost.runs(customer=user, ready=True)] == [run_id]

    fork = waypost.fork(resumed.checkpoint.checkpoint_id, "what-if")
    assert waypost.run(fork.run_id).forked_from == resumed.checkpoint.checkpoint_id


def test_a_run_under_review_gives_no_state_until_the_review_is_withdrawn(waypost, user):
    run_id = waypost.save(user, {"n": 1}, run="case").run_id
    review = waypost.request_review(run_id, "May I go on?")

    resumed = waypost.restore(user, run="case")
    assert (resumed.waiting, resumed.lease) == (True, None)
    assert resumed.retry_after > 0
    with pytest.raises(LookupError, match=review.url):
        _ = resumed.state
    assert [each.summary for each in waypost.reviews(run_id, status="pending")] == ["May I go on?"]

    waypost.withdraw(review.review_id)
    assert waypost.review(review.review_id).status == "void"
    assert waypost.restore(user, run="case").state == {"n": 1}


def test_an_action_is_claimed_approved_and_reported(waypost, officers, user):
    resumed = waypost.resume(user, "case")

    def claim():
        return waypost.claim(resumed.run.run_id, "pay", {"eur": 5}, key="k", lease=resumed.lease)

    waiting = claim()
    assert (waiting.status, waiting.review.action.params) == ("waiting", {"eur": 5})
    officers.decide(waiting.review, "approve")
    go = claim()
    with pytest.raises(waypost_client.ActionInProgress) as refusal:
        claim()
    assert refusal.value.action_id == go.action_id

    assert waypost.report(go.action_id, {"receipt": 1}).status == "done"
    assert claim().result == {"receipt": 1}
    assert list(waypost.actions(resumed.run.run_id)) == [waypost.action(go.action_id)]
    assert waypost.review(waiting.review.review_id).decisions[0].decision == "approve"


def test_a_long_diff_is_read_in_parts(waypost, user):
    saved = waypost.save(user, {f"field-{number}": number for number in range(1002)})

    first = waypost.diff(saved.checkpoint_id)
    rest = waypost.diff(saved.checkpoint_id, offset=1000, limit=1)

    assert (len(first.changes), first.total) == (1000, 1002)
    assert [change.after for change in rest.changes] == [1000]


def test_results_know_every_field_that_the_server_sends(waypost, user):
    resumed = waypost.resume(user, "case", input=1)
    run = resumed.run
    claim = waypost.claim(run.run_id, "pay", key="k", lease=resumed.lease)
    [action] = waypost.actions(run.run_id)

    results = resumed, run, resumed.checkpoint, claim, claim.review, action, waypost.identity()
    assert [result.extra for result in results] == [{}] * len(results)
    assert [each.run_id for each in waypost.runs(user, since=run.created_at)] == [run.run_id]
