"""Totals are encrypted, masked, walled off, verified and erased like the rest."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone
from guardian.shortcuts import assign_perm

from checkpoints.models import Action, Run, Share, Tally
from checkpoints.models.run import SEE_RESTRICTED
from checkpoints.policy.services import shown_totals
from checkpoints.policy.services.tallies import sweep
from checkpoints.policy.storage import NEW
from records.erasing import cleanup
from tests.cast import Person
from tests.erasure.conftest import seals_dir
from tests.erasure.steps import ask_for_run, carry_out
from tests.policy.totals import FREE, action_of, findings, give, limit, new_run, total, total_for
from tests.records.story import lost_afterwards
from tests.replays.steps import refunded, start_replay

__all__ = ["seals_dir"]

CARD = 4111111111111111


def shown_later(claim):
    """Keeps the claim's total as it is now. Returns what a reader is shown of that."""
    measure, found = total_for(claim)
    return lambda person: shown_totals.shown_total(
        action_of(claim), measure, found.kept, person.row
    )


def test_a_restricted_run_counts_but_is_shown_only_to_who_may_see_it(
    set_policy, agent, reviewer, colleague
):
    set_policy(FREE, limit())
    hidden, failing = give(agent, 400), give(agent, 20)
    claim = give(agent, 100.5)
    shown = shown_later(claim)
    give(agent, 7)
    agent.report(failing, ok=False, error="Refused").expect(200)
    assert shown(reviewer) == (Decimal("520.5"), False)

    Run.objects.filter(id=hidden.run.run_id).update(restricted=True)
    assign_perm(SEE_RESTRICTED, colleague.row, Run.objects.get(id=hidden.run.run_id))

    assert give(agent, 1).status == "waiting"
    assert shown(reviewer) == (Decimal("120.5"), False)
    assert shown(colleague) == (Decimal("520.5"), False)


def test_a_review_gives_the_limit_and_no_trace_of_a_restricted_run(set_policy, agent, reviewer):
    set_policy(FREE, limit())
    hidden, _ = give(agent, 431.17), give(agent, 20)
    review = give(agent, 100.5).review
    Run.objects.filter(id=hidden.run.run_id).update(restricted=True)

    answer, page = reviewer.review(review), reviewer.client.get(review.url).text

    assert answer.reasons[0].rules[0].conditions[0].found == [120.5]
    assert "120.5" in page
    for text in (page, answer.response.text, agent.review(review).response.text):
        assert "431.17" not in text
        assert "551.67" not in text


def test_the_total_of_then_outlasts_its_window_and_its_rule(set_policy, agent, reviewer, later):
    set_policy(FREE, limit())
    give(agent, 5)
    later(hours=25)
    give(agent, 20)
    shown = shown_later(give(agent))

    set_policy(FREE)
    later(hours=25)
    sweep()

    assert shown(reviewer).amount == 120


@pytest.mark.parametrize("per", ["user", "agent"])
def test_no_sum_gives_a_masked_amount_away(set_policy, agent, reviewer, per):
    set_policy(FREE, limit(per))
    card = give(agent, CARD)
    give(agent, 73914628, run=new_run(agent, input={"password": "73914628"}))
    give(agent, 20)
    claim = give(agent)

    assert total(claim) == CARD + 73914628 + 120
    assert shown_later(claim)(reviewer).amount == 120
    assert shown_later(card)(reviewer).amount is None


def test_no_sum_tells_that_two_masked_values_are_equal(set_policy, agent, reviewer):
    set_policy(FREE, limit("/card"))
    give(agent, card=str(CARD))
    claim = give(agent, card=str(CARD))

    assert (total(claim), shown_later(claim)(reviewer).amount) == (200, None)


def test_an_edit_cannot_try_out_card_numbers(set_policy, agent, reviewer):
    set_policy(limit("/card") | {"approvals": 2})
    give(agent, 499, card=str(CARD))

    def needed_after_guessing(card):
        review = give(agent, 5, card="none").review
        reviewer.edit(review, amount=5, card=card).expect(201)
        return reviewer.review(review).approvals_needed

    assert needed_after_guessing(str(CARD)) == needed_after_guessing("5555555555554444")
    assert needed_after_guessing("another") == 1


@pytest.mark.parametrize(("per", "most"), [("agent", "MOST_SHARES"), ("user", "MOST_OPENED")])
def test_of_too_many_actions_the_newest_are_shown(
    set_policy, agent, reviewer, monkeypatch, per, most
):
    monkeypatch.setattr(shown_totals, most, 2)
    set_policy(FREE, limit(per))
    *_, claim = (give(agent, amount) for amount in (1, 2, 4, 8))

    assert shown_later(claim)(reviewer) == (14, True)


