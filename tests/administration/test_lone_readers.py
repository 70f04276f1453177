"""Nobody is left alone with an agent's restricted runs unless the admin was told first."""

import pytest

from tenants.models import Role
from tests.administration.steps import on_agent
from tests.pages.desk import words
from tests.pages.forms import FormPage

ALONE = "reviewer-1 would be alone with the restricted runs of the agent fraud-triage."


@pytest.fixture
def named(admin, agent, reviewer, colleague):
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, colleague.row.id])


def removal(admin, person):
    return FormPage(admin, f"/admin/people/{person.row.id}/remove/")


def test_removing_the_second_reader_warns_first_and_tells_the_rest_afterwards(
    named, tenant, admin, agent, reviewer, colleague
):
    run = agent.start()
    page = removal(admin, colleague)
    assert ALONE in page.words

    page.press("Remove reviewer-2")

    assert "left reviewer-1 alone with the restricted runs" in tenant.flags.get().what
    assert "Needs a second reader" in words(admin.client.get("/admin/agents/"))
    assert "Nobody else can see it" in words(reviewer.client.get(f"/runs/{run.run_id}/"))
    assert "Nobody could see the restricted runs of the agent" in removal(admin, reviewer).words


def test_taking_the_second_readers_last_reading_role_asks_first(named, tenant, admin, colleague):
    page = FormPage(admin, f"/admin/people/{colleague.row.id}/")

    page.untick("Reviewer").tick("Admin").press("Save the roles")

    assert ALONE in page.words
    assert colleague.row.granted_in(tenant) == {Role.REVIEWER}
    page.press("Save the roles anyway")
    assert colleague.row.granted_in(tenant) == {Role.ADMIN}


def test_no_warning_tells_an_admin_of_a_run_that_was_restricted_by_hand(
    admin, run, reviewer, colleague
):
    before = removal(admin, colleague).words
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)

    assert removal(admin, colleague).words == before


def test_with_two_readers_left_there_is_no_warning(admin, agent, reviewer, colleague, auditor):
    on_agent(admin, agent, "restrict", people=[reviewer.row.id, colleague.row.id, auditor.row.id])

    assert "would be alone" not in removal(admin, colleague).words
