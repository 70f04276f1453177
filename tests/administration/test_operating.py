import csv

from django.test import Client

from audit.actors import COMMAND_LINE
from tenants.models import Tenant
from tests import cast
from tests.administration.steps import invite, join, link_on
from tests.pages.desk import words
from tests.records.story import damage

RETAIL = "/operator/tenants/retail/"


def invite_admin(operator, invitee, page=RETAIL):
    return operator.client.post(page, {"do": "invite", "invitee": invitee})


def test_an_operator_creates_a_tenant_and_invites_its_first_admin(operator):
    assert operator.client.get("/").url == "/operator/"
    page = operator.client.post("/operator/", {"name": "Private Bank"}).url
    browser = Client()

    join(link_on(invite_admin(operator, "their admin", page)), "admin-9", browser)

    assert "admin-9 (you)" in words(browser.get("/", follow=True))
    assert not Tenant.objects.get(slug="private-bank").flags.exists()
    assert damage() == ""


def test_an_operator_cannot_invite_themselves(operator, tenant):
    assert "cannot invite themselves" in words(invite_admin(operator, " Operator-1"))

    assert operator.client.post(link_on(invite_admin(operator, "someone"))).status_code == 403
    assert not operator.row.granted_in(tenant)


def test_an_operator_cannot_keep_a_spare_link(operator, tenant):
    spare, _ = (link_on(invite_admin(operator, name)) for name in ("spare", "their admin"))
    assert join(spare, "spare-1").status_code == 404


def test_usage_is_counted_without_restricted_runs(operator, agent, run, reviewer, colleague):
    agent.save(run, "x" * 998)
    hidden = agent.start("hidden")
    reviewer.client.post(f"/runs/{hidden.run_id}/restrict/", {"people": "reviewer-2"})

    rows = csv.DictReader(operator.client.get("/operator/?format=csv").text.splitlines())

    row = next(row for row in rows if row["Short name"] == "retail")
    assert [row[name] for name in ("People", "Agents", "Runs", "Checkpoints")] == list("2112")
    assert int(row["Bytes of states as saved"]) == 1000 + len('{"step": 1}')
    assert 0 < int(row["Bytes of states as stored"]) < 1000


def test_a_suspended_tenant_is_refused_and_loses_nothing(operator, admin, agent, run, reviewer):
    link = invite(admin, "someone", "auditor")

    operator.client.post(RETAIL, {"do": "suspend", "reason": "Wound up"})

    assert agent.save(run, 2).refusal == reviewer.get("runs").refusal == (403, "tenant_suspended")
    assert reviewer.stop(run).code == "tenant_suspended"
    for page in (reviewer.client.get("/"), admin.client.get("/admin/people/"), join(link, "new-1")):
        assert "Retail banking is suspended. Nothing in it is lost." in words(page)
    assert reviewer.client.post("/accounts/logout/").status_code == 302
    assert damage() == ""

    operator.client.post(RETAIL, {"do": "lift", "reason": "Back in business"})

    assert agent.save(run, 2).seq == 2
    assert admin.client.get("/admin/people/").status_code == 200


def test_a_suspension_leaves_a_persons_other_tenants_alone(operator, tenant, outsider):
    cast.grant_roles(outsider.row, tenant, [cast.Role.ADMIN], actor=cast.COMMAND_LINE)

    operator.client.post(RETAIL, {"do": "suspend", "reason": "Wound up"})

    assert "is suspended" in words(outsider.client.get("/admin/people/?tenant=retail"))
    assert outsider.client.get("/admin/people/?tenant=wealth").status_code == 200


def test_whoever_has_another_tenant_is_told_of_a_suspension(operator, reviewer, other_tenant):
    cast.grant_roles(reviewer.row, other_tenant, [cast.Role.REVIEWER], actor=COMMAND_LINE)
    said = "The tenant Retail banking is suspended."

    def switch(do):
        operator.client.post("/operator/tenants/retail/", {"do": do, "reason": "Unpaid"})

    switch("suspend")
    reviewer.client.get("/", headers={"HX-Request": "true"})
    first, second = reviewer.client.get("/"), reviewer.client.get("/")

    assert first.context["tenant"] == other_tenant
    assert (said in words(first), said in words(second)) == (True, False)
    assert 'Retail banking <span class="badge danger">Suspended' in second.text
    assert said in words(reviewer.client.get("/?tenant=retail"))
    switch("lift")
    assert "Suspended" not in reviewer.client.get("/").text
    switch("suspend")
    assert said in words(reviewer.client.get("/"))
