import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from checkpoints.models import Action, ReplayCase
from tests.cast import do_jobs, rule
from tests.pages.filling import csv_rows
from tests.pages.saved import SWAP, link, words_of
from tests.replays.steps import calls, refunded, says, start_replay, user


@pytest.fixture
def story(agent, revealer):
    """An approved, an edited and a rejected refund. The new version follows only the edit."""
    claims = [refunded(agent, f"chat-{n}", amount=n) for n in (100, 200, 300)]
    revealer.approve(claims[0].review).expect(201)
    revealer.edit(claims[1].review, amount=150).expect(201)
    revealer.reject(claims[2].review, "Paid already").expect(201)
    candidate = start_replay(revealer, *claims)
    candidate.post(f"{candidate.path}/version", version="v2").expect(200)
    by_action = {case.action_ids[0]: case for case in candidate.cases()}
    candidate.judged = [
        candidate.decide(*amounts, case=by_action[claim.action_id])
        for claim, amounts in zip(claims, [(), (150,), (300,)], strict=True)
    ]
    candidate.claims, candidate.page = claims, f"/{candidate.path}/"
    return candidate


def case_page(person, candidate, case):
    return person.client.get(f"/{candidate.path}/cases/{case.case_id}/")


def in_order(text, *phrases):
    return re.search(".*".join(map(re.escape, phrases)), text)


def test_the_page_leads_with_the_readings_and_lists_the_gravest_first(story, auditor):
    page = auditor.client.get(story.page)
    text = words_of(page)

    assert in_order(
        text,
        "Replay of fraud-triage v2",
        "Still does what was rejected 1 case No longer does what was approved 1 case",
        "Now does what the reviewer edited it to 1 case",
        "Same 1 Changed 1 Dropped 1 Added 0 Not run 0",
        *("Refund: 300", "Refund: 100", "Refund: 200", "Amount 200 became 150"),
    )
    narrowed = auditor.client.get(story.page + link(page, "No longer does what was approved"))
    assert re.findall(r"Refund: \d+", narrowed.text) == ["Refund: 100"]
    assert "Refund: 200" in auditor.client.get(f"{story.page}?verdict=changed&reading=x").text
    assert "Accept the version" not in text


def test_a_case_shows_both_sides_the_decision_and_todays_policy(story, auditor, set_policy):
    set_policy(
        rule("refund", 0, ("/amount", "<=", 150), name="Small"),
        rule("refund", 2, ("/amount", ">", 150), name="Large"),
    )

    text = words_of(page := case_page(auditor, story, story.judged[1]))

    assert in_order(text, "Original, edited As edited New version Amount (differs) 200", "150 150")
    assert "Edited and approved by revealer-1" in text
    assert in_order(text, "Asks for 2 approvals, by the rule “Large”", "act alone, by the rule")
    assert "User Refund me, in chat-200" in text
    assert "3 of 3" in text
    assert story.judged[0].case_id in re.search(r'rel="prev" href="([^"]*)"', page.text)[1]
    assert "“Paid already”" in words_of(case_page(auditor, story, story.judged[2]))


def test_todays_policy_tells_nothing_of_other_runs_totals(agent, revealer, set_policy):
    daily = {"total": "/amount", "per": "user", "hours": 24, "op": ">", "value": 1000}
    limit = {
        "name": "Daily limit",
        "action": "refund",
        "deny": True,
        "message": "No",
        "when": [daily],
    }
    set_policy(rule("refund", 0, name="Free"), limit)
    refunded(agent, "another", amount=800)
    candidate = start_replay(revealer, refunded(agent))

    text = words_of(case_page(revealer, candidate, candidate.decide(500, 1001)))

    assert text.count("act alone, by the rule “Free”. That counts this action alone") == 2
    assert text.count("Denies it, by the rule “Daily limit”") == 1


