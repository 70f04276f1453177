import json
import threading
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count, pairwise
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from audit.actors import SYSTEM
from audit.database import process_lock
from audit.seals.sealing import seal_now
from checkpoints.grounds.services import warning_bits
from checkpoints.models import Action
from records.models import Verification
from records.report import warnings
from records.services import oversight_report
from records.services.verification import verify
from tests.airline import airline_records, replay_airline
from tests.cast import REFUND_RULES, do_jobs, rule
from tests.oversight.reading import download, figures, report_of, rows
from tests.pages.counting import queries_for
from tests.pages.filling import words

CARD = "4111111111111111"
# It is no leap year.
YEAR = next(year for year in count(timezone.now().year + 1) if year % 4)
MARCH = {"month": f"{YEAR}-03"}


@pytest.fixture
def clock(time_machine, settings):
    """It stands still at each time that it is set to."""
    settings.SESSION_COOKIE_AGE = 3 * 365 * 24 * 3600
    return lambda *at: time_machine.move_to(datetime(YEAR, *at, tzinfo=UTC), tick=False)


@pytest.fixture
def story(clock, agent, reviewer, colleague, auditor, set_policy, time_machine):
    """Two actions in February, and twelve in March, each in a run of its own."""

    def ask(name, action="refund", **params):
        run = agent.start(name, user_id=name, input={"asked": params})
        return run, agent.claim(run, action, **params)

    def go(run, claim, ok=True):
        asked = claim.review.action
        released = agent.claim(run, asked.name, **asked.params).expect(201)
        agent.report(released, ok=ok, **({} if ok else {"error": "No"})).expect(200, 201)

    clock(2, 10, 9)
    set_policy(*REFUND_RULES)
    agent.report(ask("february-free", amount=40, currency="EUR")[1])
    late = ask("february-late", amount=900, currency="EUR")[1]

    clock(3, 2, 9)
    deny = {"name": "No crypto", "action": "buy_crypto", "deny": True, "message": "Never."}
    set_policy(*REFUND_RULES, deny)
    reviewer.reject(late.review).expect(201)
    agent.report(ask("free-1", amount=0.1, currency="EUR")[1])
    agent.report(ask("free-2", amount=0.2, currency="EUR")[1])
    agent.report(ask("free-failed", amount=7, currency="USD")[1], ok=False, error="No")
    ask("free-silent", amount=1, currency="USD")
    ask("denied", "buy_crypto", amount=50, currency="EUR")[1].expect(403)
    amounts = {"approved": 600, "failed": 700, "edited": 800, "rejected": 1000, "large": 6000}
    asked = {
        name: ask(name, amount=amount, currency="EUR")
        for name, amount in (amounts | {"stopped": 2000}).items()
    }
    ask("waiting", "close_account")
    review = {name: claim.review for name, (_, claim) in asked.items()}
    time_machine.shift(5)
    reviewer.approve(review["approved"]).expect(201)
    time_machine.shift(55)
    reviewer.approve(review["failed"]).expect(201)
    reviewer.edit(review["edited"], amount=750, currency="EUR").expect(201)
    colleague.reject(review["rejected"]).expect(201)
    reviewer.approve(review["large"]).expect(201)
    clock(3, 2, 11)
    colleague.approve(review["large"]).expect(201)
    for name in ("approved", "failed", "edited", "large"):
        go(*asked[name], ok=name != "failed")
    reviewer.stop(asked["stopped"][0], "=HYPERLINK(1) odd").expect(200)
    reviewer.roll_back(asked["rejected"][0], 1).expect(202)
    do_jobs()
    clock(4, 2, 9)
    return SimpleNamespace(**{name: run for name, (run, _) in asked.items()})