@pytest.mark.parametrize("is_swept", [True, False])
def test_an_erased_run_drops_out_and_leaves_nothing(
    set_policy, agent, reviewer, colleague, tenant, later, is_swept
):
    set_policy(FREE, limit(), limit("run"))
    run = new_run(agent)
    expired = give(agent, 3, run=run)
    later(hours=25)
    erased, kept = give(agent, 400, run=run), give(agent, 20)
    shown = shown_later(kept)
    if is_swept:
        sweep()

    carry_out(colleague, ask_for_run(reviewer, run))

    assert not Share.objects.filter(action_id__in=[expired.action_id, erased.action_id]).exists()
    # Those of the user and of the run that is left.
    assert len({share.group for share in Share.objects.all()}) == 2
    assert (total(kept), shown(reviewer).amount) == (20, 20)
    assert findings(tenant) == []


def test_an_erased_run_drops_out_before_the_erasure_is_finalized(
    set_policy, agent, reviewer, colleague, tenant, monkeypatch
):
    monkeypatch.setattr(cleanup, "delete_erased_shares", lambda tenant: None)
    set_policy(FREE, limit())
    erased = give(agent, 500)
    sweep()

    carry_out(colleague, ask_for_run(reviewer, erased.run))

    assert give(agent, 500).status == "go"
    assert findings(tenant) == []
    sweep()
    assert not Share.objects.filter(action_id=erased.action_id).exists()


def test_no_amount_and_no_payee_is_stored_plain(set_policy, agent):
    set_policy(FREE, limit("/payee"))
    give(agent, 431.77, payee="zebra")
    sweep()

    rows = [*Share.objects.values_list(), *Tally.objects.values_list()]
    stored = str([bytes(each) if isinstance(each, memoryview) else each for each in sum(rows, ())])

    assert len(rows) == 3
    assert "431.77" not in stored
    assert "zebra" not in stored


def test_verification_finds_each_way_to_doctor_a_total(set_policy, agent, tenant):
    set_policy(FREE, limit())
    give(agent)
    sweep()
    sums = Share.objects.filter(action_id=None)
    earlier = sums.get().encrypted_amount
    counted = Share.objects.filter(action_id=give(agent).action_id)
    sweep()
    new = Share.objects.filter(action_id=give(agent).action_id)
    tomorrow = timezone.now() + timedelta(days=1)
    changes = {
        "an earlier sum": lambda: sums.update(encrypted_amount=earlier),
        "no sum": lambda: sums.delete(),
        "a sum that is never read": lambda: sums.update(due_at=tomorrow),
        "no share": lambda: new.delete(),
        "a share passed over": lambda: new.update(due_at=None),
        "a share put off": lambda: new.update(due_at=tomorrow),
        "a share said to be added": lambda: new.update(due_at=F("expires_at")),
        "a share added twice": lambda: counted.update(due_at=NEW),
        "an early expiry": lambda: counted.update(
            expires_at=F("created_at"), due_at=F("created_at")
        ),
        "a false erasure": lambda: new.update(encrypted_amount=b""),
        "no tally": lambda: Tally.objects.all().delete(),
        "a tally yet to begin": lambda: (
            Share.objects.all().delete(),
            Tally.objects.update(created_at=tomorrow + timedelta(days=1)),
        ),
    }
    assert findings(tenant) == []

    for name, change in changes.items():
        with lost_afterwards():
            change()
            assert "total" in " ".join(findings(tenant)), name


def test_a_sum_that_does_not_decrypt_frees_nothing(set_policy, agent, reviewer, tenant):
    set_policy(FREE, limit())
    give(agent)
    sweep()
    Share.objects.filter(action_id=None).update(encrypted_amount=b"x")

    claim = give(agent)
    assert claim.status == "waiting"
    reviewer.stop(claim.run).expect(200)
    sweep()
    assert give(agent).status == "waiting"
    assert findings(tenant)

    set_policy(FREE, limit(hours=25))
    sweep()
    assert give(agent).status == "go"
    assert findings(tenant) == []


def test_a_replays_candidate_cannot_sound_out_todays_totals(set_policy, agent, tenant):
    set_policy(FREE, limit(action="refund"))
    original = refunded(agent, amount=10)
    hidden = give(agent, 480, name="refund")
    Run.objects.filter(id=hidden.run.run_id).update(restricted=True)
    candidate = start_replay(Person(tenant, "revealer", "reviewer", "reveal"), original)

    candidate.decide(400, 501)

    tried = Action.objects.filter(status="dry_run").order_by("position")
    assert [each.approvals_needed for each in tried] == [0, 1]
