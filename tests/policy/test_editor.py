import json

import pytest

from checkpoints.content.parsing.values import dump, load
from checkpoints.models import Job, PolicyDraft
from tests.cast import do_jobs, rule
from tests.pages.filling import words
from tests.policy.editing import DRAFT, inputs, new_rule, open_preview, open_rule, send

SMALL = rule("refund*", 0, ("/amount", "<=", 500), name="Small refunds")
CARD = "4111111111111111"
ODD = """[
 {"name": "Odd", "action": "pay[?]*", "approvals": 2, "deadline_minutes": 90, "when": [
  {"field": "/card", "op": "==", "value": "4111111111111111"},
  {"field": "/a.b", "op": ">", "value": 1.125}, {"field": "/e", "op": "<", "value": 1E+3},
  {"field": "/vip", "op": "!=", "value": false}, {"field": "/n", "op": "==", "value": " 7\\n"},
  {"field": "/q", "op": "==", "value": ""}, {"field": "/", "op": "==", "value": null},
  {"field": "/c/*", "op": "in", "value": ["a, b", "007", " x", "", "a\\u202eb", "007"]},
  {"field": "/d", "op": "not in", "value": [1.000, "1", true, null]},
  {"field": "/f", "op": "in", "value": [1.125]}]},
 {"name": "Denied", "action": "*", "deny": true, "approvals": 2, "message": "No.",
  "team": "Seniors",
  "agents": ["fraud-triage"], "checklist": ["- One", "Card 4111111111111111"], "when": [
  {"record": "get", "match": {"/z": "/a~1b", "": "/id"}, "field": "", "op": "==", "value": "x"},
  {"record": "rates", "match": {}, "field": "/open", "op": "==", "value": true},
  {"warning": "*"}]},
 {"name": "Free", "action": "pay", "approvals": 0, "sample_percent": 2.500,
  "deadline_minutes": 1440,
  "when": [{"total": "/items/*/price", "per": "/user", "hours": 48, "op": "<=", "value": 1.000},
  {"count": true, "per": "user", "hours": 25, "op": "<", "value": 6}]}
]"""


def drafted():
    return json.loads(PolicyDraft.objects.get(job=None).rules)


def save(person, page, typed=None):
    return send(person, page, typed, do="save")


def change_the_limit(person, limit="900"):
    return save(person, open_rule(person, "Small"), {"c0-value": limit})


@pytest.fixture
def odd_policy(admin, reviewer, agent):
    admin.make_team("Seniors", reviewer)
    proposal = admin.send("PUT", "tenants/retail/policy", f'{{"rules": {ODD}}}').expect(202)
    reviewer.approve_job(proposal).expect(200)
    do_jobs()


def test_an_admin_drafts_a_rule_and_the_reviewer_who_approves_sees_its_effect(
    admin, reviewer, agent
):
    agent.claim(agent.start("a"), "refund", amount=1200)
    agent.claim(agent.start("b"), "refund", amount=1300)
    page = send(admin, new_rule(admin, name=" Small "), {"outcome": "0"}, add="field /amount")
    page = send(admin, page, {"c0-value": "1.250,50"}, do="read")
    assert "when amount is at most 1250.50, goes ahead" in words(page)
    save(admin, page)
    preview = open_preview(admin)
    assert "Only those who may read runs see" in words(preview)
    assert not Job.objects.exists()

    job = send(admin, preview, do="propose")
    assert "Go ahead" not in words(job)
    assert send(admin, job, answer="approve").status_code == 403
    assert admin.client.get(preview.request["PATH_INFO"]).url == job.request["PATH_INFO"]
    job = reviewer.client.get(job.request["PATH_INFO"])
    assert "Go ahead 0 1 Wait for any reviewer 2 1" in words(job)
    assert "50% less work" in words(job)
    send(reviewer, job, answer="approve")
    do_jobs()
    assert agent.claim(agent.start("c"), "refund", amount=1250.5).http == 201
    assert agent.claim(agent.start("d"), "refund", amount=1251).http == 202


