"""A form that was opened before someone else's change does not undo that change."""

import pytest

from tenants.models import Tool, Webhook
from tenants.reading.addresses import read_origins
from tenants.services.webhooks import add_webhook
from tests import cast
from tests.administration.steps import at_once, connect, on_agent, remove, set_roles
from tests.cast import rule
from tests.pages.desk import CARD, words
from tests.pages.editing import edit, editing_forms, opened
from tests.policy.editing import DRAFT, open_preview, open_rule, send


def shown_again(answer, *said, do=None):
    """The form on the page that refused it."""
    assert answer.status_code == 409
    assert [each for each in said if each not in words(answer)] == []
    return next(form for form in editing_forms(answer) if do in (None, form.get("do")))


def test_a_stale_form_gives_no_role_back_and_keeps_the_new_tick(
    admin, other_admin, reviewer, tenant
):
    set_roles(admin, reviewer, "reviewer", "reveal")
    page = f"/admin/people/{reviewer.row.id}/"
    stale = opened(admin.client, page)
    set_roles(other_admin, reviewer, "reviewer")

    answer = admin.client.post(page, stale | {"roles": ["reviewer", "reveal", "auditor"]})

    again = shown_again(answer, "The roles changed meanwhile", "Roles: removed May reveal.")
    assert reviewer.row.granted_in(tenant) == {"reviewer"}
    assert admin.client.post(page, again).status_code == 302
    assert reviewer.row.granted_in(tenant) == {"reviewer", "auditor"}


def test_a_field_that_was_left_alone_takes_the_new_value(
    admin, other_admin, agent, other_agent, tenant
):
    page = connect(admin, agent)
    stale = opened(admin.client, page)
    both = [agent.row.id, other_agent.row.id]
    edit(other_admin.client, page, {"name": f"Cards {CARD}", "agents": both})

    answer = admin.client.post(page, stale | {"agents": []})

    again = shown_again(answer, "before “Cards”.", "Agents: added dispute-resolver.")
    assert CARD not in words(answer)
    admin.client.post(page, again)
    network = tenant.networks.get()
    assert (network.name, list(network.agents.all())) == (f"Cards {CARD}", [other_agent.row])


def test_a_field_that_both_changed_keeps_what_was_typed(admin, other_admin):
    page = "/admin/settings/"
    stale = opened(admin.client, page, "rename")
    edit(other_admin.client, page, {"do": "rename", "name": "<b>Cards"})

    answer = admin.client.post(page, stale | {"name": "Loans"})

    again = shown_again(answer, "Name: now “<b>Cards”, before “Retail banking”.", do="rename")
    assert again["name"] == "Loans"
    edit(other_admin.client, page, {"do": "rename", "name": "Debit cards"})
    shown_again(admin.client.post(page, again), "now “Debit cards”")


def test_a_stale_form_lifts_no_restriction_and_gives_no_tool_back(
    admin, other_admin, agent, reviewer, colleague, tenant
):
    admin.client.post("/admin/agent-roles/new/", {"name": "Savers", "tools": Tool.values})
    role = tenant.agent_roles.get(name="Savers")
    page, role_page = f"/admin/agents/{agent.row.id}/", f"/admin/agent-roles/{role.id}/"
    restrict, assign = (opened(admin.client, page, do) for do in ("restrict", "role"))
    tools = opened(admin.client, role_page)
    on_agent(other_admin, agent, "restrict", people=[reviewer.row.id, colleague.row.id])
    on_agent(other_admin, agent, "role", role_id=role.id)
    edit(other_admin.client, role_page, {"name": "Savers", "tools": [Tool.SAVE, Tool.RESTORE]})

    shown_again(admin.client.post(page, restrict), "added reviewer-1, reviewer-2.")
    shown_again(admin.client.post(page, assign), "Role: now Savers, before All tools.")
    shown_again(admin.client.post(role_page, tools), "Tools: removed", "“Fork runs”")
    assert reviewer.run(run := agent.start()).restricted
    assert agent.claim(run, "refund").refusal == (403, "tool_not_assigned")


def test_a_ticked_person_who_has_left_is_named(admin, other_admin, reviewer, colleague):
    team = admin.make_team("Seniors", reviewer, colleague)
    page = f"/admin/teams/{team.id}/"
    stale = opened(admin.client, page)
    remove(other_admin, colleague)

    answer = admin.client.post(page, stale | {"name": "Elders"})

    again = shown_again(answer, "Members: removed reviewer-2.")
    assert admin.client.post(page, again).status_code == 302
    assert list(admin.tenant.teams.get(name="Elders").members) == [reviewer.row]


