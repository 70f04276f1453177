"""Totals under calls at once, on real threads."""

from functools import partial
from threading import Barrier, Event

import pytest
from django.db import connection
from django.utils import timezone

from checkpoints.models import Action
from checkpoints.policy import storage
from checkpoints.policy.services.tallies import sweep
from tests.cast import Agent, do_jobs, rule
from tests.erasure.conftest import seals_dir
from tests.erasure.steps import ask_for_run
from tests.gate.test_races import OPENING_SECONDS, in_threads
from tests.policy.totals import FREE, action_of, findings, give, limit, new_run, total

__all__ = ["seals_dir"]

pytestmark = pytest.mark.usefixtures("transactional_db")


def at_once(*calls):
    barrier = Barrier(len(calls))
    return in_threads(*(partial(lambda call: (barrier.wait(), call())[1], each) for each in calls))


def claiming(agent, user="u-17", amount=100, **params):
    """A call for a thread, with a client and a run of its own."""
    return partial(give, Agent(agent.row), amount, run=new_run(agent, user), **params)


def held_up(leader, rival, *, at="checkpoints_action", seconds=OPENING_SECONDS):
    """The rival starts when the leader has judged and is about to write that table.

    Returns both answers, and whether the rival ended meanwhile.
    """
    judged, rival_done, overtook = Event(), Event(), []

    def pause(execute, sql, *rest):
        if sql.startswith((f'INSERT INTO "{at}"', f'UPDATE "{at}"')) and not judged.is_set():
            judged.set()
            overtook.append(rival_done.wait(seconds))
        return execute(sql, *rest)

    def lead():
        with connection.execute_wrapper(pause):
            return leader()

    def follow():
        assert judged.wait(60)
        answer = rival()
        rival_done.set()
        return answer

    return *in_threads(lead, follow), overtook[0]


def test_twenty_claims_never_pass_a_limit_together(set_policy, agent, tenant, monkeypatch):
    monkeypatch.setattr(storage, "_WORTH_SETTLING", 3)
    set_policy(FREE, limit(), limit("agent", 10**6))

    claims = at_once(*(claiming(agent) for _ in range(20)))

    assert sorted(claim.status for claim in claims) == ["go"] * 5 + ["waiting"] * 15
    assert total(claims[0]) == 2000
    assert findings(tenant) == []


def test_a_claim_waits_for_an_edit_in_its_group(set_policy, agent, reviewer):
    set_policy(FREE, rule("certificate", 1, ("/amount", "==", 1)), limit())
    edit = partial(reviewer.edit, give(agent, 1).review, amount=450)

    edited, claim, _ = held_up(edit, claiming(agent))

    assert (edited.http, claim.status) == (201, "waiting")


def test_an_edit_waits_for_a_claim_in_its_group(set_policy, agent, reviewer):
    set_policy(FREE, rule("certificate", 1, ("/amount", "==", 1)), limit() | {"approvals": 2})
    review = give(agent, 1).review

    claim, _, _ = held_up(claiming(agent), partial(reviewer.edit, review, amount=450))

    assert (claim.status, reviewer.review(review).approvals_needed) == ("go", 2)


def test_a_claim_that_is_under_way_counts_in_a_new_total(set_policy, agent, admin, reviewer):
    set_policy(FREE)
    reviewer.approve_job(admin.propose(FREE, limit()).expect(202)).expect(200)

    first, _, _ = held_up(claiming(agent, amount=450), do_jobs, seconds=1)

    assert (first.status, give(agent).status) == ("go", "waiting")


def test_a_lower_limit_comes_into_force_between_claims(set_policy, agent, admin, reviewer):
    set_policy(FREE, limit(value=900))
    reviewer.approve_job(admin.propose(FREE, limit()).expect(202)).expect(200)

    _, _, overtook = held_up(claiming(agent), do_jobs, seconds=1)

    assert not overtook


def test_claims_while_a_total_comes_into_force(set_policy, agent, admin, reviewer, tenant):
    set_policy(FREE)
    reviewer.approve_job(admin.propose(FREE, limit()).expect(202)).expect(200)

    def thrice(call):
        return lambda: [call() for _ in range(3)]

    at_once(do_jobs, *(thrice(claiming(agent, amount=50)) for _ in range(6)))

    freed = Action.objects.filter(status="released")
    assert freed.count() == max(10, freed.filter(policy_version=1).count())
    assert total(give(agent, 1)) == 901
    assert findings(tenant) == []


@pytest.mark.production
def test_other_groups_and_stops_do_not_wait_for_a_claim(set_policy, agent, reviewer):
    set_policy(limit())
    earlier, other = give(agent), claiming(agent, "u-18")

    claim, _, overtook = held_up(
        claiming(agent), lambda: (other(), reviewer.stop(earlier.run).expect(200)), seconds=20
    )

    assert overtook
    assert total(claim) == 100


def test_claims_stops_erasures_and_sweeps_do_not_deadlock(
    set_policy, agent, reviewer, colleague, third, tenant, monkeypatch
):
    monkeypatch.setattr(storage, "_WORTH_SETTLING", 2)
    set_policy(limit("agent", 10**6), limit("/payee", 10**6), limit("user", 10**6))
    stopped, erased, bulk = new_run(agent), new_run(agent), new_run(agent, tags={"model": "m-7"})
    for run in (stopped, erased, bulk):
        for payee in "ab":
            give(agent, run=run, payee=payee)
    changing = [give(agent, 1, payee=payee) for payee in "abab"]
    sweep()
    agent.finish(erased)
    colleague.approve_job(ask_for_run(reviewer, erased).expect(202)).expect(200)
    which = {"model": "m-7", "previewed_at": timezone.now().isoformat()}
    stops = reviewer.post("tenants/retail/bulk-jobs", operation="stop", reason="Bad", **which)
    colleague.approve_job(stops.expect(202)).expect(200)

    def change(claim, payee):
        client, key = Agent(agent.row), action_of(claim).key
        return lambda: client.claim(claim.run, "certificate", key=key, amount=2, payee=payee)

    answers = at_once(
        *map(change, changing, "baba"),
        *(claiming(agent, amount=10, payee=payee) for payee in "ab"),
        partial(third.stop, stopped),
        do_jobs,
        sweep,
    )

    assert [each.http for each in answers[:7]] == [202] * 6 + [200]
    assert total(answers[0]) == 28
    assert findings(tenant) == []