def test_a_case_shows_the_new_versions_own_grounds_and_what_ran_for_real(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    fork = candidate.take()
    candidate.post(f"{candidate.path}/cases/{fork.case.case_id}/live-calls", name="rates")
    messages = [*fork.state.messages, *calls("rates", "1.08"), *calls("refund", order_id="W-40172")]
    candidate.save(fork, {"messages": messages}).expect(201)
    candidate.claim(fork, "refund", order_id="W-40172").expect(409)
    candidate.save(fork, {"messages": [*messages, says("It is on its way")]}).expect(201)

    text = words_of(case_page(revealer, candidate, candidate.end(fork)))

    assert "Allowed to run for real: rates" in text
    assert "not given W-40172 No source" in text
    assert in_order(text, "How the new version went on", "Rates", "1.08", "It is on its way")
    assert "In 1 case, tools or steps" in words_of(revealer.client.get(f"/{candidate.path}/"))


def test_progress_is_shown_until_the_end_and_a_crash_says_why(agent, revealer):
    candidate = start_replay(revealer, refunded(agent, "a"), refunded(agent, "b"))
    page, progress = f"/{candidate.path}/", f"/{candidate.path}/progress/"
    candidate.decide(100)
    fork = candidate.take()
    candidate.claim(fork, "wire", amount=7).expect(409)

    assert "1 of 2 cases has run" in words_of(revealer.client.get(progress, headers=SWAP))
    assert "Wire" not in case_page(revealer, candidate, fork.case).text
    assert "Accept the version" not in revealer.client.get(page).text
    assert revealer.client.post(page, {"do": "accept", "reason": "Soon"}).status_code == 409
    crashed = candidate.end(candidate.take(), "failed", error="The model timed out")

    assert revealer.client.get(progress, headers=SWAP).headers["HX-Refresh"] == "true"
    assert in_order(words_of(revealer.client.get(page)), "model timed out", "1 case did not run")
    assert "Did not get this far" in case_page(revealer, candidate, crashed).text


def test_cancelling_ends_the_key(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))

    page = revealer.client.post(f"/{candidate.path}/", {"do": "cancel"}, follow=True)

    assert "This replay was cancelled" in page.text
    assert candidate.get(candidate.path).http == 401


def test_a_sign_off_takes_a_reason_and_is_in_both_reports(story, reviewer, colleague, auditor):
    assert reviewer.client.post(story.page, {"do": "accept", "reason": ""}).status_code == 400
    reviewer.client.post(story.page, {"do": "accept", "reason": "One repeat is bearable"})
    late = colleague.client.post(story.page, {"do": "refuse", "reason": "No"})

    report = words_of(auditor.client.get(f"{story.page}report/"))
    today = timezone.localdate()
    oversight = words_of(auditor.client.get("/oversight/", {"since": today, "until": today}))

    assert "signed off already" in words_of(late, 409)
    assert in_order(report, "Accepted by reviewer-1", "“One repeat is bearable”", "Case 3")
    assert in_order(report, "Case 1", "Rejected by revealer-1", "“Paid already”", "Case 2")
    assert in_order(oversight, "fraud-triage v2 Accepted reviewer-1", "One repeat is bearable")
    assert "was accepted that still did what was rejected, in 1 case" in oversight


def test_the_report_and_its_csv_cut_nothing(agent, revealer):
    candidate = start_replay(revealer, refunded(agent))
    fork, params = candidate.take(), {f"leg{n}": f"=stop {n}" for n in range(60)}
    candidate.claim(fork, "refund", **params, note="long " * 200 + "end").expect(409)
    case = candidate.end(fork)

    report = words_of(revealer.client.get(f"/{candidate.path}/report/"))
    [line] = csv_rows(revealer.client.get(f"/{candidate.path}/report/?format=csv"))

    assert "22 more values" in words_of(case_page(revealer, candidate, case))
    for whole in (report, line["New version"]):
        assert all(part in whole for part in ("stop 59", "long end"))
    assert (line["Verdict of the action"], line["Original"]) == ("changed", "Amount: 100")


