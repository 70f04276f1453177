import csv
import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.test import Client
from django.utils import timezone

from audit.actors import COMMAND_LINE
from checkpoints.models import Run
from tenants.models import (
    Agent,
    AgentKey,
    Flag,
    Invitation,
    Network,
    Person,
    Role,
    Tenant,
    TenantGrant,
)
from tenants.services.accounts import record_timeout
from tenants.services.group_mappings import map_group, map_group_to_team
from tenants.services.people import grant_roles, make_operator
from tests import cast
from tests.administration.steps import connect, invite, logged, on_agent, on_key, set_roles
from tests.pages.counting import queries_for
from tests.pages.desk import words
from tests.records.test_tampering_with_tables import missed
from tests.replays.steps import refunded, start_replay

REVIEW = "/admin/access/"


def table(person, address=f"{REVIEW}?format=csv"):
    lines = person.client.get(address).content.decode("utf-8-sig").splitlines()
    return {(row["Holder"], row["Holds"]): row for row in csv.DictReader(lines)}


def digest_seen_by(person):
    return re.search(r'name="digest" value="(\w+)"', person.client.get(REVIEW).text)[1]


def test_it_says_who_holds_what_from_whom(admin, auditor, reviewer, agent, other_agent, outsider):
    set_roles(admin, reviewer, "reviewer", "reveal")
    invite(admin, "=cmd()", "auditor")
    connect(admin, agent)
    on_key(admin, other_agent, "revoke")
    agent.start()

    rows = table(auditor)

    assert rows["reviewer-1", "Reviewer"]["Granted by"] == "the command line"
    assert rows["reviewer-1", "Reveal"]["Granted by"] == "admin-1"
    assert rows["fraud-triage", "Network Cards"]["Granted by"] == "admin-1"
    assert ("'=cmd()", "Auditor") in rows
    assert rows[f"Key ending {agent.key[-4:]}", "Acts as fraud-triage"]["Last used"]
    assert not rows["dispute-resolver", "All tools"]["Last used"]
    assert not re.search("outsider-1|Acts as dispute-resolver", str(rows))


def test_a_sign_off_keeps_the_list_as_it_was(admin, auditor, reviewer):
    admin.client.post(REVIEW, {"digest": digest_seen_by(admin), "note": "Against the staff list"})
    assert "Nothing has changed since" in words(auditor.client.get(REVIEW))

    set_roles(admin, reviewer, "auditor")

    page = auditor.client.get(REVIEW)
    assert "1 new or changed, 1 ended or changed" in words(page)
    signed = table(auditor, re.search(r'href="([^"]+)">The list as signed', page.text)[1])
    assert ("reviewer-1", "Reviewer") in signed
    assert logged("access.signed_off") == ["admin-1 signed off an access review of 3 holders"]


def test_nobody_signs_off_what_they_have_not_seen(admin, other_admin, agent):
    seen = digest_seen_by(admin)
    on_agent(other_admin, agent, "key")

    answer = admin.client.post(REVIEW, {"digest": seen, "note": "All fine"})

    assert "Access changed while you were reading" in words(answer)
    assert "All fine" in answer.text
    assert logged("access.signed_off") == []


def test_verification_finds_access_that_the_log_does_not_explain(admin, agent, other_agent):
    invite(admin, "someone", "auditor")
    connect(admin, agent)
    on_key(admin, agent, "revoke")

    assert not missed(
        [
            ("revoked at", lambda: AgentKey.objects.update(revoked_at=None)),
            ("roles", lambda: Invitation.objects.update(roles=["reviewer"])),
            ("roles", lambda: TenantGrant.objects.update(granted_by="nobody")),
            ("agents", lambda: Network.objects.get().agents.add(other_agent.row)),
            ("readers", lambda: agent.row.restricts_to.add(admin.row)),
            ("its row is gone", lambda: Flag.objects.all().delete()),
            ("name", lambda: Tenant.objects.update(name="Another")),
        ]
    )


@pytest.mark.usefixtures("auditor")
def test_no_list_asks_more_of_the_database_as_it_grows(admin, operator, tenant):
    lists = ("people", "agents", "agent-roles", "networks", "access", "flags")
    pages = [(admin, f"/admin/{name}/") for name in lists] + [(operator, "/operator/")]

    def counts_after_adding(numbers):
        for number in numbers:
            cast.Person(tenant, f"person-{number}", "reviewer")
            invite(admin, f"invitee-{number}", "reviewer")
            connect(admin, cast.Agent.create(tenant, f"agent-{number}"), name=f"network-{number}")
            admin.client.post("/admin/agent-roles/new/", {"name": f"role-{number}"}, follow=True)
            operator.client.post("/operator/", {"name": f"tenant-{number}"}, follow=True)
        return [queries_for(person, address) for person, address in pages]

    assert counts_after_adding([0]) == counts_after_adding(range(1, 5))


