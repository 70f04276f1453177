"""What happened to teams after the backup holds after the recovery."""

from checkpoints.administration.services.teams import change_team, delete_team
from tests.cast import rule
from tests.records.story import damage


def test_nobody_is_back_in_a_team_and_a_newer_policy_finds_its_teams(
    backup, tenant, admin, reviewer, colleague, auditor, set_policy
):
    seniors, gone = (admin.make_team(name, reviewer, colleague) for name in ("Seniors", "Gone"))
    backup.take()
    change_team(seniors, actor=admin.row, name="Elders", members=[colleague.row.id])
    delete_team(gone, actor=admin.row)
    admin.make_team("Sanctions", reviewer)
    set_policy(rule("refund", 1, team="Sanctions", escalate_to="Elders"))

    backup.recover(auditor)

    members = {team.name: list(team.members) for team in tenant.teams.all()}
    assert members == {"Elders": [colleague.row], "Sanctions": [reviewer.row]}
    assert damage() == ""
