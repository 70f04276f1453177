import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.models import Job
from tests.cast import do_jobs
from tests.erasure.steps import answers, ask_for, carry_out, hold, hold_all
from tests.pages.editing import edit

CARD = "4111 1111 1111 1111"


def hidden_fields(page):
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    return {name: unescape(value) for name, value in found}


@pytest.fixture
def filed(agent):
    return agent.start(tags={"customer": "C-1", "case": "FR-1"}, input={"card": CARD})


def test_a_hold_placed_from_a_run_shows_on_its_pages_until_released(filed, reviewer, auditor):
    at = f"/runs/{filed.run_id}/"
    sent = {"what": "case-1", "reason": f"Dispute over {CARD}"}
    address = reviewer.client.post(f"{at}hold/", sent).url

    for path in (at, f"{at}case/", f"{at}customer/", "/holds/", address):
        page = auditor.client.get(path).text
        assert "on the case fr-1" in page.lower()
        assert "Dispute over" in page
        assert CARD not in page
    assert CARD not in auditor.client.get("/holds/", {"format": "csv"}).text
    assert "It is all on hold" in reviewer.client.get(f"{at}erase/").text

    assert reviewer.client.post(address, {"reason": ""}).status_code == 400
    reviewer.client.post(address, {"reason": "Settled"})
    assert "On hold" not in auditor.client.get(at).text
    assert "FR-1" in auditor.client.get("/holds/", {"status": "released"}).text


def test_a_customer_is_erased_by_preview_request_and_approval(agent, filed, reviewer, colleague):
    held = agent.start("alert-2", tags={"customer": "c-1"})
    hold(reviewer, held)
    preview = reviewer.client.post("/erasures/new/", {"scope": "customer", "reference": " c-1 "})
    assert "1 run would be erased" in preview.text
    assert not Job.objects.exists()

    job = reviewer.client.post("/erasures/new/", hidden_fields(preview) | {"reason": "Art. 17"}).url
    assert "For the customer “c-1”, 1 run would be erased." in colleague.client.get(job).text
    assert job in colleague.client.get("/").text
    colleague.client.post(job, {"answer": "approve"})
    do_jobs()

    assert "1 run was erased, and 1 run kept" in reviewer.client.get(job).text
    assert answers(reviewer, filed, held) == [410, 200]
    receipt = reviewer.client.get(f"/erasures/{Job.objects.get().id}/receipt.csv").text
    assert re.search(f"{filed.run_id},fraud-triage,.*,Erased,", receipt)


def test_only_the_retention_that_was_previewed_can_be_proposed(agent, run, admin, reviewer):
    draft = {"days": " 30 Days", f"agent-{agent.row.id}": "For ever"}
    preview = edit(admin.client, "/admin/retention/", draft)
    assert "No run would be removed now." in preview.text
    sent = draft | hidden_fields(preview) | {"propose": ""}

    assert (
        "Not proposed yet"
        in admin.client.post("/admin/retention/", sent | {"days": 3}, follow=True).text
    )
    refused = admin.client.post("/admin/retention/", sent | {"days": "3.650"})
    assert (refused.status_code, 'value="3.650"' in refused.text) == (400, True)
    job = admin.client.post("/admin/retention/", sent).url

    assert "What this would remove" in reviewer.client.get(job).text
    reviewer.client.post(job, {"answer": "approve"})
    do_jobs()
    in_force = admin.get("tenants/retail/retention")
    assert (in_force.days, in_force.overrides) == (30, {"fraud-triage": None})


def test_the_access_report_is_masked_logged_and_without_restricted_runs(
    agent, other_agent, filed, reviewer, colleague, auditor
):
    other_agent.start("dispute-7", tags={"customer": "c-1", "source": "Core banking"})
    agent.start("stranger", tags={"customer": "C-2"})
    secret = agent.start("sar-1", tags={"customer": "C-1"})
    reviewer.post(f"runs/{secret.run_id}/grants", people=["reviewer-2"]).expect(200, 201)
    agent.save(filed, {"card": CARD, "other": CARD}, label="Card checked").expect(201)
    colleague.run(filed)
    path = f"/runs/{filed.run_id}/access-report/"

    report = reviewer.client.get(path).text

    for held in ("alert-1", "dispute-7", "Core banking", "Card checked", "u-17", "reviewer-2"):
        assert held in report
    for other in ("stranger", "sar-1", CARD):
        assert other not in report
    assert "1 restricted run that you can see" in report
    assert "restricted run that" not in auditor.client.get(path).text
    assert reviewer.events(filed).count("access_report.read") == 2


def test_the_lists_take_as_many_queries_for_many_rows_as_for_few(agent, admin, reviewer, colleague):
    def queries_after_adding(name, count):
        for number in range(count):
            hold(reviewer, agent.start(f"{name}-{number}", tags={"customer": "C-1"}))
            hold_all(reviewer, "case", f"{name}-{number}")
            agent.start(f"{name}-{number}", "gone")
        carry_out(colleague, ask_for(reviewer, "user_id", "gone"))
        held, job = hold_all(reviewer, "customer", "C-1"), ask_for(reviewer, "user_id", "u-17")
        assert job.http == 409
        run = agent.start(f"{name}-free")
        job = ask_for(reviewer, "user_id", "u-17").expect(202)
        counts = []
        for path in ("/holds/", held.url, "/erasures/", job.url, f"{run.url}erase/?what=user_id"):
            with CaptureQueriesContext(connection) as queries:
                assert reviewer.client.get(path).status_code == 200
            counts.append(len(queries))
        carry_out(colleague, job)
        return counts

    assert queries_after_adding("few", 1) == queries_after_adding("many", 3)