def test_a_reviewers_draft_takes_an_admin_and_then_a_third_person(
    admin, reviewer, colleague, set_policy
):
    set_policy(SMALL)
    change_the_limit(reviewer)
    preview = open_preview(reviewer)
    address = preview.request["PATH_INFO"]
    assert admin.client.get(address).status_code == 404
    assert send(reviewer, preview, do="propose").status_code == 403

    send(reviewer, preview, {"reason": "Fewer small reviews"}, do="hand_over")
    assert colleague.client.get(address).status_code == 404
    assert "Fewer small reviews" in words(admin.client.get("/policy/"))
    job = send(admin, admin.client.get(address), do="propose")
    assert "Drafted by reviewer-1" in words(job)
    queues = [
        job.request["PATH_INFO"] in each.client.get("/").text for each in (reviewer, colleague)
    ]
    assert queues == [False, True]
    assert send(reviewer, job, answer="approve").status_code == 403
    assert send(colleague, job, answer="approve").status_code == 200


def test_what_changed_after_it_was_seen_is_not_proposed(admin, reviewer, set_policy):
    set_policy(SMALL)
    change_the_limit(reviewer)
    address = send(reviewer, open_preview(reviewer), do="hand_over").request["PATH_INFO"]
    seen = admin.client.get(address)
    change_the_limit(reviewer, "9000")
    assert send(admin, seen, do="propose").status_code == 404
    send(reviewer, open_preview(reviewer), do="hand_over")
    refused = send(admin, seen, do="propose")
    assert (refused.status_code, "at most 9000" in words(refused)) == (409, True)
    send(admin, refused, do="return")
    assert admin.client.get(address).status_code == 404


def test_a_draft_is_carried_over_to_a_version_that_came_meanwhile(admin, set_policy):
    set_policy(SMALL)
    change_the_limit(admin)
    preview = open_preview(admin)
    set_policy(SMALL, payments := rule("pay", 2, name="Payments"))
    assert send(admin, preview, do="propose").status_code == 409
    page = admin.client.get(DRAFT)
    assert "Payments added" in words(page)
    send(admin, page, do="rebase")
    assert [drafted()[0]["when"][0]["value"], drafted()[1]] == [900, payments]
    assert send(admin, open_preview(admin), do="propose").status_code == 200


def test_nor_does_it_overwrite_one_that_is_about_to_come(admin, reviewer, set_policy):
    set_policy(SMALL)
    change_the_limit(admin)
    reviewer.approve_job(admin.propose()).expect(200)
    assert send(admin, open_preview(admin), do="propose").status_code == 409
    assert not Job.objects.filter(status="awaiting_approval").exists()


def test_every_kind_of_condition_and_every_field_can_be_written(admin, reviewer, agent):
    admin.make_team("Seniors", reviewer)
    admin.make_team("Heads", reviewer)
    page = new_rule(admin)
    for kind in ("field", "record", "total", "count", "warning"):
        page = send(admin, page, add=kind)
    page = send(admin, page, add_pair="c1")
    typed = {"agents": ["fraud-triage"], "outcome": "2", "team": "Seniors", "escalate_to": "Heads"}
    typed |= {"deadline": "1,5", "checklist": "- Call them\r\n\r\n- Ask why "}
    typed |= {"c0-field": "legs[].cabin", "c0-test": "not in texts", "c0-values": "basic, 007"}
    typed |= {"c1-record": "get_order", "c1-field": "paid", "c1-test": "== no"}
    typed |= {"c1-argument0": "id", "c1-parameter0": "order.id"}
    typed |= {"c1-argument1": "shop", "c1-parameter1": "shop"}
    typed |= {"c2-total": "amount", "c2-value": "1 000,50", "c2-per": "field"}
    typed |= {"c2-per_field": "payee", "c2-window": "7", "c2-unit": "day"}
    typed |= {"c3-value": "5", "c4-warning": "no_source"}
    save(admin, page, typed | {"message": "Left over", "sample_percent": "5"})
    save(
        admin,
        new_rule(admin, "a", "B"),
        {"outcome": "0", "sample_percent": "2,5 %", "team": "Heads"},
    )
    save(admin, new_rule(admin, "b", "C"), {"outcome": "deny", "message": "Never."})

    match = {"/id": "/order/id", "/shop": "/shop"}
    assert drafted() == [
        {
            **{"name": "A rule", "action": "refund", "agents": ["fraud-triage"], "approvals": 2},
            **{"team": "Seniors", "escalate_to": "Heads", "deadline_minutes": 90},
            "checklist": ["Call them", "Ask why"],
            "when": [
                {"field": "/legs/*/cabin", "op": "not in", "value": ["basic", "007"]},
                {
                    "record": "get_order",
                    "match": match,
                    "field": "/paid",
                    "op": "==",
                    "value": False,
                },
                {"total": "/amount", "per": "/payee", "hours": 168, "op": ">", "value": 1000.5},
                {"count": True, "per": "user", "hours": 24, "op": ">", "value": 5},
                {"warning": "no_source"},
            ],
        },
        {"name": "B", "action": "a", "approvals": 0, "sample_percent": 2.5},
        {"name": "C", "action": "b", "deny": True, "message": "Never."},
    ]


