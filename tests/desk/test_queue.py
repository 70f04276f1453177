import csv
import re
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Entry
from checkpoints.gate.services.deadlines import escalate_overdue
from checkpoints.models import Action, Review, Run
from tests import cast
from tests.cast import rule
from tests.desk.queued import is_queued_for
from tests.pages.desk import CARD, address, let_pass, press, queue_rows, words


def test_everything_that_needs_a_person_is_listed_by_deadline(
    agent, reviewer, admin, set_policy, time_machine
):
    set_policy(rule("sms", 0), rule("block", 1, name="Blocks", deadline_minutes=30))
    agent.start("silent")
    agent.finish(agent.start("broken"), "failed", error="Core banking is down")
    agent.claim(agent.start("lost"), "sms", summary="Text the customer")
    agent.ask(agent.start("unsure"), "Say which address", question="Old or new?")
    agent.claim(agent.start("urgent", tags={"customer": "C-1"}), "block", summary="Block the card")
    admin.propose(rule("*", 2))
    let_pass(time_machine, minutes=16)

    assert list(queue_rows(reviewer)) == [
        "Block the card",
        "Find out whether it happened: Text the customer",
        "Check whether silent still has a worker",
        "Retry broken, or leave it failed",
        "Say which address",
        "Change the policy",
    ]
    page = reviewer.client.get("/")
    assert "6 items need a person. 2 are due within the hour." in words(page)
    assert "Needs approval C-1 urgent fraud-triage Blocks1 approval 13 min left" in words(page)
    assert 'id="queue-count">6<' in reviewer.client.get("/accounts/profile/").text
    assert list(queue_rows(reviewer, "?kind=questions")) == ["Say which address"]


def test_an_escalated_review_goes_above_what_was_overdue_before(agent, reviewer, time_machine):
    agent.finish(agent.start("broken"), "failed")
    agent.claim(agent.start(), "refund", summary="Refund")
    let_pass(time_machine, hours=25)
    reviewer.client.force_login(reviewer.row)
    assert list(queue_rows(reviewer))[1] == "Refund"

    escalate_overdue()

    assert next(iter(queue_rows(reviewer))) == "Refund"
    assert "2 are overdue" in words(reviewer.client.get("/"))


def test_filters_come_from_the_address(agent, other_agent, reviewer, set_policy):
    set_policy(rule("block", 1, name="Blocks & holds"))
    agent.claim(agent.start(), "block", summary="Block")
    refund = other_agent.claim(other_agent.start(), "refund", summary="Refund").review
    other_agent.finish(other_agent.start("broken"), "failed")
    press(reviewer, refund, "take")

    assert list(queue_rows(reviewer, "?agent=fraud-triage")) == ["Block"]
    assert list(queue_rows(reviewer, "?rule=Blocks+%26+holds")) == ["Block"]
    assert queue_rows(reviewer, "?assignee=+Me") == {"Refund": address(refund) + "?assignee=me"}
    assert len(queue_rows(reviewer, "?assignee=nobody")) == 2
    assert "Nothing matches these filters" in words(reviewer.client.get("/?agent=none"))


@pytest.mark.parametrize("query", ["kind=x", "assignee=x", "page=x", "agent=%00"])
def test_a_bad_filter_is_named(reviewer, query):
    answer = reviewer.client.get(f"/?{query}")

    assert answer.status_code == 400
    assert query.partition("=")[0] in words(answer)


def test_a_restricted_run_and_another_tenants_are_not_even_counted(
    agent, run, tenant, reviewer, colleague, auditor, outsider
):
    agent.claim(run, "report", summary="File a report")
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200, 201)

    assert list(queue_rows(colleague)) == ["File a report"]
    for person in (auditor, outsider):
        page = person.client.get("/")
        assert "The queue is clear" in words(page)
        assert 'id="queue-count" hidden' in page.text
        assert not is_queued_for(person.row, Run.objects.get())


def test_a_run_is_queued_for_a_person_only_while_something_needs_one(agent, run, reviewer):
    def before():
        return is_queued_for(reviewer.row, Run.objects.get())

    assert not before()
    review = agent.claim(run, "refund").review
    assert before()
    reviewer.approve(review)
    assert not before()
    claim = agent.claim(run, "refund")
    agent.resume(run)
    assert before()
    agent.report(claim)
    assert not before()
    agent.finish(run, "failed")
    assert before()


