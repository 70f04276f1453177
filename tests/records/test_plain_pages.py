"""The auditor's and the admin's pages show nothing that is empty or beside the point."""

from tests.administration.steps import invite
from tests.cast import rule
from tests.pages.filling import words
from tests.policy.editing import DRAFT


def test_an_empty_list_offers_no_download(auditor, reviewer, run):
    for address in ("/holds/", "/holds/?status=released", "/erasures/"):
        assert "format=csv" not in auditor.client.get(address).text

    reviewer.post(f"runs/{run.run_id}/holds", reason="Sued").expect(201)
    page = auditor.client.get("/holds/")

    assert "format=csv" in page.text
    assert "sees its reference" not in words(page)


def test_a_holds_preview_does_not_say_that_nothing_is_held(reviewer, run):
    reviewer.post(f"runs/{run.run_id}/holds", reason="Sued").expect(201)

    page = reviewer.client.post("/holds/", {"scope": "case", "reference": "FR-1", "reason": "Sued"})

    assert "This is only a preview." in words(page)
    assert "Nothing is on hold" not in words(page)


def test_an_agent_in_no_network_lists_none(admin, agent):
    assert "<dt>Networks" not in admin.client.get(f"/admin/agents/{agent.row.id}/").text


def test_a_grantor_is_told_from_a_role_without_the_tables_head(admin):
    assert "Admin By the command line" in words(admin.client.get("/admin/access/"))


def test_unseen_flags_stay_off_error_pages_and_the_way_out(admin, auditor):
    invite(admin, "reviewer-9", "reviewer")

    assert "awaits an auditor" in words(auditor.client.get("/log/"))
    for address in ("/admin/people/", "/accounts/logout/", "/accounts/password/"):
        assert "awaits an auditor" not in words(auditor.client.get(address))


def test_removing_a_rule_from_a_draft_returns_to_that_rule(admin, set_policy):
    set_policy(rule("pay", 1, name="Pay"))
    [row] = admin.client.get(DRAFT).context["rows"]

    for act in ("remove", "undo"):
        address, _, place = admin.client.post(DRAFT, {act: row["key"]}).url.partition("#")
        assert f'id="{place}"' in admin.client.get(address).text
