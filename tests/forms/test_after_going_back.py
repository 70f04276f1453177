"""What the server answers after Back, given the headers that a browser sends."""

from tests import cast
from tests.administration.steps import hidden_fields, snippet
from tests.forms.steps import Form, address_of
from tests.pages.filling import words

BACK = {"HTTP_SEC_FETCH_DEST": "document"}
CLICK = {**BACK, "HTTP_SEC_FETCH_USER": "?1"}
RETENTION = "/admin/retention/?tenant=retail"


def test_a_double_click_then_back_and_a_third_click_make_one_key(admin, agent):
    browser, address = admin.client, f"/admin/agents/{agent.row.id}/"
    browser.defaults = CLICK
    form = Form(browser, address, do="key")
    form.send_and_drop_the_answer()
    key = snippet(form.send(), "key")

    browser.defaults = BACK
    form = Form(browser, address, do="key")
    browser.defaults = CLICK

    assert snippet(form.send(), "key") == key
    assert agent.row.keys.count() == 2


def test_back_to_a_retention_preview_tells_ones_own_proposal_from_anothers(tenant, admin):
    preview = Form(admin.client, RETENTION, days="30").send()
    proposal = Form(admin.client, RETENTION, **hidden_fields(preview), days="30", propose="")
    assert address_of(proposal.send()) == tenant.jobs.get().get_absolute_url()

    back = words(admin.client.get(address_of(preview), follow=True))

    assert "You have proposed these periods already." in back
    assert "changed meanwhile" not in back

    other = cast.Person(tenant, "admin-2", "admin")
    other.put("tenants/retail/retention", days=30).expect(202)
    assert "changed meanwhile" in words(admin.client.get(address_of(preview), follow=True))
