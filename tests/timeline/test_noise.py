"""What only a machine did stays in the log, and what repeats is told once."""

from tests.pages.runs import page, read


def timeline(person, run, **query):
    return read(person, page(run), **query).rpartition("Timeline")[2]


def test_a_worker_that_takes_over_is_in_the_log_and_not_on_the_timeline(agent, reviewer, run):
    agent.save(run, {"step": 2})
    agent.resume(run)

    for query in ({}, {"whole": 1}, {"format": "csv"}):
        text = reviewer.client.get(page(run), query).text
        assert [word for word in ("Resumed", "Took over", " lease") if word in text] == []
    assert "It took over from a worker" in read(reviewer, "/log/", run=run.run_id)


def test_a_recorded_result_is_told_only_once_and_after_going_back(agent, reviewer, colleague, run):
    def fetch_twice():
        for _ in range(2):
            agent.resume(run).expect(200)
            assert agent.claim(run, "refund").status == "done"
        return timeline(reviewer, run).count("Got the recorded result")

    agent.save(run, {"step": 2})
    reviewer.approve(agent.claim(run, "refund").review)
    agent.report(agent.claim(run, "refund"), result="paid")
    assert fetch_twice() == 0
    reviewer.rewind(run, colleague)
    assert fetch_twice() == 1


def test_rows_that_repeat_are_one_on_the_screen_and_whole_in_a_report(reviewer, run):
    for text in ("Rang them", "Rang them", "Rang them", "They rang back"):
        reviewer.post(f"runs/{run.run_id}/notes", text=text).expect(201)

    shown = timeline(reviewer, run)

    assert (shown.count("Rang them"), "3 times" in shown, "They rang" in shown) == (1, True, True)
    assert timeline(reviewer, run, whole=1).count("Rang them") == 3


def test_a_question_is_not_told_as_a_resume(agent, reviewer, run):
    agent.ask(run, "Which income?", question="Form or payslip?").expect(201)

    assert "Asked a question" in timeline(reviewer, run)
    assert "review of the agent’s question" in read(reviewer, "/log/", run=run.run_id)


def test_a_users_timeline_names_the_run_of_each_row_only_if_there_are_several(agent, reviewer, run):
    name = f"{agent.row.name} · {run.name}"
    assert name not in read(reviewer, page(run, "user/"))
    agent.start("alert-2")
    assert name in read(reviewer, page(run, "user/"))
