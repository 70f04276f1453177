import re

import pytest

from checkpoints.content.parsing.typed_input import typed_number
from checkpoints.models import Job
from tests.cast import do_jobs, rule
from tests.pages.counting import queries_for
from tests.pages.filling import csv_rows, fields, words

DRAFT = "/policy/draft/"
SMALL = rule("refund*", 0, ("/amount", "<=", 500), name="Small refunds")


def send(admin, page, typed=None, **button):
    return admin.client.post(DRAFT, fields(page) | (typed or {}) | button)


def propose(admin, preview, typed=None):
    token = re.search(r'name="propose" value="(\w+)"', preview.text)[1]
    return send(admin, preview, typed, propose=token)


def test_an_admin_drafts_a_rule_sees_its_effect_and_a_reviewer_approves(admin, reviewer, agent):
    agent.claim(agent.start("a"), "refund", amount=1200)
    agent.claim(agent.start("b"), "refund", amount=1300)
    page = send(admin, admin.client.get(DRAFT), add_rule="")
    typed = {"r0-name": " Small ", "r0-action": "refund*", "r0-approvals": "0"}
    page = send(admin, page, typed, add_condition="r0")
    preview = send(admin, page, {"r0-c0-field": "amount", "r0-c0-value": "1.250,50"})
    assert "Actions judged again 2" in words(preview)
    assert "No longer seen by a person 1" in words(preview)
    assert not Job.objects.exists()

    job = propose(admin, preview).url
    assert admin.client.post(job, {"answer": "approve"}).status_code == 403
    assert "Proposed change" in words(reviewer.client.get("/policy/"))
    assert "when amount is at most 1250.50, goes ahead" in words(reviewer.client.get(job))
    reviewer.client.post(job, {"answer": "approve"})
    do_jobs()
    assert agent.claim(agent.start("c"), "refund", amount=1250.5).http == 201
    assert agent.claim(agent.start("d"), "refund", amount=1251).http == 202


def test_every_version_says_who_and_what_changed(set_policy, auditor):
    set_policy(SMALL)
    few = queries_for(auditor, "/policy/")
    set_policy(SMALL | {"approvals": 2}, *(rule(f"tool-{n}", 1) for n in range(100)))
    assert queries_for(auditor, "/policy/") == few
    assert "Proposed by admin-1, approved by reviewer-1" in words(auditor.client.get("/policy/"))
    assert "Replaced; version 2" in words(auditor.client.get("/policy/?version=1"))
    change = csv_rows(auditor.client.get("/policy/history/"))[0]
    assert change["Before"].endswith("goes ahead without a person.")
    assert change["After"].endswith("needs two approvals, due within 1 day.")


def test_a_draft_does_not_overwrite_a_version_that_came_meanwhile(admin, set_policy):
    set_policy(SMALL)
    preview = send(admin, admin.client.get(DRAFT), {"r0-c0-value": "900"})
    set_policy(SMALL, rule("pay", 2, name="Payments"))
    refused = propose(admin, preview)
    assert (refused.status_code, fields(refused)["r0-c0-value"]) == (409, "900")
    assert "Payments added" in words(refused)
    compared = send(admin, refused, go_on_from="2")
    assert "Payments removed" in words(compared)
    assert propose(admin, compared).status_code == 302


def test_nor_one_that_is_approved_and_about_to(admin, reviewer, set_policy):
    set_policy(SMALL)
    preview = send(admin, admin.client.get(DRAFT), {"r0-c0-value": "900"})
    reviewer.approve_job(admin.propose()).expect(200)
    assert propose(admin, preview).status_code == 409
    assert not Job.objects.filter(status="awaiting_approval").exists()


def test_what_was_edited_after_the_preview_is_previewed_again(admin, set_policy):
    set_policy(SMALL)
    preview = send(admin, admin.client.get(DRAFT), {"r0-c0-value": "900"})
    assert "Nothing was proposed yet" in words(propose(admin, preview, {"r0-c0-value": "9000"}))


def test_fields_left_alone_keep_their_exact_values_even_if_masked(admin, set_policy):
    when = [("/card", "==", "4111111111111111"), ("/a.b", ">", 1.125), ("/vip", "!=", None)]
    set_policy(SMALL, rule("pay", 2, *when, ("/n", "==", " 7"), name="Odd", deadline_minutes=90))
    page = admin.client.get(DRAFT)
    assert "4111111111111111" not in page.text
    preview = send(admin, send(admin, page, remove="r0"))
    assert [(each.name, each.after) for each in preview.context["changes"]] == [
        ("Small refunds", None)
    ]


def test_errors_stand_at_their_fields_and_keep_what_was_typed(admin, set_policy):
    set_policy(SMALL, rule("pay", 2))
    page = admin.client.get(DRAFT)
    for name, typed, said in [
        ("r0-c0-value", "1,000", "can be read in two ways"),
        ("r1-name", "small refunds", "Another rule has this name"),
        ("r1-deadline", "400", "from 1 minute to a year"),
    ]:
        refused = send(admin, page, {name: typed})
        assert (refused.status_code, fields(refused)[name]) == (400, typed)
        assert said in words(refused)
        assert f'id="id_{name}_error"' in refused.text


def test_a_new_condition_does_not_inherit_the_masked_value_of_a_removed_one(admin, set_policy):
    set_policy(rule("pay", 2, ("/card", "==", "4111111111111111")))
    page = admin.client.get(DRAFT)
    typed = {name: text for name, text in fields(page).items() if name.startswith("r0-c0-")}
    del typed["r0-c0-origin"]
    page = send(admin, send(admin, page, remove="r0-c0"), add_condition="r0")
    assert re.search(r'name="r0-c0-field"[^>]* autofocus', page.text)
    assert "Part of this is masked" in words(send(admin, page, typed))


def test_too_many_conditions_are_refused_with_the_limit(admin, set_policy):
    set_policy(rule("pay", 2, *[(f"/n{n}", ">", 1) for n in range(100)], name="Long"))
    page = send(admin, admin.client.get(DRAFT), add_condition="r0")
    refused = send(admin, page, {"r0-c100-field": "amount", "r0-c100-value": "5"})
    assert refused.status_code == 400
    assert "A rule takes up to 100 conditions" in words(refused)


def test_a_form_without_its_row_counts_is_not_read_as_fewer_rules(admin, set_policy):
    set_policy(SMALL)
    page = admin.client.get(DRAFT)
    for count in ("r-TOTAL_FORMS", "r0-c-TOTAL_FORMS"):
        assert send(admin, page, {count: ""}).status_code == 400


def test_numbers_are_read_as_people_type_them():
    for typed in ("1250.50", " 1,250.50", "1.250,50", "1\u202f250,50", "1'250.50", "+01250,50"):
        assert typed_number(typed).text == "1250.50"
    assert [typed_number(each).text for each in ("1,00,000", "0,125", "−.5")] == [
        *("100000", "0.125", "-0.5")
    ]
    for typed in (
        "1.000",
        "12,345",
        "1,2,3",
        "1,000,50",
        "1.250.50",
        "1 2",
        "5k",
        "500 EUR",
        "",
        "NaN",
    ):
        with pytest.raises(ValueError, match="Type"):
            typed_number(typed)
