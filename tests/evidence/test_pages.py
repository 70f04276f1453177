import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.cast import do_jobs
from tests.evidence.packs import decoded, export, runs_in
from tests.selections.steps import previewed


def follow(page, words):
    [address] = re.findall(
        rf'(?:href|formaction)="([^"]+)"><svg[^>]*><path[^>]*></svg>{words}', page.text
    )
    return address


def made(person, address, **form):
    job = person.client.post(address, form)["Location"]
    do_jobs()
    return person.client.get(job)


def pack_from(person, job_page):
    answer = person.client.get(follow(job_page, "Download the pack"))
    assert re.fullmatch(
        r'attachment; filename="evidence-[-\w]+\.zip"', answer["Content-Disposition"]
    )
    assert "no-store" in answer["Cache-Control"]
    return answer.getvalue()


def test_an_auditor_exports_from_the_run_and_case_pages(case, auditor):
    first, second = case.first.run_id, case.second.run_id
    for page, runs in ((f"/runs/{first}/", {first}), (f"/runs/{first}/case/", {first, second})):
        address = follow(auditor.client.get(page), "Export evidence")

        assert "It takes the reveal role" in auditor.client.get(address).text
        assert runs_in(pack_from(auditor, made(auditor, address))) == runs


def test_a_refused_form_keeps_what_was_typed(run, revealer):
    typed = {"reveal": "on", "reason": " "}
    page = revealer.client.post(previewed(revealer, "export", run), typed)

    assert page.status_code == 400
    assert "This is required" in page.text
    assert re.search(r'name="reveal"[^>]* checked', page.text)


def test_a_colleague_is_told_why_a_revealed_pack_is_not_for_them(run, revealer, auditor):
    job_page = made(revealer, f"/runs/{run.run_id}/export/", reveal="on", reason="A complaint")

    assert b'{"step": 1}' in decoded(pack_from(revealer, job_page)).values()
    theirs = auditor.client.get(job_page.request["PATH_INFO"]).text
    assert "It takes the reveal role" in theirs
    assert "/pack/" not in theirs


def test_the_pages_need_no_more_queries_for_more_runs(agent, case, auditor):
    def queries():
        job = export(auditor, case="FR-1")
        with CaptureQueriesContext(connection) as asked:
            for address in (job.url, f"/runs/{case.first.run_id}/case/export/"):
                assert auditor.client.get(address).status_code == 200
        return len(asked)

    queries()
    few = queries()
    for number in range(3):
        agent.start(f"more-{number}", tags={"case": "FR-1"})

    assert queries() == few