def test_who_may_not_read_runs_lands_elsewhere(tenant, admin):
    assert admin.client.get("/").url == "/admin/people/"
    assert admin.client.get("/queue.csv").status_code == 403
    assert "You have no role yet" in words(cast.Person(tenant, "new-1").client.get("/"))


def test_a_refresh_is_logged_only_if_it_finds_something_new(agent, run, reviewer):
    seen = re.search(r'name="seen" value="(\w+)"', reviewer.client.get("/").text)[1]
    listings = Entry.objects.filter(event="list.read")

    reviewer.client.get(f"/?seen={seen}", headers={"HX-Request": "true"})
    assert listings.count() == 1

    review = agent.claim(run, "refund").review
    reviewer.client.get(f"/?seen={seen}", headers={"HX-Request": "true"})
    assert listings.latest("id").content["ids"] == [review.review_id]


def test_the_queue_and_its_csv_are_masked_and_inert(agent, reviewer):
    run = agent.start(tags={"customer": "=cmd()"})
    agent.claim(run, "block", summary=f"Block {CARD} with hunter2x", password="hunter2x")

    download = reviewer.client.get("/queue.csv").text
    (row,) = csv.DictReader(download.splitlines())

    assert (row["Action"], row["Customer"]) == ("block", "'=cmd()")
    for text in (download, reviewer.client.get("/").text):
        assert CARD not in text
        assert "hunter2x" not in text


def test_a_long_queue_is_paged_and_costs_no_more_queries(agent, run, reviewer):
    agent.claim(run, "refund")
    # The first reader of an action examines it, unless the background task has.
    queue_rows(reviewer)
    with CaptureQueriesContext(connection) as short:
        reviewer.client.get("/")
    queries = len(short)
    model, actions, reviews = Review.objects.get(), [], []
    for number in range(2, 1001):
        action = Action(run=model.run, position=number, key=number, attempt=1, name=f"pay {number}")
        action.policy_version, action.approvals_needed, action.claimed_params = 0, 1, b"{}"
        action.idempotency_key, action.status = uuid.uuid4(), Action.Status.WAITING
        action.tenant_id, action.agent_id = model.run.tenant_id, model.run.agent_id
        actions.append(action)
        reviews.append(
            Review(
                id=uuid.uuid4(), run=model.run, kind="action", action=action, due_at=model.due_at
            )
        )
    Action.objects.bulk_create(actions)
    Review.objects.bulk_create(reviews)
    queue_rows(reviewer)

    with CaptureQueriesContext(connection) as long:
        first = queue_rows(reviewer)
    assert len(long) == queries

    second = queue_rows(reviewer, "?page=2")
    assert len(first | second) == 100
    assert "951 to 1,000 of 1,000" in words(reviewer.client.get("/?page=99"))


def test_a_quiet_run_is_marked_ready_one_click_away(agent, run, reviewer, auditor, time_machine):
    let_pass(time_machine, minutes=16)
    (page,) = queue_rows(reviewer).values()
    assert "Mark the run ready" in words(reviewer.client.get(page))
    assert auditor.client.post(page, {"do": "wake"}).status_code == 403

    assert reviewer.client.post(page, {"do": "wake"}).url == "/"

    assert agent.run(run).ready
    assert not queue_rows(reviewer)


@pytest.mark.parametrize(("do", "status"), [("retry", "running"), ("leave", "failed")])
def test_a_failed_run_is_retried_or_left_failed(agent, run, reviewer, do, status):
    agent.finish(run, "failed", error="Core banking is down")
    (page,) = queue_rows(reviewer).values()
    assert "Core banking is down" in words(reviewer.client.get(page))
    assert "This is required" in words(reviewer.client.post(page, {"do": "leave"}))

    reviewer.client.post(page, {"do": do, "reason": "Done by hand"})

    assert agent.run(run).status == status
    assert not queue_rows(reviewer)


def test_quality_checks_of_a_failure_and_its_retry_can_be_told_apart(
    set_policy, agent, run, reviewer
):
    set_policy(rule("order_card", 0, sample_percent=100))
    agent.report(agent.claim(run, "order_card", key="a"), ok=False, error="No postcode")
    agent.report(agent.claim(run, "order_card", key="b"))

    queue = reviewer.client.get("/").text

    assert (queue.count("failed at"), queue.count("was done at")) == (1, 1)
    assert reviewer.client.get("/oversight/draws/").text.count("Did not happen") == 1
