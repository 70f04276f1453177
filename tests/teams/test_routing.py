"""A review that is routed to teams is decided by their members, and by nobody else."""

from itertools import product

import pytest

from audit.actors import COMMAND_LINE
from checkpoints.administration.services.account_merge import merge_accounts
from checkpoints.gate.services.after_recovery import mark_run_recovered
from checkpoints.gate.services.deciders import decidable_by, is_eligible
from checkpoints.models import Decision, Review, Route, Run
from checkpoints.tasks import watch_deadlines
from tenants.models import Person
from tenants.services.tenants import set_four_eyes
from tests.cast import do_jobs
from tests.pages.desk import address, press, read, words
from tests.records.story import damage
from tests.teams.conftest import save_team

pytestmark = pytest.mark.usefixtures("teams")
NOT_IN_TEAM = (403, "not_in_team")


def test_only_a_member_approves_rejects_edits_or_takes(refund, reviewer, senior):
    review = refund(9000)

    assert review.waits_for == ["Seniors"]
    assert reviewer.approve(review).refusal == NOT_IN_TEAM
    assert reviewer.reject(review).refusal == NOT_IN_TEAM
    assert reviewer.edit(review, amount=10, abroad=False).refusal == NOT_IN_TEAM
    assert reviewer.post(f"reviews/{review.review_id}/assignment").refusal == NOT_IN_TEAM
    assert press(reviewer, review, "approve").status_code == 403
    page = read(reviewer, review)
    assert "Team Seniors" in page
    assert "Only a member of Seniors can decide this" in page
    assert "Take it" not in page

    approved = senior.approve(review).expect(201)
    assert (approved.status, approved.waits_for) == ("approved", [])
    assert approved.decisions[0].teams == ["Seniors"]


def test_a_rule_that_cannot_be_evaluated_routes_too(refund):
    assert refund("9000").waits_for == ["Seniors"]


def test_each_team_approves_and_one_team_cannot_use_up_the_approvals(
    refund, teams, admin, senior, colleague, screener
):
    save_team(admin, teams["Seniors"], senior, colleague)
    review = refund(9000, abroad=True)

    first = senior.approve(review).expect(201)
    assert (first.approvals_needed, first.status, first.waits_for) == (1, "pending", ["Sanctions"])
    assert colleague.approve(review).refusal == NOT_IN_TEAM
    page = read(colleague, review)
    assert "Your team has approved this. It waits for Sanctions" in page
    assert "1 of 2 teams" in page

    assert screener.approve(review).status == "approved"


def test_one_person_stands_for_two_teams_but_is_one_approver(
    refund, teams, admin, senior, screener, reviewer
):
    save_team(admin, teams["Sanctions"], senior, screener)
    one, two = refund(9000, abroad=True), refund(90000, abroad=True)

    alone = senior.approve(one)
    assert (alone.status, alone.decisions[0].teams) == ("approved", ["Sanctions", "Seniors"])

    assert senior.approve(two).status == "pending"
    assert senior.approve(two).refusal == (403, "four_eyes")
    assert reviewer.approve(two).refusal == NOT_IN_TEAM
    assert screener.approve(two).status == "approved"


def test_an_approver_who_joins_the_missing_team_stands_for_it_and_still_counts_once(
    refund, teams, admin, senior, colleague
):
    review = refund(90000, abroad=True)
    senior.approve(review).expect(201)
    save_team(admin, teams["Sanctions"], senior)
    save_team(admin, teams["Seniors"], senior, colleague)

    again = senior.approve(review).expect(201)

    assert (again.status, [each.counts for each in again.decisions]) == ("pending", [True, False])
    assert colleague.approve(review).status == "approved"


def test_an_edit_beyond_the_editors_authority_is_no_approval(refund, reviewer, senior):
    edited = reviewer.edit(refund(100), amount=9000, abroad=False).expect(201)

    assert (edited.status, edited.waits_for) == ("pending", ["Seniors"])
    assert reviewer.approve(edited).refusal == NOT_IN_TEAM
    page = read(senior, edited)
    assert "0 of 1 approval" in page
    assert "This is no approval" in page
    timeline = words(senior.client.get(f"/runs/{edited.run_id}/"))
    assert "on to Seniors, so the edit counts as no approval" in timeline
    assert senior.approve(edited).status == "approved"


def test_an_edit_is_routed_afresh_and_earlier_teams_approve_again(refund, senior, screener):
    assert screener.edit(refund(9000, True), amount=100, abroad=True).status == "approved"

    review = refund(9000, abroad=True)
    senior.approve(review).expect(201)
    edited = screener.edit(review, amount=8000, abroad=True)
    assert (edited.status, edited.waits_for) == ("pending", ["Seniors"])


