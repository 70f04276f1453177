"""What was taken away stays away, whichever door it is asked for at."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from tenants import tasks
from tenants.models import Person
from tests import cast
from tests.accounts.provider import map_group
from tests.accounts.steps import is_signed_in
from tests.administration.steps import on_agent, set_roles
from tests.records.story import damage


def test_a_lost_group_takes_restricted_runs_with_it_for_good(directory, admin, agent, reviewer):
    def sign_in_with(*groups):
        directory.set("officer-9", *groups)
        return cast.Caller(directory.sign_in("officer-9").client)

    map_group(admin, "fraud-desk", "reviewer")
    officer, row = sign_in_with("fraud-desk"), Person.objects.get(subject="officer-9")
    on_agent(admin, agent, "restrict", people=[row.id, reviewer.row.id])
    run = agent.start()
    assert officer.run(run).restricted
    assert "gets the role reviewer back" in admin.client.get(f"/admin/people/{row.id}/remove/").text

    sign_in_with()
    assert reviewer.events(run).count("run.access_ended") == 1
    officer = sign_in_with("fraud-desk")
    agent.start("later")

    assert officer.get("runs").results == []
    assert len(reviewer.get("runs").results) == 2
    assert damage() == ""


def test_a_grant_lasts_as_long_as_some_role_that_reads_runs(admin, reviewer, colleague, run):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)

    set_roles(admin, colleague, "auditor")
    assert colleague.run(run).restricted

    set_roles(admin, colleague, "admin", "reveal")
    set_roles(admin, colleague, "reviewer")
    assert colleague.get(f"runs/{run.run_id}").http == 404
    assert damage() == ""


def test_a_suspended_agent_can_repeat_only_a_result(admin, agent, reviewer, run):
    once = {"headers": {"Idempotency-Key": "once"}}
    reviewer.approve(agent.claim(run, "refund").review)
    claim = agent.claim(run, "refund").expect(201)
    agent.report(claim, **once).expect(200)
    agent.ask(run, **once).expect(201)

    reviewer.post(f"tenants/retail/agents/{agent.row.name}/suspension", reason="Odd").expect(200)

    assert agent.ask(run, **once).refusal == (403, "agent_suspended")
    assert agent.report(claim, **once).http == 200


def test_only_expired_sessions_are_pruned(settings, reviewer, colleague):
    old = Session.objects.filter(session_key=colleague.client.session.session_key)
    old.update(expire_date=timezone.now() - timedelta(seconds=1))

    tasks.prune_sessions()

    assert not old.exists()
    assert is_signed_in(reviewer.client)
    assert tasks.prune_sessions.name in settings.CELERY_BEAT_SCHEDULE
