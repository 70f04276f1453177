import hashlib
import html
import re
import subprocess
import uuid
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.gate.queries.draws import is_drawn, seed_of
from checkpoints.models import ActionDraw, ActionMark
from tests.cast import do_jobs, rule
from tests.oversight.reading import figures, report_of, rows
from tests.pages.filling import csv_rows, words
from tests.pages.forms import FormPage
from tests.records.story import damage

CARD = "4111111111111111"


@pytest.fixture
def sampling(set_policy):
    """All small refunds are checked, half of the credits, and no look-up."""
    set_policy(
        rule("refund", 0, ("/amount", "<=", 500), name="Small refunds", sample_percent=100),
        rule("credit", 0, name="Credits", sample_percent=50),
        rule("look_up", 0, name="Look-ups"),
    )


def do(agent, run, name, key=None, **params):
    claim = agent.claim(run, name, key=key, **params).expect(201)
    agent.report(claim).expect(200, 201)
    return claim


def mark(person, claim, passed, reason="Looked at it"):
    return person.post(f"actions/{claim.action_id}/quality-marks", passed=passed, reason=reason)


def draws(person, **filters):
    return person.get("tenants/retail/draws", limit=200, **filters).expect(200).results


def test_a_reviewer_finds_a_drawn_action_in_the_queue_and_fails_it(
    sampling, agent, run, reviewer, auditor
):
    first, second = (do(agent, run, "refund", key, amount=n) for key, n in (("a", 5), ("b", 6)))
    do(agent, run, "look_up")
    agent.claim(run, "refund", amount=900).expect(202)
    page, other_page = (f"/actions/{each.action_id}/" for each in (first, second))
    queue = reviewer.client.get("/?kind=checks")
    assert re.findall(r'href="(/actions/[^"?]+)', queue.text)[-2:] == [page, other_page]
    assert "Quality checks 2" in words(queue)
    assert "fell in the 100%" in words(reviewer.client.get(page))

    assert auditor.client.post(page, {"mark": "pass", "reason": "Fine"}).status_code == 403
    assert reviewer.client.post(page, {"mark": "fail"}).status_code == 400
    assert reviewer.client.post(page, {"mark": "pass", "reason": "Fine"}).url == other_page
    mark(reviewer, first, False, f"Wrong card {CARD}").expect(201)

    assert "Quality checks 1" in words(reviewer.client.get("/"))
    assert "Pass, replaced Fine" in words(auditor.client.get(page))
    assert [each.result for each in draws(auditor)] == ["to_check", "failed"]
    report = report_of(auditor)
    assert figures(report, "quality") == {"entered": 2, "drawn": 2, "failed": 1, "to_check": 1}
    assert rows(report, "quality", "failed")["refund"]["reason"].startswith("Wrong card •")
    assert damage() == ""


def test_only_a_drawn_action_can_be_marked(sampling, agent, run, reviewer):
    assert mark(reviewer, do(agent, run, "look_up"), True).refusal == (409, "not_drawn")
    assert draws(reviewer) == []


def test_an_agent_is_answered_alike_whether_drawn_or_not(sampling, agent, reviewer):
    def seen(number):
        run = agent.start(f"run-{number:02}", user_id=f"u-{number:02}")
        with CaptureQueriesContext(connection) as queries:
            claim = agent.claim(run, "credit", amount=5).expect(201)
        work = [query["sql"].split()[0] for query in queries]
        agent.report(claim)
        drawn = ActionDraw.objects.get(id=claim.action_id).drawn
        if drawn:
            mark(reviewer, claim, False).expect(201)
        answers = [claim, agent.get(f"actions/{claim.action_id}"), agent.run(run)]
        answers += [agent.get(f"runs/{run.run_id}/{part}") for part in ("actions", "events")]
        answers += [mark(agent, claim, True), agent.get("tenants/retail/draws"), agent.resume(run)]
        text = "".join(f"{each.http} {each.response.text}" for each in answers)
        return drawn, (*work, re.sub(r"[-0-9a-f]{32,}|[-0-9T:.]{20,}Z|(run|u)-\d\d", "", text))

    seen(0)
    outcomes = {}
    for number in range(1, 60):
        outcomes.update([seen(number)])
        if len(outcomes) == 2:
            break

    assert outcomes[True] == outcomes[False]


def test_the_share_that_is_drawn_is_the_rules():
    ids = [uuid.UUID(int=number) for number in range(20_000)]
    seed = hashlib.sha256(b"a seed").hexdigest()

    def drawn(points):
        return sum(is_drawn(seed, ActionDraw(id=each, basis_points=points)) for each in ids)

    assert (900 < drawn(500) < 1100, drawn(0), drawn(10_000)) == (True, 0, 20_000)


