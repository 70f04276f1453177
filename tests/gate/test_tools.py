"""An agent stores only what its tools allow, whichever route carries it."""

from tenants.models import Tool
from tests.cast import Agent

PLAN = [{"step": "Pay", "status": "pending"}]


def with_tools(tenant, *tools):
    return Agent.create(tenant, "limited", tools=list(tools))


def test_an_input_takes_the_tool_to_save(tenant):
    agent = with_tools(tenant, Tool.RESTORE)

    refused = agent.post("runs/resume", user_id="u-17", run="case", input={"step": 1})

    assert (refused.refusal, refused.tool) == ((403, "tool_not_assigned"), "checkpoint_save")
    assert agent.get("runs").results == []


def test_a_plan_takes_the_tool_for_plans(tenant):
    agent = with_tools(tenant, Tool.SAVE, Tool.RESTORE)
    run = agent.start()

    refused = agent.save(run, {"step": 2}, plan=PLAN)

    assert (refused.refusal, refused.tool) == ((403, "tool_not_assigned"), "plan_status")
    assert agent.save(run, {"step": 2}).seq == 2


def test_the_role_page_says_what_each_tool_allows(admin):
    page = admin.client.get("/admin/agent-roles/new/").text

    assert "start a run with an input" in page
    assert "a plan that is sent with a checkpoint" in page