def test_any_stored_rule_passes_through_its_form_unchanged(admin, odd_policy):
    for name in ("Odd", "Denied", "Free"):
        page = open_rule(admin, name)
        assert CARD not in page.text
        assert "Rules of the draft" in words(save(admin, send(admin, page, do="read")))
    assert PolicyDraft.objects.get().rules == dump(load(ODD))


def test_a_list_keeps_its_masked_items_when_another_is_added(admin, set_policy):
    set_policy(rule("pay", 2, ("/card", "in", [CARD, "a, b"]), name="Cards"))
    page = open_rule(admin, "Cards")
    save(admin, page, {"c0-values": inputs(page)["c0-values"] + "\r\nnew"})
    assert drafted()[0]["when"][0]["value"] == [CARD, "a, b", "new"]


def test_a_new_condition_does_not_inherit_the_masked_value_of_a_removed_one(admin, set_policy):
    set_policy(rule("pay", 2, ("/card", "==", CARD), name="Cards"))
    page = open_rule(admin, "Cards")
    typed = {f"c1-{name}": inputs(page)[f"c0-{name}"] for name in ("field", "test", "value")}
    page = send(admin, send(admin, page, remove="c0"), add="field")
    assert "Part of this is masked" in words(save(admin, page, typed))


def test_errors_stand_at_their_fields_and_keep_what_was_typed(admin, reviewer, set_policy):
    admin.make_team("Heads", reviewer)
    set_policy(rule("pay", 2, ("/n", "==", 7), name="Pay"), SMALL)
    page = open_rule(admin, "Pay")
    for name, typed, said in [
        ("c0-value", "1,000", "can be read in two ways"),
        ("c0-value", "007", "starts with a zero"),
        ("name", "small refunds", "Another rule has this name"),
        ("escalate_to", "Heads", "name another one as the team"),
        ("deadline", "9000", "from 1 minute to a year"),
    ]:
        refused = save(admin, page, {name: typed})
        assert inputs(refused)[name] == typed
        assert said in words(refused)
        assert f'id="id_{name}_error"' in refused.text
    assert drafted()[0]["when"][0]["value"] == 7


@pytest.mark.parametrize("unit", ["minute", "hour", "day"])
def test_an_empty_deadline_is_the_stated_default(admin, set_policy, unit):
    set_policy(rule("pay", 1, name="Pay", deadline_minutes=90))
    page = open_rule(admin, "Pay")
    assert "1 day if empty" in words(page)
    assert "due within 1 day" in words(save(admin, page, {"deadline": "", "unit": unit}))


def test_too_many_conditions_are_refused_with_the_limit(admin):
    typed = {
        f"c{n}-{name}": text
        for n in range(101)
        for name, text in {"kind": "warning", "warning": "*"}.items()
    }
    assert "A rule takes up to 100 conditions" in words(save(admin, new_rule(admin), typed))


def test_a_removal_can_be_undone_and_a_draft_discarded(admin, set_policy):
    set_policy(SMALL)
    page = admin.client.get(DRAFT)
    [key] = [row["key"] for row in page.context["rows"]]
    assert "Small refunds Removed" in words(send(admin, page, remove=key))
    send(admin, page, undo=key)
    assert drafted() == [SMALL]
    send(admin, change_the_limit(admin), do="discard")
    assert not PolicyDraft.objects.exists()