def test_a_month_counted_by_hand(story, auditor):
    report = report_of(auditor, **MARCH)

    assert report.before == {"since": f"{YEAR}-02-01", "until": f"{YEAR}-02-28"}
    assert figures(report, "actions") == {
        **{"asked": 12, "freed": 4, "denied": 1, "approved": 3, "edited": 1, "rejected": 1},
        **{"void": 1, "waiting": 1},
        **{"done": 5, "approved_failed": 1, "freed_failed": 1, "no_result": 1},
    }
    assert figures(report, "actions", "before") == {
        "asked": 2,
        "freed": 1,
        "rejected": 1,
        "done": 1,
    }
    by_name = rows(report, "actions", "by_name")
    assert [*by_name] == ["refund", "buy_crypto", "close_account", "All actions"]
    assert by_name["buy_crypto"] == {"asked": 1, "denied": 1}

    amounts = {
        (row.cells.name, row.cells.currency): row
        for row in report.sections.amounts.tables.by_name.rows
    }
    assert amounts["refund", "EUR"].cells == {
        **{"name": "refund", "parameter": "amount", "currency": "EUR", "asked": "11050.3"},
        **{"freed": "0.3", "denied": "0", "approved": "7300", "edited": "750", "rejected": "1000"},
        **{"void": "2000", "waiting": "0", "done": "7350.3"},
    }
    assert amounts["refund", "EUR"].before.asked == "940"
    assert (amounts["refund", "USD"].cells.freed, amounts["refund", "USD"].cells.done) == ("8", "0")
    assert amounts["buy_crypto", "EUR"].cells.denied == "50"

    twenty_days = (date(YEAR, 3, 2) - date(YEAR, 2, 10)).total_seconds()
    assert figures(report, "reviews") == {
        **{"decisions": 7, "approvals": 4, "edits": 1, "rejections": 2, "quick": 1},
        # The large refund, the one that waits, and the resume after the rollback.
        **{"median": 60, "nine_in_ten": twenty_days, "missed": 3, "waiting": 2},
    }
    assert figures(report, "reviews", "before") == {"missed": 1, "waiting": 1}
    assert rows(report, "reviews", "by_reviewer")["reviewer-2"] == {
        **{"decisions": 2, "approvals": 1, "rejections": 1, "median": 60, "nine_in_ten": 7200}
    }
    assert rows(report, "reviews", "by_rule")["Large refunds"]["decisions"] == 2
    assert rows(report, "reviews", "quick")["refund"]["run"] == "approved"
    assert [each.cells.waiting for each in report.sections.reviews.tables.backlog.rows[:3]] == [
        1,
        2,
        2,
    ]

    [change] = rows(report, "policy", "changes").values()
    assert (change["proposed_by"], change["approved_by"]) == ("admin-1", "reviewer-1")
    assert change["rules"].startswith("Added “No crypto”: The action “buy_crypto” is denied")
    assert figures(report, "stops") == {"stops": 1, "rollbacks": 1, "rolled_back": 1}
    assert rows(report, "stops", "each")["Stop"]["of"] == "stopped"

    lines, page = download(auditor, **MARCH), auditor.client.get("/oversight/", MARCH)
    assert ["Freed", "4", "1", "The policy let it go ahead without a person."] in lines
    assert any(line[:4] == ["refund", "amount", "EUR", "11050.3"] for line in lines)
    assert any("'=HYPERLINK(1) odd" in line for line in lines)
    assert f"Oversight report, March {YEAR}" in words(page)
    assert "refund amount EUR 11,050.3 (940)" in words(page)
    assert "Erased since" not in words(page)


