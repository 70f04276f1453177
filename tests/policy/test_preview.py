import pytest
from django.utils import timezone

from checkpoints.models import Job, PolicyPreview, Run
from checkpoints.policy.services import effect, preview
from tests.cast import do_jobs, rule
from tests.pages.filling import words
from tests.policy.editing import look_up, new_rule, open_preview, send

PREVIEWS = "tenants/retail/policy/previews"
FREE = rule("refund", 0, name="Free")
CARD = "4111111111111111"


def total(op, value, per="user", hours=24):
    return {"total": "/amount", "per": per, "hours": hours, "op": op, "value": value}


def limit(value, **more):
    return [FREE, rule("refund", 1, name="Limit") | {"when": [total(">", value, **more)]}]


def tried(person, *rules, **more):
    return person.post(PREVIEWS, rules=list(rules), **more).expect(200)


def refund(agent, name, amount=100, **params):
    return agent.claim(agent.start(name), "refund", amount=amount, **params)


def test_it_lists_what_people_overruled_and_would_go_free_as_it_was_claimed(agent, reviewer):
    rejected, edited, large = (refund(agent, str(n), n) for n in (100, 200, 900))
    reviewer.reject(rejected.review, f"Not to {CARD}").expect(201)
    reviewer.edit(edited.review, amount=950).expect(201)
    reviewer.edit(large.review, amount=5).expect(201)

    effect = tried(reviewer, rule("refund", 0, ("/amount", "<=", 500), name="Small"))

    assert [(each.action_id, each.was, each.rule) for each in effect.overruled] == [
        (edited.action_id, "edited", "Small"),
        (rejected.action_id, "rejected", "Small"),
    ]
    assert "200" in effect.overruled[0].title
    assert CARD not in effect.response.text
    assert (effect.in_force.approvals, effect.draft.approvals, effect.draft.free) == (3, 1, 2)
    send(reviewer, new_rule(reviewer), {"outcome": "0"}, do="save")
    page = open_preview(reviewer)
    assert "3 actions that people rejected or edited would go free" in words(page)
    assert f'href="/actions/{rejected.action_id}/"' in page.text


def test_it_says_who_would_decide_and_what_is_denied(agent, admin, reviewer):
    admin.make_team("Seniors", reviewer)
    for amount in (5, 600, 700, 9000):
        refund(agent, str(amount), amount)
    never = rule("refund", 2, ("/amount", ">", 5000), deny=True, message="No.")

    effect = tried(reviewer, rule("refund", 2, ("/amount", ">", 500), team="Seniors"), never)

    by_team = {"": 1, "Seniors": 2}
    assert effect.draft == {
        "free": 0,
        "waiting": 3,
        "denied": 1,
        "approvals": 5,
        "by_team": by_team,
    }
    assert (effect.stricter, effect.looser) == (3, 0)


def test_a_total_reaches_back_before_the_thirty_days(later, agent, reviewer):
    refund(agent, "before")
    later(hours=20)
    refund(agent, "within")
    later(days=29, hours=23)
    assert [tried(reviewer, *limit(150, hours=n)).draft.waiting for n in (24, 19)] == [1, 0]


def test_a_failure_makes_room_only_from_when_it_was_reported(later, set_policy, agent, reviewer):
    set_policy(FREE)
    first = refund(agent, "first", 100)
    refund(agent, "second", 60)
    agent.report(first, ok=False, error="Declined").expect(200, 201)
    refund(agent, "third", 60)
    assert tried(reviewer, *limit(150)).by_rule == {"Free": 2, "Limit": 1}


def test_a_record_is_read_as_it_stood_at_the_claim(agent, reviewer, run):
    look_up(agent, run, "get_order", {"paid": False}, id="W-1")
    agent.claim(run, "refund", order_id="W-1")
    look_up(agent, run, "get_order", {"paid": True}, id="W-1")
    when = {"record": "get_order", "match": {"/id": "/order_id"}, "field": "/paid", "op": "=="}
    freed = [tried(reviewer, FREE | {"when": [when | {"value": v}]}).freed for v in (False, True)]
    assert freed == [1, 0]


def test_a_rejection_that_would_still_happen_holds_the_runs_next_claim(agent, reviewer, run):
    reviewer.reject(agent.claim(run, "refund", key="a", amount=900).review).expect(201)
    agent.claim(run, "refund", key="b", amount=5)
    small = rule("refund", 0, ("/amount", "<=", 500))
    assert [tried(reviewer, each).draft.free for each in (small, FREE)] == [0, 2]


def test_an_admin_who_may_not_read_runs_gets_none(admin, agent):
    refund(agent, "a")
    assert admin.post(PREVIEWS, rules=[FREE]).refusal == (403, "forbidden")


