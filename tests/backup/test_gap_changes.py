"""What people did for safety after the backup holds after the recovery, and so do its reversals."""

from datetime import timedelta
from itertools import product

import pytest
from allauth.mfa.totp.internal.auth import generate_totp_secret
from django.test import Client

from audit.actors import COMMAND_LINE
from audit.refusals import Invalid
from checkpoints.administration.services.account_merge import merge_accounts
from checkpoints.administration.services.removal import remove_person
from checkpoints.models import Run
from records.queries.retention import Periods
from records.services.retention import propose_retention
from records.tasks import apply_retention
from tenants.models import AgentKey, Person, Role, Tenant, Tool
from tenants.reading.addresses import read_origins
from tenants.services import accounts, agent_setup, invitations, keys, networks, totp, webhooks
from tenants.services.people import make_operator
from tenants.services.roles import change_roles, set_roles
from tenants.services.single_sign_on import PROVIDER, bind
from tenants.services.tenants import set_tenant_suspended
from tests import cast
from tests.accounts.app import App
from tests.backup.conftest import end_recovered_state, recovery_page
from tests.cast import PASSWORD, do_jobs, rule
from tests.records.story import damage

AGENTS = "tenants/retail/agents"
NEW_PASSWORD = "another long test password"


@pytest.fixture(autouse=True)
def _verifies(backup):
    yield
    assert not damage()


def signs_in(username, password):
    form = {"login": username, "password": password}
    return Client().post("/accounts/login/", form).status_code == 302


def key_of(agent):
    return AgentKey.objects.get(agent=agent.row, ending=agent.key[-4:])


def erase(run, reviewer, colleague):
    asked = reviewer.post(f"runs/{run.run_id}/erasure", reason="Asked to")
    if asked.http == 202:
        colleague.approve_job(asked).expect(200)
        do_jobs()
    return asked


