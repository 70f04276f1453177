import html
import re
import subprocess

from checkpoints.models import Run, Sample
from tests.oversight.reading import figures, report_of, rows
from tests.pages.counting import queries_for
from tests.pages.filling import csv_rows, words
from tests.pages.forms import FormPage


def draw(reviewer, size):
    days = {"since": "2020-01-01", "until": "2999-01-01"}
    return reviewer.client.post("/oversight/samples/", days | {"size": size}).url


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


def test_a_mark_needs_a_reason_is_logged_and_the_last_seen_is_replaced(run, reviewer, colleague):
    sample = draw(reviewer, 5)
    typed = {"run": last().drawn.get().id, "mark": "pass"}
    stale = FormPage(colleague, sample)
    assert reviewer.client.post(sample, typed).status_code == 400
    reviewer.client.post(sample, typed | {"reason": "Sound"})
    stale.fill({"Reason": "Missed a rule"}).press("Fail")
    assert "reviewer-1 marked this as passed meanwhile" in stale.words
    assert reviewer.events(run).count("run.quality_marked") == 1
    stale.press("Fail")
    assert reviewer.events(run).count("run.quality_marked") == 2
    assert "Pass, replaced Sound" in words(reviewer.client.get(sample))
    listed = csv_rows(reviewer.client.get("/oversight/samples/?format=csv"))[0]
    assert (listed["Passed"], listed["Failed"]) == ("0", "1")
    report = report_of(reviewer)
    assert figures(report, "quality") == {"drawn": 1, "failed": 1}
    assert rows(report, "quality", "failed")["The whole run"]["reason"] == "Missed a rule"