def test_a_right_guess_at_a_masked_value_looks_like_a_wrong_one(agent, reviewer, run):
    look_up(agent, run, "get", {"card": CARD, "pin": 4821}, page=4821, other=1)
    claim = agent.claim(run, "refund", card=CARD, pin=4821)
    reviewer.reject(claim.review).expect(201)
    record = {"record": "get", "match": {}}
    for right, wrong in [
        ({"field": "/card", "op": "==", "value": CARD}, {"value": "4000000000061111"}),
        ({"field": "/pin", "op": "<", "value": 5000}, {"value": 4000}),
        (record | {"field": "/pin", "op": "in", "value": [4821]}, {"value": [1]}),
        (record | {"field": "/card", "op": "==", "value": CARD}, {"value": "x"}),
        (total("<", 5000) | {"total": "/pin"}, {"value": 4000}),
    ]:
        answers = [
            vars(tried(reviewer, FREE | {"when": [each]})) for each in (right, right | wrong)
        ]
        first, second = (each | {"response": None, "until": None} for each in answers)
        assert first == second
        assert (first["masked"], first["freed"], first["overruled"][0].certain) == (1, 0, False)


def test_a_restricted_run_counts_nowhere_in_it(agent, reviewer, colleague):
    hidden = agent.start("hidden")
    agent.claim(hidden, "refund", amount=100)
    reviewer.client.post(f"/runs/{hidden.run_id}/restrict/", {"people": "reviewer-2"})
    refund(agent, "open")
    effect = tried(reviewer, *limit(150))
    assert (effect.actions, effect.draft.free) == (1, 1)


@pytest.fixture
def busy(monkeypatch):
    """No preview is finished at once, and actions are read two at a time."""
    monkeypatch.setattr(preview, "SECONDS_AT_ONCE", 0)
    monkeypatch.setattr(effect, "_AT_ONCE", 2)


def asked(person, *rules):
    return person.post(PREVIEWS, rules=list(rules)).expect(202)


def test_a_busy_month_is_tried_whole_by_a_job(request, time_machine, agent, reviewer, colleague):
    # Claims of one instant must not be lost between two batches.
    time_machine.move_to(timezone.now(), tick=False)
    claims = [refund(agent, str(number)) for number in range(5)]
    reviewer.reject(claims[0].review, "Not owed").expect(201)
    rules = [FREE, rule("refund", 2, ("/amount", ">", 500))]
    at_once = tried(reviewer, *rules)
    request.getfixturevalue("busy")

    job = asked(reviewer, *rules)
    assert asked(colleague, *rules).job_id == job.job_id
    do_jobs()

    assert (at_once.actions, at_once.overruled[0].reason) == (5, "Not owed")
    assert tried(colleague, *rules).response.json() == at_once.response.json()


def test_a_jobs_totals_reach_back_and_carry_over_its_batches(busy, later, agent, reviewer):
    for number in range(6):
        later(days=29 if number == 3 else 0, hours=1)
        refund(agent, str(number))
    later(days=2)
    asked(reviewer, *limit(550, hours=24 * 60))
    do_jobs()
    assert tried(reviewer, *limit(550, hours=24 * 60)).by_rule == {"Free": 2, "Limit": 1}


def test_the_page_waits_for_the_job_and_then_shows_its_effect(busy, agent, reviewer):
    refund(agent, "a")
    send(reviewer, new_rule(reviewer), {"outcome": "0"}, do="save")
    assert "Waiting for a worker" in words(open_preview(reviewer))
    do_jobs()
    assert "Go ahead 0 1 " in words(open_preview(reviewer))
    assert reviewer.client.get(Job.objects.get().get_absolute_url()).status_code == 200


def test_a_kept_effect_lists_no_run_that_was_restricted_since(busy, admin, agent, reviewer):
    claim = refund(agent, "a")
    reviewer.reject(claim.review).expect(201)
    job = asked(reviewer, FREE)
    do_jobs()
    assert len(tried(reviewer, FREE).overruled) == 1

    Run.objects.update(restricted=True)

    assert tried(reviewer, FREE).overruled == []
    assert admin.post(PREVIEWS, rules=[FREE]).refusal == (403, "forbidden")
    admin.get(f"jobs/{job.job_id}").expect(404)


def test_a_kept_effect_ends_with_its_day_or_its_version(busy, later, set_policy, agent, reviewer):
    refund(agent, "a")
    for outdate in (lambda: None, lambda: set_policy(FREE), lambda: later(hours=25)):
        outdate()
        asked(reviewer, FREE)
        do_jobs()
        tried(reviewer, FREE)
    preview.forget_old_previews()
    assert PolicyPreview.objects.count() == 1


def test_a_newer_preview_replaces_ones_own_which_can_be_started_again(busy, later, agent, reviewer):
    refund(agent, "a")
    asked(reviewer, FREE)
    asked(reviewer, *limit(1))
    assert asked(reviewer, FREE).status == "cancelled"
    later(minutes=2)
    assert asked(reviewer, FREE).status == "queued"