def test_a_seed_differs_by_day_and_tenant(tenant, other_tenant):
    days = (date(2026, 3, 1), date(2026, 3, 2))
    assert len({seed_of(each.log, day) for each in (tenant, other_tenant) for day in days}) == 4


def test_an_auditor_repeats_the_draw_once_the_day_is_over(
    sampling, later, agent, run, auditor, tmp_path
):
    for number in range(12):
        do(agent, run, "credit", str(number), amount=number)
    assert {each.seed for each in draws(auditor)} == {None}
    assert {row["Seed"] for row in csv_rows(download(auditor))} == {""}
    later(days=1)

    def repeat():
        (tmp_path / "draw.csv").write_bytes(download(auditor).content)
        page = auditor.client.get("/oversight/draws/")
        recipe = html.unescape(re.search(r'id="redraw">(.*?)</pre>', page.text, re.S)[1])
        return subprocess.check_output(["sh", "-c", recipe], cwd=tmp_path, text=True).splitlines()

    assert repeat() == ["same"] * 12
    entry = ActionDraw.objects.first().stream.entries.filter(event="action.entered_in_draw").last()
    assert (
        entry.content["seed_sha256"] == hashlib.sha256(draws(auditor)[0].seed.encode()).hexdigest()
    )
    newest = draws(auditor)[0]
    ActionDraw.objects.filter(id=newest.action_id).update(drawn=not newest.drawn)
    assert repeat()[0] == f"differs: {newest.action_id}"


def download(person):
    return person.client.get("/oversight/draws/", {"format": "csv"})


def test_verification_finds_a_draw_or_a_mark_that_was_changed_or_removed(
    sampling, agent, run, reviewer
):
    marked, unmarked = (do(agent, run, "refund", key, amount=len(key)) for key in ("a", "bb"))
    mark(reviewer, marked, False).expect(201)
    row = ActionDraw.objects.filter(id=unmarked.action_id)

    row.update(awaits_check=False)
    assert "in: awaits check" in damage()
    row.update(drawn=False)
    assert "drawn, fairness" in damage()
    row.delete()
    ActionMark.objects.update(passed=True)
    found = damage()
    assert f"action {unmarked.action_id} is in the log, but its row is gone" in found
    assert "in: passed" in found


def test_a_restricted_runs_draw_is_for_its_readers(
    sampling, agent, run, reviewer, colleague, third, auditor
):
    claim = do(agent, run, "refund", amount=5)
    reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})

    assert "Quality checks 1" in words(colleague.client.get("/"))
    assert "Quality checks" not in words(third.client.get("/"))
    assert mark(third, claim, True).http == 404
    assert (draws(auditor), csv_rows(download(auditor))) == ([], [])
    assert figures(report_of(auditor), "quality") == {}
    assert "policy draws too" not in words(auditor.client.get("/oversight/samples/"))


def test_an_erasure_takes_the_marks_and_cannot_hide_the_draw(
    sampling, agent, run, reviewer, colleague, auditor
):
    marked, unmarked = (do(agent, run, "refund", key, amount=len(key)) for key in ("a", "bb"))
    mark(reviewer, marked, False).expect(201)
    asked = reviewer.post(f"runs/{run.run_id}/erasure", reason="Asked to").expect(202)
    colleague.approve_job(asked).expect(200)
    do_jobs()

    assert not ActionMark.objects.exists()
    assert "Quality checks" not in words(reviewer.client.get("/"))
    assert "Erased since" in words(auditor.client.get("/oversight/draws/"))
    assert rows(report_of(auditor), "quality", "by_source") == {
        "Actions of erased runs": {"entered": 2, "drawn": 2, "erased": 2}
    }
    assert damage() == ""
    ActionDraw.objects.filter(id=unmarked.action_id).delete()
    assert f"the draw of the erased action {unmarked.action_id} differs" in damage()


def test_a_mark_does_not_replace_one_that_its_author_had_not_seen(
    sampling, agent, run, reviewer, colleague
):
    claim = do(agent, run, "refund", amount=5)
    page = FormPage(colleague, f"/actions/{claim.action_id}/").fill({"Reason": "Fine"})
    mark(reviewer, claim, False, "The wrong card").expect(201)

    said = page.press("Pass").words

    assert "reviewer-1 marked this as failed meanwhile" in said
    assert "The wrong card" in said
    assert [each.result for each in draws(reviewer)] == ["failed"]
    page.press("Pass")
    assert [each.result for each in draws(reviewer)] == ["passed"]