def test_a_persons_last_use_is_the_last_thing_they_did(
    time_machine, settings, auditor, reviewer, agent, run, other_tenant
):
    settings.SESSION_COOKIE_AGE = 3 * 365 * 24 * 3600
    day = timezone.now().replace(hour=21, second=0, microsecond=0) + timedelta(days=1)
    review = agent.claim(run, "refund", amount=900).review
    grant_roles(reviewer.row, other_tenant, [Role.REVIEWER], actor=COMMAND_LINE)
    time_machine.move_to(day.replace(minute=48), tick=False)
    Client().post("/accounts/login/", {"login": "reviewer-1", "password": cast.PASSWORD})
    assert logged("person.signed_in")
    time_machine.move_to(day.replace(minute=56), tick=False)
    reviewer.approve(review).expect(201)
    # Neither work in another tenant nor being timed out is a use of this one.
    time_machine.move_to(day.replace(minute=58), tick=False)
    reviewer.get("tenants/wealth/actions").expect(200)
    record_timeout(actor=reviewer.row)

    assert table(auditor)["reviewer-1", "Reviewer"]["Last used"] == f"{day:%F} 21:56:00+00:00"
    assert "Used 21:56" in words(auditor.client.get(REVIEW))


def test_operators_groups_teams_and_named_readers_are_listed_and_signed(
    settings, admin, auditor, reviewer, operator, agent, tenant
):
    settings.OIDC = SimpleNamespace(issuer="https://id.example")
    map_group(tenant, "fraud-desk", [Role.REVIEWER, Role.REVEAL], actor=admin.row)
    map_group_to_team(admin.make_team("Seniors", reviewer), "seniors", actor=admin.row)
    identity = {"issuer": "https://id.example", "subject": "1", "provider_groups": ["seniors"]}
    reviewer.get("runs").expect(200)
    Person.objects.filter(id=reviewer.row.id).update(**identity)
    Agent.objects.update(restricts_runs=True)
    agent.row.restricts_to.add(reviewer.row, auditor.row)
    assert not table(auditor)["operator-1", "Operator"]["Last used"]
    operator.client.get("/operator/")

    admin.client.post(REVIEW, {"digest": digest_seen_by(admin)})

    rows, shown = table(auditor), auditor.client.get(REVIEW)
    assert rows["operator-1", "Operator"]["Granted by"] == "the command line"
    assert rows["operator-1", "Operator"]["Last used"]
    assert rows["fraud-desk", "Reveal"]["Granted by"] == "admin-1"
    assert not rows["fraud-desk", "Reviewer"]["Last used"]
    used = rows["reviewer-1", "Team Seniors"]["Last used"]
    assert rows["seniors", "Team Seniors"]["Last used"] == used != ""
    assert rows["fraud-triage", "All tools"]["Detail"] == "Runs restricted to auditor-1, reviewer-1"
    assert [each for each in rows if " ".join(each) not in words(shown)] == []
    # Three people, an operator, two groups, an agent and its key.
    assert logged("access.signed_off") == ["admin-1 signed off an access review of 8 holders"]
    signed = table(auditor, re.search(r'href="([^"]+)">The list as signed', shown.text)[1])
    assert signed.keys() == rows.keys()
    assert signed["operator-1", "Operator"] == rows["operator-1", "Operator"]

    make_operator(reviewer.row, actor=COMMAND_LINE)
    assert "1 new or changed, 0 ended" in words(auditor.client.get(REVIEW))


def test_a_replays_key_is_listed_and_its_use_is_not_the_agents(later, tenant, agent, auditor):
    revealer = cast.Person(tenant, "revealer-1", "reviewer", "reveal")
    candidate = start_replay(revealer, refunded(agent))
    before = table(auditor)["fraud-triage", "All tools"]["Last used"]
    later(minutes=10)
    candidate.status()
    key = f"Key ending {candidate.key[-4:]}", "Replays fraud-triage"

    rows = table(auditor)

    assert rows[key]["Granted by"] == "revealer-1"
    assert rows[key]["Last used"] > rows["fraud-triage", "All tools"]["Last used"] == before
    Run.objects.update(restricted=True)
    assert key not in table(auditor)
