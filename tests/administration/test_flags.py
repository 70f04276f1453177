import re

import pytest
from django.test import Client

from tenants.services.provisioning import issue_key
from tests import cast
from tests.administration.steps import connect, invite, join, on_agent, on_key, set_roles
from tests.pages.desk import words
from tests.records.story import damage

BANNER = "an auditor. See who opened a way to content"


def mark(client, tenant):
    return client.post(f"/admin/flags/{tenant.flags.earliest('created_at').id}/seen/")


def test_each_way_to_content_is_flagged(admin, other_admin, auditor, reviewer, operator, agent):
    invite(admin, "someone", "reviewer")
    set_roles(admin, other_admin, "admin", "auditor")
    set_roles(admin, reviewer, "reviewer", "reveal")
    on_agent(admin, agent, "key")
    on_key(admin, agent, "rotate", overlap=1)
    issue_key(tenant="retail", agent="fraud-triage", user_id=None, actor=cast.COMMAND_LINE)
    blind = cast.Agent.create(admin.tenant, "blind", tools=[])
    on_agent(admin, blind, "role")
    connect(admin, agent, blind)
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, auditor.row.id])
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, other_admin.row.id])
    on_agent(admin, agent, "restrict")
    operator.client.post("/operator/tenants/retail/", {"do": "invite", "invitee": "a friend"})

    flags = re.sub(r"ending \w{4} ", "", words(auditor.client.get("/admin/flags/")))

    for said in (
        "admin-1 invited someone with the role reviewer",
        "admin-1 gave admin-2 the role auditor",
        "admin-1 gave reviewer-1 the role reveal",
        "the command line made a key for the existing agent fraud-triage",
        "admin-1 let the agent blind read checkpoints",
        "admin-1 joined blind, fraud-triage to the network Cards",
        "admin-1 let admin-2 see the restricted runs of the agent fraud-triage",
        "admin-1 stopped restricting the runs of the agent fraud-triage",
        "operator-1 invited a friend as a further admin",
    ):
        assert said in flags
    assert flags.count("admin-1 made a key for the existing agent fraud-triage") == 2
    assert "11 changes of access await an auditor" in words(auditor.client.get("/"))
    assert damage() == ""


def test_what_opens_nothing_is_not_flagged(admin, reviewer, tenant):
    invite(admin, "someone", "admin")
    set_roles(admin, reviewer, "admin")
    admin.client.post("/admin/agents/new/", {"agent": "loans"})

    assert not tenant.flags.exists()


def test_auditors_are_told_on_every_page_until_one_marks_it(admin, auditor, agent, tenant):
    second = cast.Person(tenant, "auditor-2", "auditor")
    on_agent(admin, agent, "key")
    assert all(BANNER in words(second.client.get(page)) for page in ("/", "/runs/", "/log/"))
    assert mark(admin.client, tenant).status_code == 403

    assert mark(auditor.client, tenant).status_code == 302

    assert BANNER not in words(second.client.get("/"))
    assert "Seen auditor-1" in words(second.client.get("/admin/flags/"))
    assert damage() == ""


@pytest.mark.usefixtures("auditor")
def test_an_admin_clears_no_flag_alone_or_through_a_new_auditor(tenant):
    both, puppet = cast.Person(tenant, "both-1", "admin", "auditor"), Client()
    join(invite(both, "a friend", "auditor"), "puppet-1", puppet)

    assert "another auditor must mark it" in words(mark(both.client, tenant))
    assert "an auditor before this happened" in words(mark(puppet, tenant))
    assert "Accepted by puppet-1" in words(puppet.get("/admin/flags/"))
