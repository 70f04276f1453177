"""An admin's or an operator's page says what goes with the thing that it removes."""

from django.urls import reverse

from tests.cast import do_jobs
from tests.pages.filling import words


def test_removing_a_person_or_a_team_names_the_memberships_that_end(admin, reviewer, colleague):
    team = admin.make_team("Fraud", reviewer, colleague)

    removal = words(admin.client.get(reverse("admin_removal", args=[reviewer.row.id])))

    assert "They leave the team Fraud." in removal
    assert "Its 2 members leave it" in words(admin.client.get(f"/admin/teams/{team.id}/"))


def test_suspending_a_tenant_says_that_its_retention_goes_on(operator, admin, reviewer):
    def warns():
        return "retention still destroys" in words(operator.client.get("/operator/tenants/retail/"))

    assert not warns()
    reviewer.approve_job(admin.put("tenants/retail/retention", days=30)).expect(200)
    do_jobs()
    assert warns()