def test_a_stale_form_sends_no_webhook_back_to_its_old_address(admin, other_admin, settings):
    # No worker runs here, so nothing is sent.
    host = "http://127.0.0.1:9"
    settings.WEBHOOK_HOSTS = read_origins(host)
    hook = add_webhook(admin.tenant, actor=admin.row, address=f"{host}/a", events=["job.done"])
    page = f"{hook.get_absolute_url()}change/"
    stale = opened(admin.client, page)
    edit(other_admin.client, page, {"address": f"{host}/b?token=first", "events": "job.done"})

    answer = admin.client.post(page, stale | {"events": "job.failed"})

    again = shown_again(answer, "The webhook changed meanwhile", f"before “{host}/a”")
    edit(other_admin.client, page, {"address": f"{host}/b?token=second", "events": "job.done"})
    answer = admin.client.post(page, again)
    admin.client.post(page, shown_again(answer, "The token in the address was changed."))
    hook = Webhook.objects.get()
    assert (hook.whole_address, hook.events) == (f"{host}/b?token=second", ["job.failed"])


def test_another_tab_does_not_undo_a_change_of_profile(admin):
    page = "/accounts/profile/"
    stale = opened(admin.client, page)
    admin.client.post(page, stale | {"email": "admin-1@bank.example"})

    answer = admin.client.post(page, stale | {"time_zone": "Asia/Tokyo"})

    admin.client.post(page, shown_again(answer, "Email: now “admin-1@bank.example”, before none."))
    admin.row.refresh_from_db()
    assert (admin.row.email, admin.row.time_zone) == ("admin-1@bank.example", "Asia/Tokyo")


def test_a_proposal_does_not_replace_one_that_its_author_never_saw(admin, other_admin, tenant):
    page = "/admin/settings/"
    stale = opened(admin.client, page, "turn_off")
    edit(other_admin.client, page, {"do": "turn_off"})

    answer = admin.client.post(page, stale | {"reason": "Alone"})

    again = shown_again(answer, "The open proposal: now one by admin-2", do="turn_off")
    assert again["reason"] == "Alone"
    assert tenant.jobs.get().status == "awaiting_approval"


def test_a_stale_retention_does_not_drop_an_agents_longer_period(
    admin, other_admin, reviewer, agent, tenant
):
    page, own = "/admin/retention/", f"agent-{agent.row.id}"
    preview = admin.client.post(page, opened(admin.client, page) | {"days": "30"}, follow=True)
    [stale] = editing_forms(preview)
    kept = other_admin.put("tenants/retail/retention", days=90, overrides={agent.row.name: 3650})
    reviewer.approve_job(kept.expect(202)).expect(200)
    cast.do_jobs()

    answer = admin.client.post(page, stale | {"propose": ""})

    again = shown_again(answer, "now 90 days, before for ever.", "fraud-triage: now 3,650 days")
    assert (again["days"], again[own], tenant.jobs.count()) == ("30", "3650", 1)


def test_a_rule_that_came_into_force_meanwhile_is_not_overwritten_unseen(admin, set_policy, tenant):
    set_policy(rule("pay", 1, name="Pay"))
    page = send(admin, open_rule(admin, "Pay"), {"deadline": "2"}, do="read")
    set_policy(rule("pay", 2, name="Pay"))

    page = send(admin, send(admin, page, do="read"), do="save")

    assert "The rule changed meanwhile" in words(page)
    assert "needs two approvals" in words(page)
    assert "Changed" not in words(admin.client.get(DRAFT))
    assert "due within 2 hours" in words(send(admin, page, do="save"))


def test_a_preview_names_the_rule_that_changed_in_another_tab(admin, set_policy):
    set_policy(rule("pay", 1, name="Pay"), rule("refund", 1, name="Refund"))
    send(admin, open_rule(admin, "Pay"), {"outcome": "2"}, do="save")
    preview = open_preview(admin)
    send(admin, open_rule(admin, "Refund"), {"outcome": "0"}, do="save")

    answer = send(admin, preview, {"reason": "Stricter"}, do="propose")

    assert shown_again(answer, "The rule “Refund” was changed.")["reason"] == "Stricter"
    assert "“Pay” was" not in words(answer)


@pytest.mark.parametrize("based_on", ["", "damaged"])
def test_a_form_without_its_basis_saves_nothing_unseen(admin, reviewer, tenant, based_on):
    page = f"/admin/people/{reviewer.row.id}/"

    answer = admin.client.post(page, {"roles": "auditor", "based_on": based_on})

    again = shown_again(answer, "Roles: now Reviewer.")
    assert reviewer.row.granted_in(tenant) == {"reviewer"}
    assert admin.client.post(page, again).status_code == 302


def test_of_racing_saves_just_one_passes(transactional_db, tenant):
    admins = [cast.Person(tenant, f"admin-{number}", "admin") for number in range(4)]
    form = opened(admins[0].client, "/admin/settings/", "rename")

    def rename(admin):
        return lambda: admin.client.post("/admin/settings/", form | {"name": admin.row.username})

    statuses = [answer.status_code for answer in at_once(*map(rename, admins))]

    assert sorted(statuses) == [302, 409, 409, 409]
    tenant.refresh_from_db()
    assert tenant.name == f"admin-{statuses.index(302)}"