def test_a_restricted_source_leaves_no_trace_on_any_page(story, revealer, reviewer, colleague):
    hidden = story.claims[2].run
    revealer.post(f"runs/{hidden.run_id}/grants", people=["reviewer-2"]).expect(200)

    for address in ("/oversight/replays/", story.page, f"{story.page}report/"):
        text = words_of(reviewer.client.get(address))
        assert not re.search("Still does what was rejected|chat-300|3 cases|Cases 3", text)
        assert "Still does what was rejected" in words_of(revealer.client.get(address))
    assert "2 of 2" in words_of(case_page(reviewer, story, story.judged[1]))
    assert case_page(reviewer, story, story.judged[2]).status_code == 404


def test_a_secret_that_only_the_fork_knows_is_masked_on_both_sides(agent, revealer):
    run = agent.start(input={"messages": [user("My word is Qv7zkTm2")]})
    candidate = start_replay(revealer, agent.claim(run, "refund", note="Qv7zkTm2"))
    fork = candidate.take()
    candidate.save(fork, {**fork.state, "password": "Qv7zkTm2"}).expect(201)
    case = candidate.end(fork, "failed", error="Lost Qv7zkTm2")

    for end in ("", "report/", "report/?format=csv", f"cases/{case.case_id}/"):
        page = revealer.client.get(f"/{candidate.path}/{end}")
        assert ("Lost •" in page.text, "Qv7zkTm2" in page.text) == (True, False)


def test_a_case_is_found_from_its_source_and_its_fork_has_no_controls(story, revealer):
    claim, case = story.claims[2], story.judged[2]
    address = f"{story.page}cases/{case.case_id}/"

    for source in (f"/runs/{claim.run.run_id}/", f"/actions/{claim.action_id}/"):
        assert link(revealer.client.get(source), "fraud-triage v2") == address
    fork = revealer.client.get(f"/runs/{case.fork_run_id}/")
    step = revealer.client.get(f"/checkpoints/{revealer.get(f'runs/{case.fork_run_id}').head_id}/")

    assert link(fork, "See both side by side") == address
    assert not re.search("Roll back|Stop the run|Fork from here", fork.text + step.text)


def test_comparing_a_fork_with_its_source_counts_only_the_last_try(agent, revealer):
    claim = refunded(agent)
    candidate = start_replay(revealer, claim)
    candidate.claim(candidate.take(), "wire", amount=7).expect(409)
    fork, source = candidate.decide(100).fork_run_id, claim.run.run_id
    base, head = (revealer.get(f"runs/{each}").head_id for each in (source, fork))

    text = words_of(revealer.client.get(f"/checkpoints/{head}/compare/", {"base": base}))

    assert "The same in both. 1 action that both asked for" in text


def test_an_erased_or_damaged_case_leaves_the_rest_readable(story, revealer, reviewer):
    erasure = revealer.post(f"runs/{story.claims[0].run.run_id}/erasure", reason="Asked for")
    reviewer.approve_job(erasure.expect(202)).expect(200)
    do_jobs()
    damaged = Action.objects.filter(id=story.claims[1].action_id)
    damaged.update(encrypted_claimed_params=b"\x01" + b"x" * 40)

    for end in ("", "report/"):
        text = words_of(revealer.client.get(story.page + end))
        assert "1 run of this replay has been erased" in text
        assert in_order(text, "Refund: 300", "Damaged, so it cannot be read")
    assert "is damaged" in words_of(case_page(revealer, story, story.judged[1]))


def test_a_thousand_cases_take_as_many_queries_as_thirty(story, revealer):
    model = ReplayCase.objects.get(id=story.judged[2].case_id)
    copied = {name: getattr(model, name) for name in ("replay", "source", "action_ids", "last_seq")}

    def queries_with(more):
        ReplayCase.objects.bulk_create(ReplayCase(**copied, verdict="not_run") for _ in range(more))
        with CaptureQueriesContext(connection) as queries:
            page = revealer.client.get(story.page)
        return len(queries), page.text.count("/cases/")

    queries_with(0)
    assert queries_with(27) == queries_with(970)
