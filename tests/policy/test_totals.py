"""What counts in a total, and what stops counting."""

from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.content.parsing.values import load
from checkpoints.models import Share, Tally
from checkpoints.policy import storage
from checkpoints.policy.conditions import Measure
from checkpoints.policy.services import tallies
from checkpoints.policy.totals import UNREADABLE, Amount, Owners, amount_of, groups_of
from tests.cast import do_jobs, rule
from tests.policy.totals import FREE, findings, give, limit, new_run, total


def test_the_sixth_certificate_of_a_day_waits(set_policy, agent, later, tenant):
    set_policy(FREE, limit())
    assert give(agent).status == "go"
    later(hours=12)

    assert [give(agent).status for _ in range(5)] == ["go"] * 4 + ["waiting"]
    assert give(agent, user="u-18").status == "go"
    assert give(agent, name="refund").status == "go"
    later(hours=12)
    assert total(give(agent, 1)) == 501
    later(hours=12)
    assert total(give(agent, 1)) == 2
    assert findings(tenant) == []


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ('[{"a": 0.1}, {"a": -0.2}]', "0.3"),
        (f'[{{"a": 1e59}}, {{"a": -1.{"0" * 59}1}}]', f"1{'0' * 58}1.{'0' * 59}1"),
        ('[{"a": 0e999999999}]', "0"),
        ("[]", "0"),
        *((f'[{{"a": {each}}}]', None) for each in ("1e999999999", "1e-999999999", '"5"', "null")),
        ('[{"a": 1e9999999999999999999999}]', None),
        ('[{"a": 1}, {}]', None),
    ],
)
def test_an_amount_is_exact_or_unreadable(params, expected):
    found = amount_of(Measure("*", (), "/*/a", "user", 1), load(params))

    assert found == (Amount(Decimal(expected)) if expected else UNREADABLE)


def test_spellings_of_one_value_are_one_group():
    def groups(*written):
        measure, owners = Measure("*", (), None, "/to", 1), Owners("u", [], "r", "a")
        return {groups_of(measure, load(f'{{"to": {each}}}'), owners) for each in written}

    assert groups('"DE89 3704"', '" de893704\\n"', '"ＤＥ89\\u00a037\\u200b04"') == {("de893704",)}
    assert groups("1200", "1200.0", "12e2", '"1200"') == {("1200",)}
    assert groups("null", "true", '" "', '["a"]', '{"a": 1}', "1e999999999") == {()}


def test_a_negative_amount_makes_no_room_and_no_cent_is_lost(set_policy, agent):
    set_policy(FREE, limit(value=0.6))

    assert [give(agent, each).status for each in (0.1, -0.2, 0.3)] == ["go"] * 3
    assert give(agent, 1e-40).status == "waiting"


@pytest.mark.parametrize(
    ("per", "expected"), [("user", 1111), ("run", 11), ("agent", 10111), ("/payee", 11001)]
)
def test_each_kind_of_group(set_policy, agent, other_agent, per, expected):
    set_policy(FREE, limit(per, 10**6))
    give(agent, 10000, user="u-18", payee="ACME Ltd")
    give(other_agent, 1000, payee="acme  ltd")
    give(agent, 100, payee="b")
    run = give(agent, 10, payee="c").run

    assert total(give(agent, 1, run=run, payee="Acme Ltd")) == expected


def test_a_count_covers_only_the_rule_s_names_and_agents(set_policy, agent, other_agent):
    set_policy(FREE, limit(value=2, field=None, action="cert*", agents=[agent.row.name]))
    give(other_agent)
    give(agent, name="refund")

    statuses = [give(agent, "any", name=name).status for name in ("cert", "certify", "cert")]

    assert statuses == ["go", "go", "waiting"]


def test_a_run_counts_for_each_of_its_customers_also_for_a_later_one(
    set_policy, agent, reviewer, tenant
):
    set_policy(FREE, limit("customer"))

    def for_customers(amount, *customers):
        return give(agent, amount, run=new_run(agent, tags={"customer": list(customers)}))

    nobodys, first = give(agent, 1), for_customers(10, "C-1")
    assert (nobodys.status, first.status) == ("waiting", "go")
    assert total(for_customers(100, "C-2", "c-1", "C-1")) == 110
    assert total(second := for_customers(200, "C-2")) == 300

    reviewer.post(f"runs/{nobodys.run.run_id}/references", customer="C-2").expect(200)
    agent.save(first.run, {}, tags={"customer": "C-2"}).expect(201)

    assert total(second) == 311
    assert findings(tenant) == []


def test_an_unreadable_amount_asks_for_a_person_while_it_counts(set_policy, agent, reviewer):
    set_policy(FREE, limit())
    unreadable = give(agent, "9000")

    assert [unreadable.status, give(agent).status] == ["waiting"] * 2
    assert give(agent, user="u-18").status == "go"
    reviewer.reject(unreadable.review).expect(201)
    assert give(agent).status == "go"


def test_actions_from_before_the_rule_count(
    set_policy, agent, reviewer, later, tenant, monkeypatch
):
    monkeypatch.setattr(tallies, "_ACTIONS_AT_ONCE", 2)
    set_policy(FREE)
    old = give(agent, 5000)
    later(hours=25)
    agent.report(give(agent, 1000), ok=False, error="Refused").expect(200)
    for amount in (1, 20, 300):
        give(agent, amount)

    set_policy(FREE, limit())
    agent.report(old).expect(200)

    assert total(claim := give(agent)) == 421
    set_policy(FREE, limit(hours=48))
    assert total(claim) == 5421
    assert findings(tenant) == []