def test_the_day_that_the_clocks_go_forward_counted_by_hand(
    clock, agent, reviewer, colleague, auditor, refunds
):
    """In Berlin it lasts from 23:00 UTC on the Saturday to 22:00 UTC on the Sunday."""
    sunday = next(day for day in range(25, 32) if date(YEAR, 3, day).weekday() == 6)
    auditor.row.time_zone = "Europe/Berlin"
    auditor.row.save()

    def claim(name, amount):
        return agent.claim(agent.start(name, input=None), "refund", amount=amount)

    clock(3, sunday - 1, 22, 59, 59)
    eve = claim("eve", 900)
    clock(3, sunday - 1, 23)
    agent.report(claim("first", 10)).expect(200)
    reviewer.approve(eve.review).expect(201)
    clock(3, sunday, 8)
    claim("changed", 900).expect(202)
    changed, large = claim("changed", 950), claim("large", 6000)
    run = agent.start("question")
    question = agent.ask(run, question="Which card?", lease=run.lease).expect(201)
    clock(3, sunday, 8, 10)
    colleague.decide(question, "respond", answer="The new one").expect(201)
    colleague.edit(changed.review, amount=600).expect(201)
    agent.report(claim("changed", 950).expect(201)).expect(200)
    clock(3, sunday, 9, 30)
    reviewer.approve(large.review).expect(201)
    agent.report(disputed := claim("disputed", 20)).expect(200)
    agent.report(disputed, ok=False, error="No").expect(409)
    clock(3, sunday, 21, 59, 59)
    last = claim("last", 700)
    clock(3, sunday, 22)
    reviewer.reject(last.review).expect(201)
    claim("monday", 30).expect(201)

    day = date(YEAR, 3, sunday)
    report = report_of(auditor, since=day, until=day)

    assert figures(report, "actions") == {
        **{"asked": 6, "freed": 2, "edited": 1, "rejected": 1, "void": 1, "waiting": 1},
        **{"done": 2, "no_result": 1},
    }
    assert figures(report, "actions", "before") == {"asked": 1, "approved": 1, "no_result": 1}
    assert rows(report, "amounts", "by_name")["refund"] == {
        **{"parameter": "amount", "asked": "8230", "freed": "30", "edited": "600"},
        **{"rejected": "700", "void": "900", "waiting": "6000", "done": "610"},
    }
    assert figures(report, "reviews") == {
        **{"decisions": 4, "approvals": 2, "edits": 1, "answers": 1, "quick": 1},
        **{"median": 600, "nine_in_ten": 5400, "missed": 1, "waiting": 2},
    }
    assert figures(report, "reviews", "before") == {"waiting": 1}
    hours = [each.cells for each in report.sections.reviews.tables.backlog.rows]
    assert [each.waiting for each in hours] == [0] * 9 + [1] * 13 + [2]
    assert (sum(each.asked for each in hours), sum(each.closed for each in hours)) == (5, 4)


def test_times_and_missed_deadlines_by_team(
    clock, agent, admin, reviewer, colleague, auditor, set_policy
):
    clock(3, 2, 9)
    admin.make_team("Seniors", reviewer)
    admin.make_team("Fraud", reviewer, colleague)
    set_policy(rule("*wire", 1, team="Seniors", deadline_minutes=60), rule("odd*", 1, team="Fraud"))
    wire, both, plain, _ = (
        agent.claim(agent.start(str(n)), name).review
        for n, name in enumerate(["wire", "odd_wire", "note", "odd"])
    )
    clock(3, 2, 9, 10)
    reviewer.approve(both).expect(201)
    colleague.reject(plain).expect(201)
    clock(3, 2, 11)
    reviewer.approve(wire).expect(201)
    clock(4, 2)

    times = {"median": 600, "nine_in_ten": 600}
    assert rows(report_of(auditor, **MARCH), "reviews", "by_team") == {
        "Seniors": {"decisions": 2, "approvals": 2, **times, "nine_in_ten": 7200, "missed": 1},
        "Fraud": {"decisions": 1, "approvals": 1, **times, "missed": 1},
        "(No team)": {"decisions": 1, "rejections": 1, **times},
    }


def test_an_erased_run_is_counted_apart_and_a_restricted_one_leaves_no_trace(
    clock, agent, reviewer, colleague, auditor
):
    def busy(name):
        run = agent.start(name, user_id=name)
        reviewer.approve(agent.claim(run, "pay", amount=5, to="AB-99812").review).expect(201)
        agent.claim(run, "wire", amount=9).expect(202)
        reviewer.stop(run).expect(200)
        return run

    def erase(run):
        asked = reviewer.post(f"runs/{run.run_id}/erasure", reason="Asked to").expect(202)
        colleague.approve_job(asked).expect(200)
        do_jobs()

    clock(3, 2, 9)
    busy("kept")
    erase(busy("gone"))
    before = report_of(auditor, **MARCH), download(auditor, **MARCH)
    assert figures(before[0], "actions")["asked"] == 2
    assert figures(before[0], "erased") == {"runs": 1, "actions": 2, "decisions": 1, "stops": 1}

    for name in ("secret", "secret-and-gone"):
        run = busy(name)
        reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})
    erase(run)
    fork = agent.fork(reviewer.checkpoint(agent.start("idle"), 1)).expect(201)
    forked = agent.start("fork")
    assert forked.run_id == fork.run_id
    assert agent.claim(forked, "pay", amount=5).refusal == (409, "dry_run")
    agent.ask(forked, lease=forked.lease).expect(201, 202)
    reviewer.stop(forked).expect(200)

    assert report_of(auditor, **MARCH).response.content == before[0].response.content
    assert download(auditor, **MARCH) == before[1]
    granted = report_of(colleague, **MARCH)
    assert (figures(granted, "actions")["asked"], figures(granted, "erased")["runs"]) == (4, 2)


