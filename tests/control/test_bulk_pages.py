from checkpoints.models import Job
from tests.cast import do_jobs
from tests.pages.counting import queries_for
from tests.pages.filling import csv_rows, fields, words

PREVIEW = "/jobs/bulk/?operation=rollback&version=+V2+"


def spoiled(agent, name):
    run = agent.start(name)
    agent.save(run, {"step": 2}, tags={"version": "v2"}).expect(201)
    agent.report(agent.claim(run, "send_sms", card_id="K-4410").expect(201))
    return run


def ask(reviewer, **typed):
    typed = {"reason": "Bad version", "understood": "on", **typed}
    return reviewer.client.post(PREVIEW, fields(reviewer.client.get(PREVIEW)) | typed)


def free(set_policy):
    set_policy({"name": "All", "action": "*", "approvals": 0})


def test_a_rollback_of_many_from_preview_to_report(agent, reviewer, colleague, set_policy):
    free(set_policy)
    run = spoiled(agent, "alert-1")
    agent.save(agent.start("born-bad", input=None), {}, tags={"version": "v2"})
    preview = words(reviewer.client.get(PREVIEW))
    assert all(each in preview for each in ("Roll back 1 run", "Stop 1 run", "send_sms (1)"))
    unticked = ask(reviewer, understood="")
    assert (unticked.status_code, "Bad version" in unticked.text) == (400, True)

    job = ask(reviewer).url
    assert "someone else must approve" in words(reviewer.client.get(job))
    assert "send_sms (1)" in words(colleague.client.get(job))
    colleague.client.post(job, {"answer": "approve", "resume": "on"})
    poll = {"path": f"{job}progress/", "headers": {"HX-Request": "true"}}
    assert "Waiting for a worker" in words(colleague.client.get(**poll))
    do_jobs()
    assert colleague.client.get(**poll)["HX-Refresh"] == "true"
    assert reviewer.run(run).status == "running"
    report = csv_rows(colleague.client.get(job, {"format": "csv"}))
    assert [(row["Outcome"], row["Actions that stay done"]) for row in report] == [
        ("Rolled back; its resume was approved", "Send SMS: K-4410 (done)"),
        ("Stopped", ""),
    ]


def test_a_declined_job_says_who_and_why(agent, reviewer, colleague, admin, set_policy):
    free(set_policy)
    spoiled(agent, "alert-1")
    job = ask(reviewer).url
    colleague.client.post(job, {"answer": "cancel", "reason": "Too wide"})
    page = words(reviewer.client.get(job))
    assert "reviewer-2 cancelled it" in page
    assert "Too wide" in page
    assert colleague.client.post(job, {"answer": "approve"}).status_code == 409
    listed = csv_rows(reviewer.client.get("/jobs/?status=cancelled&format=csv"))
    assert [row["Reason"] for row in listed] == ["Bad version"]
    assert not csv_rows(admin.client.get("/jobs/?status=cancelled&format=csv"))


def test_more_runs_and_jobs_take_no_more_queries(agent, reviewer, set_policy):
    free(set_policy)
    counts = []
    for names in (range(1), range(1, 8)):
        for name in names:
            spoiled(agent, f"alert-{name}")
        pages = (PREVIEW, ask(reviewer).url, "/jobs/")
        counts.append([queries_for(reviewer, address) for address in pages])
    assert counts[0] == counts[1]


def test_the_pages_of_one_rollback_and_of_four_eyes(agent, run, reviewer, admin):
    agent.save(run, {"step": 2})
    job = reviewer.roll_back(run, to=1).expect(202)
    do_jobs()
    assert "Checkpoint 3 holds that state" in words(reviewer.client.get(f"/jobs/{job.job_id}/"))
    job = admin.put("tenants/retail/four-eyes", on=False).expect(202)
    assert "Turn four eyes off" in words(reviewer.client.get(f"/jobs/{job.job_id}/"))


def test_an_admin_suspends_an_agent_and_lifts_that_but_previews_no_runs(agent, run, admin):
    typed = {"suspend-agent": agent.row.id, "suspend-reason": "It loops"}
    assert "It loops" in words(admin.client.post("/suspensions/", typed, follow=True))
    assert agent.save(run, {}).refusal == (403, "agent_suspended")
    admin.client.post(f"/suspensions/{agent.row.id}/lift/", {"reason": "Mended"})
    assert agent.save(run, {}).http == 201
    assert admin.client.get(PREVIEW).status_code == 403


def test_a_selection_that_cannot_work_says_why(reviewer, run):
    for query, said in [
        ("operation=stop", "at least one filter"),
        ("operation=stop&model=x", "No run carries this model"),
        ("operation=stop&since=2026-02-02&until=2026-02-01", "before the first day"),
        ("operation=rollback&since=2026-02-02", "Name the model, version or rule"),
    ]:
        page = reviewer.client.get(f"/jobs/bulk/?{query}")
        assert (page.status_code, said in words(page)) == (400, True)
    assert not Job.objects.exists()