def test_everything_that_was_done_for_safety_holds(
    backup, tenant, set_policy, agent, other_agent, reviewer, colleague, auditor, admin
):
    set_policy(rule("*", 0), rule("close", 1))
    leaked, leaver = cast.Agent(agent.row), cast.Person(tenant, "leaver", "reviewer")
    held, stopped, asking, secret = map(agent.start, ("held", "stopped", "asking", "secret"))
    review = agent.claim(asking, "close").review
    backup.take()
    keys.revoke_key(tenant, key_of(leaked).id, actor=admin.row)
    reviewer.post(f"{AGENTS}/dispute-resolver/suspension", reason="Bad rule").expect(200)
    remove_person(leaver.row, tenant, actor=admin.row)
    accounts.change_password(NEW_PASSWORD, actor=colleague.row)
    reviewer.post(f"runs/{held.run_id}/holds", reason="Sued").expect(201)
    reviewer.stop(stopped).expect(200)
    reviewer.reject(review).expect(201)
    reviewer.post(f"runs/{secret.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    set_policy(rule("*", 2))

    said = backup.recover(reviewer, auditor, admin, leaver)

    assert "Changes done again from the journal: 9" in said
    end_recovered_state(reviewer, admin)
    assert leaked.get("runs").http == 401
    assert other_agent.get("runs").refusal == (403, "agent_suspended")
    assert leaver.get("runs").http == 403
    assert not signs_in("reviewer-2", PASSWORD)
    assert signs_in("reviewer-2", NEW_PASSWORD)
    assert erase(held, reviewer, colleague).refusal == (409, "on_hold")
    assert agent.resume(stopped).refusal == (409, "run_stopped")
    agent.resume(asking)
    assert agent.claim(asking, "close").refusal == (403, "action_rejected")
    assert [each.get(f"runs/{secret.run_id}").http for each in (reviewer, auditor)] == [200, 404]
    assert agent.claim(asking, "send_sms").review.approvals_needed == 2
    page = recovery_page(reviewer)
    for words in ("Revoked a key", leaked.key[-4:], "Removed a person", "leaver", "Placed a hold"):
        assert words in page
    for address in ("/policy/", "/holds/", "/log/", review.url, stopped.url):
        assert reviewer.client.get(address).status_code == 200


def test_reversals_are_replayed_in_order(
    backup, tenant, set_policy, agent, other_agent, reviewer, colleague, admin
):
    resumed, stopped_again, stopped_before = map(agent.start, "abc")
    reviewer.stop(stopped_before).expect(200)
    waiting = reviewer.ask(stopped_before).expect(201)
    hold = reviewer.post(f"runs/{resumed.run_id}/holds", reason="Sued")
    backup.take()
    for verb in ("suspension", "reinstatement"):
        reviewer.post(f"{AGENTS}/fraud-triage/{verb}", reason="Why").expect(200)
    for verb in ("suspension", "reinstatement", "suspension"):
        reviewer.post(f"{AGENTS}/dispute-resolver/{verb}", reason="Why").expect(200)
    for run in (resumed, stopped_again):
        reviewer.stop(run).expect(200)
        colleague.approve(reviewer.ask(run)).expect(201)
    reviewer.stop(stopped_again).expect(200)
    colleague.approve(waiting).expect(201)
    colleague.post(f"holds/{hold.hold_id}/release", reason="Settled").expect(200)
    for roles in ([Role.AUDITOR], [Role.REVIEWER, Role.REVEAL]):
        change_roles(colleague.row, tenant, roles, actor=admin.row)
    set_policy(rule("*", 2))
    set_policy(rule("*", 0))

    backup.recover(reviewer, colleague)

    end_recovered_state(reviewer, colleague)
    assert other_agent.get("runs").refusal == (403, "agent_suspended")
    runs = (resumed, stopped_again, stopped_before)
    assert [agent.resume(run).http for run in runs] == [200, 409, 200]
    assert reviewer.get(f"holds/{hold.hold_id}").released_by == "reviewer-2"
    assert colleague.row.granted_in(tenant) == {Role.REVIEWER, Role.REVEAL}
    agent.claim(resumed, "refund").expect(201)


def test_a_run_whose_rollback_is_lost_stays_stopped(backup, agent, reviewer, colleague, run):
    agent.save(run, {"step": "bad"})
    backup.take()
    reviewer.roll_back(run, to=1).expect(202)
    do_jobs()
    colleague.approve(colleague.pending(run)[0]).expect(201)

    backup.recover(reviewer)

    assert agent.resume(run).refusal == (409, "run_stopped")
    assert "roll it back again" in reviewer.client.get(run.url).text
    assert "2 changes need a person" in recovery_page(reviewer)


def test_a_run_that_began_in_the_gap_starts_again_stopped_restricted_and_held(
    backup, agent, reviewer, colleague, auditor
):
    backup.take()
    run = agent.start("sar-1")
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    reviewer.post(f"runs/{run.run_id}/holds", reason="Sued").expect(201)
    reviewer.stop(run).expect(200)
    backup.recover(reviewer, colleague, auditor)

    assert agent.resume(run, input={"alert": 7}).refusal == (409, "run_stopped")

    assert auditor.get(f"runs/{run.run_id}").http == 404
    assert erase(run, reviewer, colleague).refusal == (409, "on_hold")
    colleague.approve(reviewer.ask(run)).expect(201)
    assert agent.resume(run, if_ready=True).checkpoint.state == {"alert": 7}


def test_a_lost_fork_leaves_its_hold_to_its_family_and_nothing_to_its_name(
    backup, agent, reviewer, colleague, run
):
    backup.take()
    fork = reviewer.fork(reviewer.checkpoint(run, 1), "what-if").expect(201)
    reviewer.post(f"runs/{fork.run_id}/holds", reason="Sued").expect(201)
    reviewer.stop(fork).expect(200)

    backup.recover(reviewer)

    assert erase(run, reviewer, colleague).refusal == (409, "on_hold")
    assert agent.start("what-if").run_id != fork.run_id


@pytest.mark.parametrize("erased", ["in the gap", "after the recovery"])
def test_an_erased_run_leaves_nothing_to_a_new_run_of_its_name(
    backup, set_policy, agent, reviewer, colleague, erased
):
    set_policy(rule("*", 0))
    backup.take()
    run = agent.start()
    agent.claim(run, "refund").expect(201)
    reviewer.stop(run).expect(200)
    if erased == "in the gap":
        erase(run, reviewer, colleague).expect(202)
    backup.recover(reviewer, colleague)
    if erased == "after the recovery":
        agent.resume(run).expect(409)
        erase(run, reviewer, colleague).expect(202)
    end_recovered_state(reviewer, colleague)

    new = agent.start()

    assert new.run_id != run.run_id
    agent.claim(new, "refund").expect(201)


def test_a_hold_on_a_user_comes_back_for_exactly_that_user(backup, agent, reviewer, colleague):
    runs = [agent.start(user_id=user_id) for user_id in ("ab", "Ab ")]
    backup.take()
    for reference in ("Ab ", "Cd"):
        hold = {"scope": "user_id", "reference": reference, "reason": "Sued"}
        reviewer.post("tenants/retail/holds", **hold).expect(201)

    backup.recover(reviewer, colleague)

    runs += [agent.start(user_id=user_id) for user_id in ("cd", "Cd")]
    holds = [reviewer.get(f"runs/{run.run_id}/holds").results for run in runs]
    assert [[hold.reference for hold in each] for each in holds] == [[], ["Ab "], [], [None]]
    assert "a user whose reference was lost" in reviewer.client.get(holds[3][0].url).text
    assert not damage()


def test_a_hold_on_a_reference_keeps_its_runs_and_later_ones(
    backup, tenant, agent, reviewer, colleague, admin, later
):
    known = agent.start("known", tags={"customer": "C-Müller"})
    backup.take()
    newcomer = cast.Person(tenant, "newcomer", "reviewer")
    for reference in (" c-müller", "C-2"):
        hold = {"scope": "customer", "reference": reference, "reason": "Sued"}
        newcomer.post("tenants/retail/holds", **hold).expect(201)
    retention = propose_retention(tenant, Periods(30), actor=admin.row)
    reviewer.post(f"jobs/{retention.id}/approval").expect(200)
    do_jobs()

    backup.recover(reviewer, colleague, admin)

    assert {each.reference for each in reviewer.get("tenants/retail/holds").results} == {
        "C-Müller",
        None,
    }
    new = agent.start("new", tags={"customer": "c-2"})
    agent.start("other", tags={"case": "C-2"})
    [hold] = reviewer.get(f"runs/{new.run_id}/holds").results
    page = reviewer.client.get(hold.url).text
    assert "a customer whose reference was lost" in page
    assert new.url.partition("/runs/")[2] in page
    assert erase(new, reviewer, colleague).refusal == (409, "on_hold")
    assert "which a recovery brought back" in admin.client.get("/admin/retention/").text

    def kept():
        apply_retention()
        return {run.name for run in Run.objects.exclude(status=Run.Status.ERASED)}

    later(days=31)
    assert kept() == {known.name, new.name, "other"}
    for person in (reviewer, colleague):
        person.client.force_login(person.row)
    end_recovered_state(reviewer, colleague)
    assert kept() == {known.name, new.name}
    assert reviewer.client.get("/erasures/").status_code == 200


def test_a_proposal_in_the_backup_cannot_undo_a_later_policy(backup, set_policy, reviewer, admin):
    stale = admin.propose(rule("*", 0)).expect(202)
    backup.take()
    set_policy(rule("*", 2))

    backup.recover(reviewer)

    assert reviewer.approve_job(stale).refusal == (409, "job_closed")


def test_what_an_agent_may_do_and_read_stays_narrowed(
    backup, tenant, agent, other_agent, reviewer, colleague, auditor, admin, run
):
    both = [agent.row.id, other_agent.row.id]
    narrowed, deleted = (
        networks.save_network(tenant, None, actor=admin.row, name=name, agents=both)
        for name in "ab"
    )
    rotated = cast.Agent(agent.row)
    backup.take()
    networks.save_network(tenant, narrowed.id, actor=admin.row, name="a", agents=both[:1])
    networks.delete_network(tenant, deleted.id, actor=admin.row)
    tools = [Tool.SAVE, Tool.RESTORE]
    role = agent_setup.save_role(tenant, None, actor=admin.row, name="Careful", tools=tools)
    agent_setup.assign_role(agent.row, role.id, actor=admin.row)
    agent_setup.restrict_agent(agent.row, [reviewer.row.id, colleague.row.id], actor=admin.row)
    keys.rotate_key(tenant, key_of(rotated).id, actor=admin.row, overlap=timedelta(), lifetime=None)

    backup.recover(auditor)

    assert other_agent.get(f"checkpoints/{run.head_id}").http == 404
    new = agent.start("new")
    assert agent.claim(new, "refund").refusal == (403, "tool_not_assigned")
    assert auditor.get(f"runs/{new.run_id}").http == 404
    assert rotated.get("runs").http == 401


def test_ways_into_the_tenant_stay_closed(backup, tenant, reviewer, admin, settings):
    address = "http://127.0.0.1:9"
    settings.WEBHOOK_HOSTS = read_origins(address)
    removed, rotated, resumed = (
        webhooks.add_webhook(tenant, actor=admin.row, address=f"{address}/{n}", events=["job.done"])
        for n in range(3)
    )
    invitation, _ = invitations.invite(tenant, "Someone", [Role.ADMIN], actor=admin.row)
    make_operator(admin.row, actor=COMMAND_LINE)
    backup.take()
    invitations.withdraw(tenant, invitation.id, actor=admin.row)
    webhooks.remove_webhook(removed, actor=admin.row)
    webhooks.rotate_secret(rotated, actor=admin.row, overlap=False)
    for webhook, paused in product((rotated, resumed), (True, False)):
        webhooks.pause_webhook(webhook, actor=admin.row, paused=paused)
    set_roles(reviewer.row, tenant, [Role.REVIEWER, Role.AUDITOR], actor=PROVIDER)
    set_tenant_suspended(tenant, True, actor=admin.row, reason="Breach")

    backup.recover(reviewer)

    assert reviewer.get("runs").refusal == (403, "tenant_suspended")
    assert not tenant.invitations.open()
    assert list(tenant.webhooks.sending()) == [resumed]
    assert tenant.grants.get(permission__codename=Role.AUDITOR).granted_by == PROVIDER.name


def test_an_authenticator_app_and_its_spent_codes_stay(backup, tenant, reviewer, admin):
    totp.set_up(old := generate_totp_secret(), App(old).code(), actor=reviewer.row)
    backup.take()
    totp.reset(reviewer.row, reason="Stolen", actor=COMMAND_LINE)
    spent, unspent, *_ = totp.set_up(
        new := generate_totp_secret(), App(new).code(), actor=admin.row
    )
    totp.check_code(admin.row, spent, address="")
    totp.set_required(tenant, True, actor=admin.row)

    backup.recover()

    assert Tenant.objects.get().requires_totp
    assert Person.objects.get(id=reviewer.row.id).totp_since is None
    totp.check_code(admin.row, unspent, address="")
    with pytest.raises(Invalid, match="wrong, or was used already"):
        totp.check_code(admin.row, spent, address="")


def test_accounts_that_were_tied_merged_or_untied_stay_so(
    backup, tenant, reviewer, colleague, auditor, admin
):
    issuer = "https://id.example.com"
    for person in (colleague, admin):
        bind(person.row, issuer, person.row.username, actor=COMMAND_LINE)
    backup.take()
    merge_accounts(reviewer.row, colleague.row, actor=COMMAND_LINE)
    bind(auditor.row, issuer, "auditor-1", actor=COMMAND_LINE)
    accounts.unlink_identity(admin.row, actor=COMMAND_LINE)

    backup.recover()

    tied = Person.objects.exclude(issuer="").values_list("username", "subject")
    assert dict(tied) == {"reviewer-1": "reviewer-2", "auditor-1": "auditor-1"}
    assert Person.objects.get(id=colleague.row.id).merged_into == reviewer.row
    assert not signs_in("auditor-1", PASSWORD)


def test_the_operator_is_told_of_a_tenant_that_is_left_without_an_admin(
    backup, tenant, admin, capsys
):
    backup.take()
    successor = cast.Person(tenant, "admin-2", "admin")
    remove_person(admin.row, tenant, actor=successor.row)

    backup.recover()

    assert "The tenant retail has no admin now" in capsys.readouterr().err
