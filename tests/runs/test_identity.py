from audit.models import Entry
from tenants.models import Tool
from tests import cast


def test_a_key_is_told_its_agent_its_tools_and_its_user(tenant):
    saver = cast.Agent.create(tenant, "saver", tools=[Tool.SAVE])
    pinned = cast.Agent(saver.row, user_id="u-17")

    assert saver.get("agent").user_id is None
    assert pinned.get("agent").response.json() == {
        "agent": "saver",
        "tenant": "retail",
        "tools": ["checkpoint_save"],
        "user_id": "u-17",
        "suspended": False,
        "replay_id": None,
    }


def test_a_suspended_agent_can_learn_that_and_the_read_is_logged(agent, reviewer):
    reviewer.post("tenants/retail/agents/fraud-triage/suspension", reason="Odd").expect(200)

    assert agent.get("agent").suspended is True
    entry = Entry.objects.latest("id")
    assert (entry.stream_id, entry.event) == (agent.row.stream_id, "list.read")


def test_a_call_with_a_key_touches_no_session_and_keeps_the_protective_headers(agent, reviewer):
    answer = reviewer.client.get("/api/v1/agent", headers={"Authorization": f"Bearer {agent.key}"})

    assert answer.status_code == 200
    assert not hasattr(answer.wsgi_request, "session")
    for header in ("Content-Security-Policy", "X-Frame-Options", "X-Content-Type-Options"):
        assert answer[header] == reviewer.client.get("/accounts/login/")[header]


def test_a_call_with_a_key_must_name_a_known_host(agent, client):
    headers = {"Authorization": f"Bearer {agent.key}", "Host": "elsewhere.example"}

    answer = client.get("/api/v1/agent", headers=headers)

    assert (answer.status_code, [*answer.json()["errors"]]) == (400, ["Host"])
