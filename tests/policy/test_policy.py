from datetime import datetime, timedelta

from checkpoints.jobs.services.jobs import run_job
from tests import cast
from tests.cast import do_jobs, rule

POLICY = "tenants/retail/policy"


def test_without_a_policy_every_action_takes_one_approval_within_a_day(agent, run):
    review = agent.claim(run, "anything").expect(202).review

    assert (review.approvals_needed, review.rule, review.policy_version) == (1, None, 0)
    due, created = map(datetime.fromisoformat, (review.due_at, review.created_at))
    assert due - created == timedelta(hours=24)


def test_a_change_is_in_force_only_once_a_second_person_approves(
    agent, admin, reviewer, auditor, run
):
    assert reviewer.propose(rule("*", 0)).http == agent.put(POLICY, rules=[]).http == 403
    job = admin.propose(rule("*", 0)).expect(202)
    assert job.status == "awaiting_approval"
    assert admin.approve_job(job).refusal == (403, "four_eyes")
    assert auditor.approve_job(job).http == 403
    run_job(job.job_id)
    assert agent.claim(run, "before").status == "waiting"

    reviewer.approve_job(job).expect(200)
    do_jobs()

    policy = auditor.get(POLICY)
    assert (policy.version, policy.proposed_by, policy.approved_by) == (1, "admin-1", "reviewer-1")
    assert agent.claim(run, "after").status == "go"
    assert agent.claim(run, "before").status == "waiting"


def test_another_admin_may_approve_and_another_tenants_may_not(tenant, admin, outsider):
    job = admin.propose(rule("*", 0))

    assert outsider.approve_job(job).http == outsider.get(POLICY).http == 404
    assert cast.Person(tenant, "admin-2", "admin").approve_job(job).status == "queued"


def test_a_newer_proposal_cancels_the_earlier(admin, reviewer):
    earlier = admin.propose(rule("*", 0))
    admin.propose(rule("*", 2))

    assert reviewer.approve_job(earlier).refusal == (409, "job_closed")


def test_changes_take_effect_in_order_however_their_messages_arrive(admin, reviewer):
    jobs = [reviewer.approve_job(admin.propose(rule("*", count))) for count in (0, 2)]

    for job in [*reversed(jobs), *jobs]:
        run_job(job.job_id)

    versions = admin.get(f"{POLICY}/versions").results
    assert [(each.version, each.rules[0].approvals) for each in versions] == [(2, 2), (1, 0)]


def test_each_action_and_review_keeps_the_rule_and_version_that_applied(agent, run, set_policy):
    set_policy(rule("refund", 2, name="Careful"))
    review = agent.claim(run, "refund").review
    set_policy(rule("refund", 0, name="Relaxed"))
    agent.claim(run, "refund", key="second")

    ledger = agent.get(f"runs/{run.run_id}/actions").results
    assert [(each.rule, each.policy_version) for each in ledger] == [("Careful", 1), ("Relaxed", 2)]
    review = agent.review(review)
    assert (review.rule, review.policy_version, review.approvals_needed) == ("Careful", 1, 2)


def test_the_strictest_rule_wins_and_all_its_conditions_must_hold(agent, run, set_policy):
    abroad = rule("pay_*", 2, ("/amount", ">=", 100), ("/home", "==", False), name="Abroad")
    set_policy(rule("*", 0), abroad, rule("pay_*", 1, ("/amount", ">", 50), name="Sizeable"))

    assert agent.claim(run, "pay_a", amount=100, home=False).review.rule == "Abroad"
    assert agent.claim(run, "pay_b", amount=100, home=True).review.rule == "Sizeable"
    assert agent.claim(run, "pay_c", amount=50, home=False).status == "go"


def test_only_the_star_is_special_in_an_action_pattern(agent, run, set_policy):
    set_policy(rule("look?[ab].*", 0))

    assert agent.claim(run, "look?[ab].up").status == "go"
    for name in ("looksa.up", "look?[ab]xup", "LOOK?[ab].up", "re-look?[ab].up"):
        assert agent.claim(run, name).status == "waiting"


def test_a_faulty_rule_is_refused_with_its_place(admin):
    good = rule("refund", 1, name="Good")
    for place, change in [
        ("name", {"name": "good"}),
        ("action", {"action": ""}),
        ("action", {"action": "refund "}),
        ("approvals", {"approvals": 3}),
        ("approvals", {"approvals": True}),
        ("approvals", {"approvals": "1"}),
        ("deadline_minutes", {"deadline_minutes": 0}),
        ("if", {"if": []}),
        ("when", {"when": {}}),
        ("when[0]", {"when": ["amount < 5"]}),
        ("when[0].field", {"when": [{"field": "amount", "op": "<", "value": 5}]}),
        ("when[0].op", {"when": [{"field": "/amount", "op": ["<"], "value": 5}]}),
        ("when[0].value", {"when": [{"field": "/amount", "op": "<", "value": "5"}]}),
        ("when[0].value", {"when": [{"field": "/amount", "op": "=="}]}),
    ]:
        refused = admin.propose(good, {**good, "name": "Bad", **change}).expect(400)
        assert list(refused.errors) == [f"rules[1].{place}"]
    assert list(admin.put(POLICY, rules={}).errors) == ["rules"]
    assert admin.get("jobs").results == []


def test_the_preview_counts_what_a_draft_would_have_changed_in_thirty_days(
    later, refunds, agent, admin, reviewer, run
):
    agent.claim(run, "refund", key="old", amount=400)
    later(days=31)
    for amount in (50, 400, 1000, 9000, "lots"):
        agent.claim(run, "refund", key=str(amount), amount=amount)
    for person in (admin, reviewer):
        person.client.force_login(person.row)
    draft = [rule("refund", 0, ("/amount", ">", 500), name="Big")]

    effect = reviewer.post(f"{POLICY}/previews", rules=draft).expect(200)

    assert (effect.actions, effect.stricter, effect.looser, effect.freed) == (5, 2, 3, 2)
    assert (effect.unclear, effect.by_rule) == (1, {"": 2, "Big": 3})
    assert reviewer.get(POLICY).version == 1
