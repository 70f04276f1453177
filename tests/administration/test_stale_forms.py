"""A form that was opened before another admin's change does not undo that change."""

from tenants.models import Tool
from tests.administration.steps import connect, hidden_fields, on_agent, set_roles
from tests.pages.desk import words


def test_a_stale_form_gives_no_role_back(admin, other_admin, reviewer, tenant):
    set_roles(admin, reviewer, "reviewer", "reveal")
    page = f"/admin/people/{reviewer.row.id}/"
    stale = hidden_fields(admin.client.get(page))
    set_roles(other_admin, reviewer, "reviewer")

    answer = admin.client.post(page, {**stale, "roles": ["reviewer", "reveal", "auditor"]})

    assert answer.status_code == 409
    assert "The roles changed meanwhile" in words(answer)
    assert reviewer.row.granted_in(tenant) == {"reviewer"}
    assert answer.context["form"]["roles"].value() == ["reviewer"]

    admin.client.post(page, {**hidden_fields(answer), "roles": ["reviewer", "auditor"]})
    assert reviewer.row.granted_in(tenant) == {"reviewer", "auditor"}


def test_a_stale_form_joins_no_agent_again(admin, other_admin, agent, other_agent, tenant):
    page, both = connect(admin, agent, other_agent), [agent.row.id, other_agent.row.id]
    stale = hidden_fields(admin.client.get(page))
    other_admin.client.post(page, {**stale, "name": "Cards", "agents": both[:1]})

    answer = admin.client.post(page, {**stale, "name": "Cards 2", "agents": both})

    assert "changed meanwhile" in words(answer)
    assert 'value="Cards 2"' in answer.text
    assert list(tenant.networks.get().agents.all()) == [agent.row]


def test_a_stale_form_lifts_no_restriction(admin, other_admin, agent, reviewer, colleague):
    stale = hidden_fields(admin.client.get(f"/admin/agents/{agent.row.id}/"))
    on_agent(other_admin, agent, "restrict", people=[reviewer.row.id, colleague.row.id], **stale)

    assert "changed meanwhile" in words(on_agent(admin, agent, "restrict", **stale))
    assert reviewer.run(agent.start()).restricted


def test_a_stale_form_gives_no_tool_back(admin, other_admin, tenant):
    form = {"name": "Savers", "tools": [Tool.SAVE, Tool.RESTORE]}
    admin.client.post("/admin/agent-roles/new/", form)
    page = f"/admin/agent-roles/{tenant.agent_roles.get(name='Savers').id}/"
    stale = hidden_fields(admin.client.get(page))
    other_admin.client.post(page, {**stale, **form, "tools": [Tool.SAVE]})

    assert "changed meanwhile" in words(admin.client.post(page, {**stale, **form}))
    assert tenant.agent_roles.get(name="Savers").tools == [Tool.SAVE]
