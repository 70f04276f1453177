from tests import cast
from tests.records.story import damage
from tests.replays.steps import refunded, start_replay


def test_a_replay_goes_on_after_a_recovery_and_an_ended_key_stays_ended(
    backup, tenant, agent, refunds
):
    revealer = cast.Person(tenant, "revealer-1", "reviewer", "reveal")
    claims = [refunded(agent, name) for name in "ab"]
    going_on, cancelled = (start_replay(revealer, *claims) for _ in "12")
    going_on.decide(100)
    fork = going_on.take()
    going_on.claim(fork, "refund", amount=1).expect(409)
    backup.take()
    going_on.end(fork)
    revealer.post(f"{cancelled.path}/cancel").expect(200)
    lost = start_replay(revealer, *claims)

    backup.recover(revealer)

    assert [each.get(each.path).http for each in (cancelled, lost)] == [401, 401]
    assert revealer.get(cancelled.path).status == "cancelled"
    assert going_on.counts() == {"same": 1}
    going_on.decide(100)
    assert going_on.counts() == {"same": 2}
    assert damage() == ""