def test_once_overdue_the_next_team_stands_for_that_rules_team_alone(
    refund, later, manager, screener
):
    review, huge = refund(9000, abroad=True), refund(90000)
    assert manager.approve(review).refusal == NOT_IN_TEAM
    later(days=2)
    watch_deadlines()

    stood = manager.approve(review).expect(201)

    assert (stood.status, stood.waits_for) == ("pending", ["Sanctions"])
    assert "For Seniors (as a member of Managers)" in read(screener, review)
    # The rule Huge names Seniors too, and escalates to nobody.
    assert manager.approve(huge).waits_for == ["Seniors"]


def test_a_late_edit_does_not_skip_the_team_that_it_brings_in(refund, later, manager):
    review = refund(100)
    later(days=2)
    watch_deadlines()

    edited = manager.edit(review, amount=9000, abroad=False).expect(201)
    watch_deadlines()

    assert (edited.status, edited.escalated) == ("pending", False)
    assert manager.approve(edited).refusal == NOT_IN_TEAM


def test_a_reopened_review_needs_each_team_again(refund, senior, screener):
    review = refund(9000, abroad=True)
    senior.approve(review)
    screener.approve(review)
    run = Run.objects.get(id=review.run_id)

    mark_run_recovered(run, backup_at=run.created_at, actor=COMMAND_LINE)

    assert senior.approve(senior.review(review)).waits_for == ["Sanctions"]


def test_two_accounts_of_one_person_do_not_stay_two_approvers(
    refund, later, senior, manager, screener
):
    review = refund(90000, abroad=True)
    later(days=2)
    watch_deadlines()
    manager.approve(review).expect(201)
    senior.approve(review).expect(201)

    merge_accounts(senior.row, manager.row, actor=COMMAND_LINE)

    assert screener.approve(screener.review(review)).status == "pending"


def test_the_queryset_form_agrees_with_the_check(
    refund,
    tenant,
    teams,
    later,
    admin,
    auditor,
    reviewer,
    colleague,
    senior,
    screener,
    manager,
    run,
):
    save_team(admin, teams["Sanctions"], screener, colleague, auditor)
    save_team(admin, teams["Seniors"], senior, colleague)
    for amount, abroad, first in product((100, 9000, 90000), (False, True), (senior, None)):
        review = refund(amount, abroad)
        if first:
            first.approve(review)
    reviewer.edit(refund(100), amount=90000, abroad=False).expect(201)
    senior.edit(refund(90000), amount=1, abroad=False).expect(201)
    reviewer.stop(run).expect(200)
    manager.ask(run).expect(201)
    answers = set()

    def compare():
        tenant.refresh_from_db()
        pending = Review.objects.pending()
        loaded = list(pending.prefetch_related("routes", "decisions", "run__tenant", "run__stream"))
        for person in Person.objects.filter(is_active=True):
            one_by_one = frozenset(each for each in loaded if is_eligible(each, person))
            assert set(pending.filter(decidable_by(person, tenant))) == one_by_one
            answers.add(one_by_one)

    compare()
    later(days=2)
    watch_deadlines()
    compare()
    merge_accounts(screener.row, senior.row, actor=COMMAND_LINE)
    merge_accounts(reviewer.row, manager.row, actor=COMMAND_LINE)
    compare()
    set_four_eyes(tenant, False, actor=COMMAND_LINE)
    compare()
    assert len(answers) > 8


def test_verification_finds_changed_routes_and_standing(refund, senior):
    senior.approve(refund(9000, abroad=True))
    missing = Route.objects.filter(team="Sanctions")

    missing.update(met=True)
    assert "differs from the log in: routes" in damage()
    missing.update(met=False)

    Decision.objects.update(teams={"Sanctions": "Sanctions"})
    assert "differs from the log in: teams" in damage()
    Decision.objects.update(teams={"Seniors": "Seniors"})


def test_routes_and_the_note_are_erased_with_their_run(refund, teams, admin, senior, colleague):
    save_team(admin, teams["Seniors"], senior, colleague)
    review = refund(9000)
    senior.post(f"reviews/{review.review_id}/handover", to="reviewer-2", note="Yours").expect(200)
    senior.stop(review).expect(200)

    asked = senior.post(f"runs/{review.run_id}/erasure", reason="Asked to").expect(202)
    colleague.approve_job(asked).expect(200)
    do_jobs()

    assert not Route.objects.exists()
    assert colleague.get(f"reviews/{review.review_id}").http == 410


def test_a_decision_leads_to_the_next_review_that_one_can_decide(refund, reviewer):
    first, _, last = refund(100), refund(10, abroad=True), refund(200)

    assert press(reviewer, first, "approve").url == address(last)
