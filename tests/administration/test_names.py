"""No two things of a kind get names that people would read as one."""

import pytest
from django.core.management import CommandError, call_command

from audit.actors import COMMAND_LINE
from audit.refusals import Invalid
from tenants.models import Tenant
from tenants.services.people import create_person
from tests import cast
from tests.administration.steps import at_once, connect
from tests.pages.desk import words
from tests.pages.editing import edit, opened

NAME = "Große Fälle"
TWINS = (
    "GROSSE FÄLLE",
    " Große\u00a0 Fälle",
    "GroßeFälle",
    "Große Fa\u0308lle",
    "\uff27roße Fälle",
    "Große Fälle\ufe0f",
)


@pytest.mark.parametrize(
    ("kind", "page", "field"),
    [
        ("agent", "agents", "agent"),
        ("role", "agent-roles", "name"),
        ("network", "networks", "name"),
        ("team", "teams", "name"),
    ],
)
def test_a_twin_is_refused_in_its_own_tenant_alone(admin, outsider, kind, page, field):
    def make(person, name):
        return person.client.post(f"/admin/{page}/new/", {field: name})

    assert make(admin, NAME).status_code < 400

    for twin in TWINS:
        assert f"The {kind} {NAME} exists already" in words(make(admin, twin)), twin
    for unseen in ("Große\u200b Fälle", "\u200b"):
        assert make(admin, unseen).status_code == 400
    assert make(admin, "Große Falle").status_code < 400
    assert make(outsider, NAME).status_code < 400


def test_commands_refuse_twins_too(tenant):
    call_command("create_key", "--tenant=retail", "--agent=kyc")
    call_command("create_key", "--tenant=retail", "--agent= kyc ")

    with pytest.raises(CommandError, match="The agent kyc exists already"):
        call_command("create_key", "--tenant=retail", "--agent=KYC")
    with pytest.raises(CommandError, match="Another tenant has this name"):
        call_command("create_tenant", "second", "--name=retail  BANKING")
    assert (Tenant.objects.count(), tenant.agents.get().keys.count()) == (1, 2)


@pytest.mark.parametrize("twin", ["MÜLLER", "\uff4düller"])
def test_two_people_never_read_the_same_in_the_log(db, twin):
    create_person("müller", cast.PASSWORD, actor=COMMAND_LINE)

    with pytest.raises(Invalid, match="already"):
        create_person(twin, cast.PASSWORD, actor=COMMAND_LINE)


def test_a_tenant_in_any_script_needs_no_short_name(operator):
    names = ("東京支店", "大阪支店", "東京 Retail", "大阪 Retail", "x" * 60, "x" * 61)

    made = [operator.client.post("/operator/", {"name": name}).url for name in names]

    slugs = ["tenant", "tenant-2", "retail", "retail-2", "x" * 50, "x" * 48 + "-2"]
    assert made == [f"/operator/tenants/{slug}/" for slug in slugs]
    assert "東京支店" in words(operator.client.get(made[0]))


def test_two_tenants_never_get_one_name(operator, admin):
    made = operator.client.post("/operator/", {"name": "retail banking", "slug": "second"})
    renamed = edit(admin.client, "/admin/settings/", {"do": "rename", "name": "WEALTH management"})

    for answer in (made, renamed):
        assert "Another tenant has this name" in words(answer)
    own = edit(admin.client, "/admin/settings/", {"do": "rename", "name": "Retail Banking"})
    assert own.status_code == 302


def test_twins_from_an_earlier_version_stay_editable(
    admin, tenant, other_tenant, agent, other_agent, reviewer
):
    admin.client.post("/admin/agent-roles/new/", {"name": "Savers"})
    role = tenant.agent_roles.create(name="SAVERS", tools=[])
    network = connect(admin, agent)
    tenant.networks.create(name="cards")
    team = admin.make_team("Seniors")
    tenant.teams.filter(id=admin.make_team("Other").id).update(name="SENIORS")
    Tenant.objects.filter(id=other_tenant.id).update(name=tenant.name)
    tenant.agents.filter(id=other_agent.row.id).update(name="FRAUD-TRIAGE")

    for page, typed in {
        f"/admin/agent-roles/{role.id}/": {"tools": "checkpoint_save"},
        network: {"agents": other_agent.row.id},
        f"/admin/teams/{team.id}/": {"members": reviewer.row.id},
        "/admin/settings/": {},
    }.items():
        assert admin.client.post(page, opened(admin.client, page) | typed).status_code == 302, page
    call_command("create_key", "--tenant=retail", "--agent=FRAUD-TRIAGE")
    assert (agent.row.keys.count(), other_agent.row.keys.count()) == (1, 2)
    assert other_agent.start().run_id


def test_of_two_racing_twins_one_is_made(transactional_db, tenant, other_tenant):
    admins = [cast.Person(each, f"admin-{each.slug}", "admin") for each in (tenant, other_tenant)]

    def rename(admin, name):
        form = opened(admin.client, "/admin/settings/", "rename") | {"name": name}
        return lambda: admin.client.post("/admin/settings/", form).status_code

    assert sorted(at_once(*map(rename, admins, ("Cards", "CARDS")))) == [302, 400]
