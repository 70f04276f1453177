from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Entry
from tenants.models import AgentKey
from tests import cast
from tests.administration.steps import holder_of, logged, on_agent, on_key, snippet
from tests.pages.desk import let_pass, words
from tests.pages.editing import edit
from tests.pages.filling import fields
from tests.records.story import damage


def save(caller, user_id="u-17"):
    return caller.post("checkpoints", user_id=user_id, state=1)


def test_a_key_is_shown_once(admin, tenant):
    made = admin.client.post("/admin/agents/new/", {"agent": " loans "})
    secret, key = snippet(made, "key"), AgentKey.objects.get()

    assert save(holder_of(made)).http == 201
    assert secret in snippet(made, "curl")
    assert "no-store" in made["Cache-Control"]
    for path in (f"agents/{key.agent_id}/", f"keys/{key.id}/", "access/", "access/?format=csv"):
        page = admin.client.get(f"/admin/{path}").text
        assert f"ending {secret[-4:]}" in page
        assert secret not in page
        assert key.hashed not in page
    assert secret not in str([dict(admin.client.session), [e.content for e in Entry.objects.all()]])


def test_a_key_expires(admin, agent, time_machine):
    caller = holder_of(on_agent(admin, agent, "key", lifetime=30))
    let_pass(time_machine, days=29)
    assert save(caller).http == 201

    let_pass(time_machine, days=1)

    assert "has expired" in save(caller).expect(401).detail
    assert save(agent).http == 201


def test_a_revoked_key_is_refused_at_once(admin, agent):
    save(agent).expect(201)

    on_key(admin, agent, "revoke", reason="Leaked")

    assert "was revoked" in save(agent).expect(401).detail
    assert agent.row.stream.entries.latest("seq").event == "request.refused"
    assert on_key(admin, agent, "rotate", overlap=24).status_code == 409
    assert damage() == ""


def test_both_keys_work_during_a_rotation_and_the_pin_stays(admin, agent, time_machine):
    agent.row.keys.all().update(user_id="u-17")
    new = holder_of(on_key(admin, agent, "rotate", overlap=1))
    assert [save(agent).http, save(new).http, save(new, "u-18").http] == [201, 201, 403]
    assert "This key was replaced" in words(on_key(admin, agent, "rotate", overlap=168))

    let_pass(time_machine, hours=1)

    assert [save(agent).http, save(new).http] == [401, 201]


def test_the_example_of_a_pinned_key_uses_its_user(admin, agent):
    made = on_agent(admin, agent, "key", user_id="o'neil")

    assert 'waypost.restore("o\'neil")' in snippet(made, "python")
    assert [save(holder_of(made), user).http for user in ("o'neil", "u-1")] == [201, 403]


def test_last_use_is_not_written_on_every_request(agent, time_machine):
    def writes():
        with CaptureQueriesContext(connection) as queries:
            agent.get("runs").expect(200)
        return sum('UPDATE "tenants_agentkey"' in query["sql"] for query in queries)

    assert [writes(), writes()] == [1, 0]
    first = AgentKey.objects.get().last_used_at
    let_pass(time_machine, minutes=5)
    assert [writes(), writes()] == [1, 0]
    assert AgentKey.objects.get().last_used_at > first


def test_a_role_sets_the_tools_of_all_who_have_it(admin, agent, run, tenant):
    admin.client.post("/admin/agent-roles/new/", {"name": "Savers", "tools": "checkpoint_save"})
    role = tenant.agent_roles.get(name="Savers")
    address = f"/admin/agent-roles/{role.id}/"
    on_agent(admin, agent, "role", role_id=role.id)
    assert (save(agent).http, agent.resume(run).code) == (201, "tool_not_assigned")

    edit(admin.client, address, {"name": "Readers", "tools": "checkpoint_restore"})

    assert (save(agent).code, agent.resume(run).http) == ("tool_not_assigned", 200)
    assert logged("agent.role_changed") == [
        "admin-1 changed the agent role Savers (checkpoint_save) to Readers (checkpoint_restore)"
    ]
    assert admin.client.post(address, {"do": "delete"}).status_code == 409
    on_agent(admin, agent, "role")
    assert admin.client.post(address, {"do": "delete"}).status_code == 302
    assert damage() == ""


def test_an_agent_is_suspended_from_its_page(admin, agent):
    on_agent(admin, agent, "suspend", reason="A bug")
    assert save(agent).code == "agent_suspended"
    on_agent(admin, agent, "lift", reason="Mended")
    assert save(agent).http == 201


def test_turning_four_eyes_off_awaits_a_second_person(admin, reviewer, tenant):
    edit(admin.client, "/admin/settings/", {"do": "rename", "name": " Cards "})
    job = edit(admin.client, "/admin/settings/", {"do": "turn_off"}).url
    cast.do_jobs()
    assert "awaits a second person" in words(admin.client.get("/admin/settings/"))

    reviewer.client.post(job, {"answer": "approve"})
    cast.do_jobs()

    assert logged("tenant.settings_changed") == [
        "admin-1 changed the name from Retail banking to Cards",
        "admin-1 changed four eyes from on to off",
    ]
    assert damage() == ""


def test_rotating_offers_the_lifetime_that_the_key_had(admin, agent):
    for lifetime in ("30", "90", "365", ""):
        on_agent(admin, agent, "key", lifetime=lifetime)
        key = agent.row.keys.latest("created_at")

        assert fields(admin.client.get(f"/admin/keys/{key.id}/"))["lifetime"] == lifetime
