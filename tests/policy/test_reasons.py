"""A review says which facts decided it, and the record keeps them as they were."""

import html

import pytest
from django.utils.html import strip_tags

from checkpoints.models import Action
from tests.evidence.packs import pack_of, report_in
from tests.grounds.chats import calls
from tests.pages.desk import CARD, read, words
from tests.policy.rules import asks, frees, on_field, on_record, on_total
from tests.records.story import damage

CHECKED = asks(1, on_record("/insured", "==", "no"), checklist=["Was the <b>flight</b> cancelled?"])


def looks_up(agent, run, *results):
    chat = [each for result in results for each in calls("get_order", result, order_id="A-1")]
    agent.save(run, {"messages": chat}).expect(201)


def conditions(reply, verdict=0):
    return [each for rule in reply.reasons[verdict].rules for each in rule.conditions]


@pytest.fixture
def claim(agent, run, set_policy):
    set_policy(frees(), CHECKED)
    looks_up(agent, run, {"insured": "no"})
    return agent.claim(run, "refund", order_id="A-1", amount=80).expect(202)


def test_a_later_look_up_or_policy_changes_nothing_that_was_found(
    agent, run, reviewer, auditor, set_policy, claim
):
    looks_up(agent, run, {"insured": "no"}, {"insured": "yes"})
    set_policy(frees())
    said = "Insured in “get_order” is no."

    [found] = conditions(reviewer.review(claim.review))

    assert (found.holds, found.found, found.seq, found.detail) == (True, ["no"], 2, said)
    assert found.condition == CHECKED["when"][0]
    assert conditions(auditor.get(f"actions/{claim.action_id}")) == [found]
    assert said in read(reviewer, claim.review)
    assert said in words(auditor.client.get(f"/actions/{claim.action_id}/"))
    assert said in html.unescape(strip_tags(report_in(pack_of(auditor, run))))


def test_the_checklist_is_beside_the_decision_and_the_agent_gets_neither(agent, reviewer, claim):
    page = reviewer.client.get(f"/reviews/{claim.review.review_id}/").text
    form = page.partition("Your decision")[2].partition("</form>")[0]

    assert "<li>Was the &lt;b&gt;flight&lt;/b&gt; cancelled?</li>" in form
    assert reviewer.review(claim.review).checklist == CHECKED["checklist"]
    assert (agent.review(claim.review).reasons, agent.review(claim.review).checklist) == ([], [])


def test_an_edit_adds_its_own_verdict(reviewer, claim):
    reviewer.edit(claim.review, order_id="B-2", amount=80).expect(201)

    review = reviewer.review(claim.review)

    assert [each.on for each in review.reasons] == ["claim", "edit"]
    assert [conditions(review, n)[0].no_record for n in (0, 1)] == [None, "not_looked_up"]
    assert "cannot be told, since the agent had made no such look-up" in read(
        reviewer, claim.review
    )
    assert damage() == ""


def test_verification_names_reasons_that_were_changed(claim):
    action = Action.objects.get(id=claim.action_id)
    action.reasons = action.reasons.replace(b'"no"', b'"yes"')
    action.save()

    assert "differs from the log in: reasons" in damage()


def test_a_review_says_why_no_rule_freed_its_action(agent, run, reviewer, set_policy):
    set_policy(frees(on_field("/amount", "<=", 100), on_total("<=", 150)))
    agent.claim(run, "refund", key="a", amount=100).expect(201)

    page = read(reviewer, agent.claim(run, "refund", key="b", amount=60).review)

    assert "Amount is 60, which is at most 100." in page
    assert "in 24 hours, with this one, is not at most 150." in page
    assert "Those that you may see come to 160." in page
    assert "“Free” therefore does not let the agent act alone." in page


def test_what_was_found_is_masked_and_stored_encrypted(agent, run, reviewer, auditor, set_policy):
    fields = ("/card", "/password", "/login/pin")
    set_policy(asks(1, *(on_record(field, "!=", "") for field in fields)))
    looks_up(agent, run, {"card": CARD, "password": "open sesame 9", "login": {"pin": "7391"}})
    claim = agent.claim(run, "refund", order_id="A-1")
    reply = reviewer.review(claim.review)

    shown = [read(reviewer, claim.review), str(conditions(reply))]
    shown.append(report_in(pack_of(auditor, run)).partition("For the rule")[2][:1500])
    shown.append(bytes(Action.objects.get().encrypted_reasons).decode("latin-1"))

    assert [each.holds for each in conditions(reply)] == [True] * 3
    assert not [each for each in (CARD, "sesame", ">7391", " 7391") if each in str(shown)]


def test_an_action_from_before_reasons_were_kept_shows_its_rule(agent, run, reviewer, refunds):
    review = agent.claim(run, "refund", amount=9000).review
    Action.objects.update(encrypted_reasons=b"")

    assert "Amount is 9000, which is above 5000." in read(reviewer, review)