def test_a_masked_amount_is_in_no_sum_and_a_masked_name_stays_masked(agent, run, auditor):
    agent.claim(run, "pay", key="1", amount=int(CARD))
    agent.claim(run, "pay", key="2", amount="12345678901234567890.01", fee="€1.840,50")
    other = agent.start("other", input={"password": "Qv7zkTm2-xw94Lpr"})
    agent.claim(other, "use Qv7zkTm2-xw94Lpr", amount=3)

    report = report_of(auditor)

    sums = [each.cells for each in report.sections.amounts.tables.by_name.rows]
    assert [(each.parameter, each.currency, each.asked) for each in sums] == [
        *(("amount", "", "12345678901234567890.01"), ("fee", "€", "1840.50"), ("amount", "", "3"))
    ]
    assert "no sum holds 1 amount, masked or unreadable" in report.sections.amounts.notes[0]
    assert "Qv7z" not in report.response.text


def test_a_damaged_action_is_counted_and_said_to_be_in_no_sum(agent, run, auditor):
    agent.claim(run, "pay", amount=5)
    Action.objects.update(encrypted_claimed_params=b"x" * 40)

    report = report_of(auditor)

    assert figures(report, "actions")["asked"] == 1
    assert "no sum holds the amounts of 1 damaged action" in report.alerts[0]


def test_days_are_those_of_the_readers_time_zone(clock, agent, auditor, reviewer):
    auditor.row.time_zone = "Pacific/Auckland"
    auditor.row.save()
    clock(2, 28, 23, 30)
    agent.claim(agent.start(), "pay")
    clock(4, 2)

    there, here = report_of(auditor, **MARCH), report_of(reviewer, **MARCH)

    assert (figures(there, "actions").get("asked"), there.time_zone) == (1, "Pacific/Auckland")
    assert (figures(here, "actions"), figures(here, "actions", "before")["asked"]) == ({}, 1)
    assert ["Asked for", "1", "0"] in [line[:3] for line in download(auditor, **MARCH)]


@pytest.mark.parametrize(
    ("asked", "before"),
    [
        ({"month": " 2024-3 "}, ("2024-02-01", "2024-02-29")),
        ({"since": "2024-01-01", "until": "2024-01-31"}, ("2023-12-01", "2023-12-31")),
        ({"since": "2024-04-01", "until": "2024-06-30"}, ("2024-01-01", "2024-03-31")),
        ({"since": "2024-03-02", "until": "2024-03-08"}, ("2024-02-24", "2024-03-01")),
    ],
)
def test_the_period_before(auditor, asked, before):
    assert tuple(report_of(auditor, **asked).before.values()) == before


def test_a_period_that_cannot_be_shown_says_why(auditor):
    for asked, said in [
        ({"since": "2001-01-01"}, "366 days"),
        ({"since": "2999-01-01"}, "not come"),
        ({"until": "8999-12-31"}, "366 days"),
        ({"since": "2024-02-02", "until": "2024-02-01"}, "before the first day"),
        ({"month": "2024-13"}, "year-month"),
        ({"month": "1001-01"}, "1970"),
        ({"month": "2024-01", "since": "2024-01-01"}, "not both"),
    ]:
        page = auditor.client.get("/oversight/", asked)
        answer = auditor.get("tenants/retail/oversight-report", **asked).expect(400)
        assert (page.status_code, said in words(page), said in answer.detail) == (400, True, True)


def test_missing_seals_and_a_failed_verification_are_never_left_out(tenant, agent, run, auditor):
    page = words(auditor.client.get("/oversight/"))
    assert "The log has no seals" in page
    assert "has not been verified yet" in page
    assert not {"Amounts", "Warnings", "Reviews"} & set(page.split())

    agent.claim(run, "pay")
    seal_now(tenant.log)
    verify(Verification(log=tenant.log), actor=SYSTEM)
    assert report_of(auditor).alerts == []

    Action.objects.update(rule="Another")
    verify(Verification(log=tenant.log), actor=SYSTEM)
    assert "differs from the log in: rule" in words(auditor.client.get("/oversight/"))
    assert "last verification found damage" in report_of(auditor, month="2020-01").alerts[0]

    Action.objects.update(rule="")
    verify(Verification(log=tenant.log), actor=SYSTEM)
    assert report_of(auditor).alerts == ["1 verification in this period found damage."]


