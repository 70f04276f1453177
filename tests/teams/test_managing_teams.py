"""Admins make and fill teams. Each change is on the record, and none pulls a team from a rule."""

import pytest

from audit.actors import COMMAND_LINE
from checkpoints.administration.services.account_merge import merge_accounts
from tenants.models import Team
from tests import cast
from tests.accounts.provider import flags
from tests.cast import rule
from tests.pages.desk import words
from tests.records.story import damage
from tests.teams.conftest import save_team


def make(admin, name, *members):
    form = {"name": name, "members": [each.row.id for each in members]}
    return admin.client.post("/admin/teams/new/", form)


def delete(admin, team):
    return admin.client.post(f"/admin/teams/{team.id}/", {"do": "delete"})


def test_a_name_is_unique_in_its_tenant_whatever_its_capitals(admin, outsider):
    assert make(admin, "  Große   Fälle ").status_code == 302

    for name in ("GROSSE FÄLLE", "große fa\u0308lle"):
        assert "The team Große Fälle exists already" in words(make(admin, name))
    assert "invisible character" in words(make(admin, "Sen\u200biors"))
    assert "up to 100 characters" in words(make(admin, "x" * 101))
    assert make(admin, "Others", outsider).status_code == 400
    assert make(outsider, "Große Fälle").status_code == 302
    assert Team.objects.count() == 2


def test_another_tenants_team_of_the_same_name_gives_no_authority(teams, refund, tenant, outsider):
    outsider.make_team("Seniors", outsider)
    cast.grant_roles(outsider.row, tenant, [cast.Role.REVIEWER], actor=COMMAND_LINE)

    assert outsider.approve(refund(9000)).refusal == (403, "not_in_team")


def test_membership_gives_no_role_and_opens_no_restricted_run(
    teams, refund, admin, senior, reviewer, colleague
):
    save_team(admin, teams["Seniors"], senior, admin)
    review = refund(9000)
    assert admin.approve(review).http in (403, 404)

    reviewer.post(f"runs/{review.run_id}/grants", people=["reviewer-2"]).expect(200)
    assert senior.approve(review).http == 404


def test_joining_is_flagged_and_in_the_access_review(tenant, admin, reviewer, auditor):
    make(admin, "Seniors", reviewer, admin)

    assert flags(tenant) == [
        "admin-1 added themselves to the team Seniors",
        "admin-1 added reviewer-1 to the team Seniors",
    ]
    rows = auditor.client.get("/admin/access/?format=csv").getvalue().decode().splitlines()
    assert any("reviewer-1,Team Seniors" in row and "admin-1" in row for row in rows)


def test_a_policy_names_only_teams_that_exist(admin, outsider):
    admin.make_team("Seniors")
    outsider.make_team("Theirs")

    refused = admin.propose(
        rule("a", 1, team="seniors"), rule("b", 1, team="Seniors", escalate_to="Theirs")
    ).expect(400)

    assert refused.errors == {
        "rules[0].team": ["There is no team seniors. Write it as Seniors."],
        "rules[1].escalate_to": ["There is no team Theirs. Make it under Admin, Teams."],
    }
    admin.propose(rule("a", 1, escalate_to="Seniors")).expect(400)


def test_a_team_stays_while_a_proposal_a_rule_or_an_open_review_names_it(
    admin, reviewer, agent, run, set_policy
):
    team = admin.make_team("Seniors", reviewer)

    def is_kept_by(user):
        answers = delete(admin, team), save_team(admin, team, reviewer, name="seniors")
        return all(f"{user} names this team" in words(each) for each in answers) and all(
            each.status_code == 409 for each in answers
        )

    routed = rule("refund", 1, name="Refunds", team="Seniors")
    admin.propose(routed).expect(202)
    assert is_kept_by("A proposed policy")
    set_policy(routed)
    assert is_kept_by("The rule “Refunds”")
    review = agent.claim(run, "refund").review
    set_policy()
    assert is_kept_by("An open review")

    reviewer.reject(review).expect(201)
    assert save_team(admin, team, reviewer, name="Elders").status_code == 302
    assert delete(admin, team).status_code == 302
    assert reviewer.review(review).routes[0].team == "Seniors"
    assert not reviewer.row.groups.exists()
    assert damage() == ""


def test_whoever_is_removed_from_the_tenant_does_not_come_back_into_their_teams(
    tenant, admin, reviewer
):
    team = admin.make_team("Seniors", reviewer)

    admin.client.post(f"/admin/people/{reviewer.row.id}/remove/")
    cast.grant_roles(reviewer.row, tenant, [cast.Role.REVIEWER], actor=COMMAND_LINE)

    assert not team.members
    assert damage() == ""


def test_a_merged_account_hands_its_teams_on(admin, reviewer, colleague):
    team = admin.make_team("Seniors", colleague)

    merge_accounts(reviewer.row, colleague.row, actor=COMMAND_LINE)

    assert list(team.members) == [reviewer.row]
    assert damage() == ""


@pytest.mark.parametrize("forge", ["add", "remove"])
def test_verification_finds_a_forged_membership(admin, reviewer, outsider, forge):
    team = admin.make_team("Seniors", reviewer)

    getattr(team.group.user_set, forge)(reviewer.row, outsider.row)

    assert f"team {team.id} differs from the log in: members" in damage()
