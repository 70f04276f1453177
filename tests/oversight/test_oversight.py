import html
import re
import subprocess
from datetime import timedelta

from django.utils import timezone

from checkpoints.models import Review, Run, Sample
from tests.pages.counting import queries_for
from tests.pages.filling import csv_rows, words


def table(person, name):
    return csv_rows(person.client.get("/oversight/", {"format": "csv", "table": name}))


def ask(agent, name, ago=timedelta()):
    review = agent.claim(agent.start(name), "refund", amount=5).review
    Review.objects.filter(id=review.review_id).update(created_at=timezone.now() - ago)
    return review


def draw(reviewer, size):
    days = {"since": "2020-01-01", "until": "2999-01-01"}
    return reviewer.client.post("/oversight/samples/", days | {"size": size}).url


def test_the_figures_count_decisions_and_the_backlog(agent, reviewer, auditor, time_machine):
    time_machine.move_to(timezone.now().replace(hour=12) - timedelta(days=1), tick=False)
    opened, unopened, edited, rejected, _ = (ask(agent, n, timedelta(days=2)) for n in "abcde")
    reviewer.review(opened)
    reviewer.approve(opened).expect(201)
    few = queries_for(auditor, "/oversight/")
    reviewer.approve(unopened).expect(201)
    reviewer.edit(edited, amount=4).expect(201)
    reviewer.reject(rejected).expect(201)
    time_machine.shift(1)
    assert queries_for(auditor, "/oversight/") == few
    assert [list(row.values()) for row in table(auditor, "reviewer")] == [
        ["reviewer-1", "2", "1", "1", "0", "1", "172800"]
    ]
    assert [row["Review id"] for row in table(auditor, "quick")] == [opened.review_id]
    assert [row["Waiting at the end"] for row in table(auditor, "backlog")[-4:]] == list("0551")
    assert "reviewers made 4 decisions" in words(auditor.client.get("/oversight/"))


def test_restricted_runs_are_not_counted_without_a_grant(agent, reviewer, auditor):
    reviewer.approve(ask(agent, "a")).expect(201)
    ask(agent, "b")
    assert len(table(auditor, "agent")) == 1
    Run.objects.update(restricted=True)
    assert table(auditor, "agent") == []
    assert {row["Most waiting at once"] for row in table(auditor, "backlog")} == {"0"}


def test_a_period_that_cannot_be_shown_says_why(auditor):
    for since, said in [("2001-01-01", "366 days"), ("2999-01-01", "not come"), ("1/2/26", "year")]:
        page = auditor.client.get("/oversight/", {"since": since})
        assert (page.status_code, said in words(page)) == (400, True)


def test_the_pages_recipe_draws_the_same_sample(agent, reviewer, auditor, tmp_path):
    for name in range(12):
        agent.start(f"alert-{name}")
    sample = draw(reviewer, 4)
    assert queries_for(auditor, sample) == queries_for(auditor, draw(reviewer, 12))
    agent.start("later")
    drawn = [row["Run id"] for row in csv_rows(auditor.client.get(sample, {"format": "csv"}))]
    Run.objects.filter(id=drawn[1]).update(restricted=True)

    page = auditor.client.get(sample)
    assert "Drawn from 11 runs" in words(page)
    assert "give these same runs" in words(page)
    (tmp_path / "population.txt").write_bytes(auditor.client.get(f"{sample}population/").content)
    recipe = html.unescape(re.search(r'id="redraw">(.*?)</pre>', page.text, re.S)[1])
    again = subprocess.check_output(["sh", "-c", recipe], cwd=tmp_path, text=True)
    assert [line.split()[-1] for line in again.splitlines()] == [drawn[0], *drawn[2:]]
    Sample.objects.update(seed="0")
    assert "was altered" in words(auditor.client.get(f"/oversight/samples/{last().id}/"))


def last():
    return Sample.objects.latest("created_at")


def test_a_mark_needs_a_reason_is_logged_and_the_last_counts(run, reviewer):
    sample = draw(reviewer, 5)
    typed = {"run": last().drawn.get().id, "mark": "pass"}
    assert reviewer.client.post(sample, typed).status_code == 400
    reviewer.client.post(sample, typed | {"reason": "Sound"})
    reviewer.client.post(sample, typed | {"mark": "fail", "reason": "Missed a rule"})
    assert reviewer.events(run).count("run.quality_marked") == 2
    assert "Pass, replaced Sound" in words(reviewer.client.get(sample))
    listed = csv_rows(reviewer.client.get("/oversight/samples/?format=csv"))[0]
    assert (listed["Passed"], listed["Failed"]) == ("0", "1")