def test_a_bulk_stop_is_one_row_and_the_read_is_logged(agent, reviewer, colleague, auditor):
    for name in "abc":
        agent.start(name)
    bulk = {"operation": "stop", "agent": "fraud-triage", "reason": "Bad prompt"}
    job = reviewer.post("tenants/retail/bulk-jobs", **bulk, previewed_at=timezone.now().isoformat())
    colleague.approve_job(job.expect(202)).expect(200)
    do_jobs()
    suspension = {"suspend-agent": agent.row.id, "suspend-reason": "Bug"}
    reviewer.client.post("/suspensions/", suspension)

    report = report_of(auditor)

    assert figures(report, "stops") == {"stops": 3, "suspensions": 1}
    listed = {
        kind: (row["of"], row["reason"]) for kind, row in rows(report, "stops", "each").items()
    }
    assert listed == {
        "Stop": ("3 runs", "Bad prompt"),
        "Suspension": ("The agent fraud-triage", "Bug"),
    }
    assert "looked at the oversight report for" in words(reviewer.client.get("/log/?kind=reads"))


def test_the_number_of_queries_does_not_grow_with_the_actions(agent, reviewer, auditor):
    def work(names):
        for name in names:
            run = agent.start(name)
            reviewer.reject(agent.claim(run, name, amount=5, to="AB-99812").review).expect(201)
            reviewer.stop(run, name).expect(200)
        warning_bits.sweep()
        return queries_for(auditor, "/oversight/")

    assert work("a") == work("bcde")


def test_a_large_report_says_what_it_leaves_out_and_waits_its_turn(
    agent, run, auditor, monkeypatch
):
    agent.claim(run, "pay", amount=1234)
    monkeypatch.setattr(oversight_report, "MANY_ACTIONS", 0)
    monkeypatch.setattr(warnings, "MOST_UNEXAMINED", 0)

    brief, whole = (words(auditor.client.get(f"/oversight/{each}")) for each in ("", "?whole=1"))
    assert ("not the whole report" in brief, "1,234" in brief) == (True, False)
    assert ("not the whole report" in whole, "1,234" in whole) == (False, True)
    assert "the warnings leave out 1 action" in whole

    has_lock, is_done = threading.Event(), threading.Event()

    def other_report():
        with process_lock("large report"):
            has_lock.set()
            is_done.wait(30)
        connection.close()

    (other := threading.Thread(target=other_report)).start()
    has_lock.wait(30)
    refusal = auditor.get("tenants/retail/oversight-report").refusal
    is_done.set()
    other.join()
    assert refusal == (409, "report_busy")


def test_the_airline_runs_add_up_as_their_source_does(agent, reviewer, auditor, set_policy):
    set_policy(rule("update_*", 0), rule("send_certificate", 0, ("/amount", "<=", 100)))
    numbers = range(0, 50, 3)
    for number in numbers:
        replay_airline(agent, number, reviewer=reviewer, every_message=False)
    calls = [
        (call["function"]["name"], json.loads(call["function"]["arguments"]), answer["content"])
        for messages in (airline_records()[number]["traj"] for number in numbers)
        for message, answer in pairwise(messages)
        for call in message.get("tool_calls") or ()
        if call["function"]["name"].startswith(("book", "cancel", "send", "update"))
    ]

    report = report_of(auditor)

    by_name = rows(report, "actions", "by_name")
    asked = Counter(name for name, _, _ in calls)
    assert {name: by_name[name]["asked"] for name in asked} == asked
    failed = [name for name, _, answer in calls if answer.startswith("Error")]
    whole = by_name["All actions"]
    assert whole["approved_failed"] == failed.count("book_reservation") > 0
    assert whole["freed"] + whole["approved"] == whole["asked"]
    assert whole["freed_failed"] + whole["approved_failed"] == whole["asked"] - whole["done"]
    paid = sum(
        each["amount"] for _, params, _ in calls for each in params.get("payment_methods", ())
    )
    assert Decimal(rows(report, "amounts", "by_name")["book_reservation"]["asked"]) == paid > 0
    warned = rows(report, "warnings", "by_warning")
    listed = auditor.get("tenants/retail/actions", warning="any", limit=200).results
    assert warned["Any warning"]["warned"] == len(listed) > 0
    for row in warned.values():
        assert row["warned"] == row.get("freed", 0) + row.get("approved", 0)
