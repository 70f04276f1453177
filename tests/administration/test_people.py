import pytest
from django.core.management import CommandError

from checkpoints.models import Run
from tenants.access import people_with
from tenants.models import Role
from tests.administration.steps import at_once, invite, logged, on_agent, remove, set_roles
from tests.cast import Person, rule
from tests.erasure.steps import ask_for_run
from tests.pages.desk import read, words
from tests.records.story import command, damage


def test_a_change_of_roles_holds_at_once_and_is_logged(admin, reviewer, run):
    assert set_roles(admin, reviewer, "auditor", "reveal").status_code == 302

    assert reviewer.stop(run).http == 403
    assert reviewer.get(f"checkpoints/{run.head_id}/state").http == 200
    assert logged("person.roles_changed") == [
        "admin-1 changed reviewer-1’s roles from reviewer to auditor, reveal"
    ]
    assert damage() == ""


def test_nobody_changes_their_own_roles(admin, other_admin, tenant):
    assert set_roles(admin, admin, "admin", "reviewer").status_code == 403
    assert "Nobody changes their own roles" in words(remove(admin, admin))
    assert admin.row.granted_in(tenant) == {Role.ADMIN}


def test_the_last_admin_cannot_be_removed(admin):
    assert "admin-1 is the last admin here" in words(remove(admin, admin))


def test_two_admins_who_remove_each_other_leave_one(transactional_db, admin, other_admin, tenant):
    answers = at_once(lambda: remove(admin, other_admin), lambda: remove(other_admin, admin))

    assert sorted(answer.status_code for answer in answers) == [302, 403]
    assert people_with(tenant, Role.ADMIN).count() == 1


def test_a_removed_person_loses_access_and_keeps_their_name(admin, reviewer, colleague, agent, run):
    review = agent.claim(run, "refund", amount=5).review
    reviewer.approve(review).expect(201)
    reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})

    remove(admin, reviewer)

    assert reviewer.get("runs").http == 403
    assert "reviewer-1" in read(colleague, review)
    reviewer.client.post(invite(admin, "reviewer-1", "reviewer"))
    assert reviewer.get("runs").results == []
    assert reviewer.get(f"runs/{run.run_id}").http == 404
    assert damage() == ""


def test_an_agent_restricts_its_runs_to_named_people(admin, agent, reviewer, colleague, auditor):
    assert "at least two" in words(on_agent(admin, agent, "restrict", people=[reviewer.row.id]))
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, auditor.row.id])
    run = agent.start()

    assert [each.get(f"runs/{run.run_id}").http for each in (reviewer, colleague)] == [200, 404]

    on_agent(admin, agent, "restrict")
    assert colleague.run(agent.start("later")).restricted is False
    assert damage() == ""


def test_runs_stay_restricted_when_all_who_were_named_have_left(
    admin, agent, reviewer, colleague, auditor
):
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, auditor.row.id])
    run = agent.start()
    remove(admin, reviewer)
    remove(admin, auditor)

    agent.start("later")
    agent.fork(agent.checkpoint(run, 1)).expect(201)

    assert list(Run.objects.values_list("restricted", flat=True)) == [True] * 3
    assert colleague.get("runs").results == []
    assert "Nobody can see its new runs" in admin.client.get(f"/admin/agents/{agent.row.id}/").text
    assert damage() == ""


def test_a_removed_admins_proposal_is_cancelled(admin, other_admin, reviewer):
    job = other_admin.propose(rule("*", 0)).expect(202)

    remove(admin, other_admin)

    assert reviewer.approve_job(job).refusal == (409, "job_closed")
    assert damage() == ""


def test_auditors_hear_of_the_keys_that_a_former_admin_knows(admin, other_admin, agent, tenant):
    on_agent(other_admin, agent, "key")

    remove(admin, other_admin)

    assert "whose keys for fraud-triage still work" in tenant.flags.latest("created_at").what


def test_a_proposal_lasts_as_long_as_the_role_that_it_took(admin, reviewer, colleague, agent, run):
    agent.finish(run)
    job = ask_for_run(reviewer, run).expect(202)

    set_roles(admin, reviewer, "reviewer", "auditor")
    assert colleague.get(f"jobs/{job.job_id}").status == "awaiting_approval"

    set_roles(admin, reviewer, "auditor")
    assert colleague.get(f"jobs/{job.job_id}").status == "cancelled"
    assert damage() == ""


def test_an_operator_hands_on_the_runs_that_no_reviewer_can_see(
    admin, agent, reviewer, colleague, auditor, tenant
):
    leaver, *heirs = (Person(tenant, f"reviewer-{number}", "reviewer") for number in (3, 4, 5))
    orphaned, tended = agent.start("orphaned"), agent.start("tended")
    leaver.client.post(f"/runs/{orphaned.run_id}/restrict/", {"people": auditor.row.username})
    leaver.client.post(f"/runs/{tended.run_id}/restrict/", {"people": "reviewer-2"})
    remove(admin, leaver)
    hand_on = ["grant_orphaned_runs", "--tenant=retail", "reviewer-4"]

    for second, said in [("Reviewer-4", "at least two"), ("admin-1", "admin-1 is no reviewer")]:
        with pytest.raises(CommandError, match=said):
            command(*hand_on, second)
    assert command(*hand_on, "reviewer-5") == "Runs granted: 1.\n"
    assert command(*hand_on, "reviewer-5") == "Runs granted: 0.\n"

    assert [[run.name for run in heir.get("runs").results] for heir in heirs] == [["orphaned"]] * 2
    assert reviewer.get("runs").results == []
    assert "let reviewer-4, reviewer-5 see" in tenant.flags.latest("created_at").what
    assert damage() == ""