def test_a_new_limit_keeps_its_tally_and_an_ended_one_is_begun_afresh(set_policy, agent, tenant):
    set_policy(FREE, limit())
    first, tally = give(agent), Tally.objects.get()
    set_policy(FREE, limit(value=900))
    assert Tally.objects.get() == tally

    set_policy(FREE)
    tallies.sweep()
    assert not Tally.objects.exists()
    agent.report(first, ok=False, error="Refused").expect(200)
    give(agent, 20)
    set_policy(FREE, limit())

    assert total(give(agent, 1)) == 21
    assert findings(tenant) == []


def test_an_edit_counts_in_place_of_the_claim(set_policy, agent, reviewer, tenant):
    set_policy(rule("*", 1), limit("/payee") | {"approvals": 2})
    to_a, to_b = give(agent, 100, payee="a"), give(agent, 300, payee="b")
    edited = give(agent, 400, payee="a")

    reviewer.edit(edited.review, amount=201, payee="b").expect(201)

    assert (total(to_a), total(to_b)) == (100, 501)
    assert reviewer.review(edited.review).approvals_needed == 2
    assert findings(tenant) == []


def test_an_edit_is_not_added_to_its_own_claim(set_policy, agent, reviewer):
    set_policy(rule("*", 1), limit() | {"approvals": 2})
    claim = give(agent, 400)

    reviewer.edit(claim.review, amount=450).expect(201)

    assert reviewer.review(claim.review).status == "approved"


def test_a_denied_claim_and_a_refused_edit_add_nothing(set_policy, agent, reviewer, tenant):
    denial = {**limit(), "deny": True, "message": "Too much"}
    del denial["approvals"]
    set_policy(denial)
    first, second = give(agent, 300), give(agent, 100)

    assert agent.claim(new_run(agent), "certificate", amount=101).http == 403
    assert reviewer.edit(second.review, amount=201).http >= 400
    assert total(first) == 400
    assert findings(tenant) == []


def test_what_cannot_happen_any_more_drops_out(set_policy, agent, reviewer, colleague, tenant):
    set_policy(limit())
    kept = give(agent, 1)
    rejected, stopped, approved, changed, rolled_back = (give(agent, 10) for _ in range(5))
    reviewer.approve(approved.review).expect(201)
    assert total(kept) == 51

    reviewer.reject(rejected.review).expect(201)
    for claim in (stopped, approved):
        reviewer.stop(claim.run).expect(200)
    key = reviewer.get(f"actions/{changed.action_id}").key
    agent.claim(changed.run, "certificate", key=key, amount=2).expect(202)
    reviewer.roll_back(rolled_back.run, to=1).expect(202)
    do_jobs()

    assert total(kept) == 3
    assert findings(tenant) == []


def test_what_went_out_counts_after_a_rollback_and_a_fork_never(
    set_policy, agent, reviewer, colleague, tenant
):
    set_policy(FREE, limit())
    agent.report(done := give(agent)).expect(200)
    reviewer.rewind(done.run, colleague)
    reviewer.fork(reviewer.checkpoint(done.run, 1)).expect(201)
    fork = agent.start("fork", input=None)

    assert agent.claim(fork, "certificate", amount=30).code == "dry_run"
    assert total(give(agent, 1)) == 101
    assert findings(tenant) == []


@pytest.mark.parametrize(("happened", "expected"), [(True, 101), (False, 1)])
def test_a_failure_counts_again_once_it_may_have_happened(
    set_policy, agent, reviewer, tenant, happened, expected
):
    set_policy(FREE, limit())
    failed, other = give(agent), give(agent, 1)

    agent.report(failed, ok=False, error="Timed out").expect(200)
    assert total(other) == 1
    agent.report(failed).expect(409)
    assert total(other) == 101
    reviewer.settle(failed, ok=happened).expect(200)
    assert total(other) == expected
    assert findings(tenant) == []


@pytest.mark.parametrize("is_swept", [True, False])
def test_the_running_sum_slides_with_the_window(
    set_policy, agent, later, tenant, monkeypatch, is_swept
):
    monkeypatch.setattr(storage, "_WORTH_SETTLING", 3)
    set_policy(FREE, limit("agent", 10**9, hours=5))
    run, counting = new_run(agent), []
    for hour in range(12):
        claim = give(agent, 2**hour, run=run)
        counting = [*counting[-4:], 2**hour]
        assert total(claim) == sum(counting)
        if is_swept:
            tallies.sweep()
        if hour % 4 == 2:
            agent.report(claim, ok=False, error="Refused").expect(200)
            counting[-1] = 0
        later(hours=1)
    assert findings(tenant) == []

    later(hours=5)
    tallies.sweep()
    assert not Share.objects.exclude(due_at=None).exists()


def test_a_claim_reads_neither_its_window_nor_once_for_each_total(set_policy, agent, monkeypatch):
    def cost():
        run, read = new_run(agent, tags={"customer": "C-1"}), []
        with monkeypatch.context() as patch, CaptureQueriesContext(connection) as made:
            decrypt = storage.decrypt
            patch.setattr(storage, "decrypt", lambda *a, **k: read.append(1) or decrypt(*a, **k))
            assert give(agent, 1, run=run, payee="a").status == "go"
        return sum('unsealed_from" =' not in each["sql"] for each in made), len(read)

    set_policy(FREE)
    without, _ = cost()
    groups = ("user", "customer", "agent", "/payee")
    set_policy(FREE, *(limit(per, hours=hours) for per in groups for hours in (1, 2, 24)))
    for _ in range(10):
        cost()
    tallies.sweep()

    queries, read = cost()

    # The key, the customers, the groups' locks, their sums, and the claim's own shares.
    assert queries - without == (5 if connection.vendor == "postgresql" else 4)
    assert read == 12
