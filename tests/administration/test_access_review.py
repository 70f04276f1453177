import csv
import re

import pytest

from tenants.models import AgentKey, Flag, Invitation, Network, Tenant, TenantGrant
from tests import cast
from tests.administration.steps import connect, invite, logged, on_agent, on_key, set_roles
from tests.pages.counting import queries_for
from tests.pages.desk import words
from tests.records.test_tampering_with_tables import missed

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
