"""Changes, reads and refusals are on the record, and the record only grows."""

import pytest
from django.db import DatabaseError, transaction

from audit.actors import COMMAND_LINE
from audit.models import Entry
from checkpoints.models import Checkpoint
from checkpoints.runs.services import saving
from tenants.models import Role
from tenants.services.people import grant_roles


def test_a_runs_entries_tell_who_changed_read_and_was_refused(agent, reviewer, auditor, run):
    claim = agent.claim(run, "refund")
    auditor.approve(claim.review).expect(403)
    reviewer.get(f"checkpoints/{run.head_id}")
    reviewer.approve(claim.review)
    agent.report(agent.claim(run, "refund"))

    entries = auditor.get(f"runs/{run.run_id}/events").results

    assert [(entry.event, entry.actor) for entry in entries] == [
        ("run.started", "fraud-triage"),
        ("checkpoint.saved", "fraud-triage"),
        ("run.resumed", "fraud-triage"),
        ("action.claimed", "fraud-triage"),
        ("review.asked", "fraud-triage"),
        ("request.refused", "auditor-1"),
        ("checkpoint.read", "reviewer-1"),
        ("review.approved", "reviewer-1"),
        ("action.released", "fraud-triage"),
        ("action.done", "fraud-triage"),
    ]


def test_polls_that_find_nothing_new_are_not_logged(agent, run):
    review = agent.claim(run, "refund").review
    before = Entry.objects.count()

    agent.claim(run, "refund").expect(202)
    agent.review(review)
    agent.get("runs", ready="true").expect(200)

    assert Entry.objects.count() == before


def test_a_list_logs_ids_and_not_what_was_searched_for(reviewer, run):
    reviewer.get("runs", user_id="u-17").expect(200)

    entry = Entry.objects.latest("id")

    assert (entry.stream, entry.content["ids"]) == (reviewer.row.own_stream(), [run.run_id])
    assert "u-17" not in str(entry.content)


def test_a_change_and_its_entry_commit_together(agent, run, monkeypatch):
    def fail(*arguments):
        raise RuntimeError

    monkeypatch.setattr(saving, "index_tags", fail)
    before = Entry.objects.count(), Checkpoint.objects.count()

    assert agent.save(run, 2, tags={"case": "F-1"}).http == 500
    assert (Entry.objects.count(), Checkpoint.objects.count()) == before


@pytest.mark.parametrize(
    "tamper", [lambda rows: rows.update(event="x"), lambda rows: rows._raw_delete("default")]
)
def test_the_database_refuses_to_change_an_entry(run, tamper):
    with pytest.raises(DatabaseError, match="only be appended"), transaction.atomic():
        tamper(Entry.objects.all())


def test_a_poll_is_logged_only_when_it_shows_something_new(agent, run):
    def entries_after_polling():
        for _ in range(3):
            assert agent.get("reviews", status="pending").results
        return agent.row.stream.entries.filter(event="list.read").count()

    agent.claim(run, "refund")
    assert entries_after_polling() == 1
    agent.claim(run, "block_card")
    assert entries_after_polling() == 2


def test_a_refusal_is_logged_in_the_tenant_that_was_named(reviewer, other_tenant):
    grant_roles(reviewer.row, other_tenant, [Role.REVIEWER], actor=COMMAND_LINE)

    reviewer.put("tenants/wealth/retention", days=30).expect(403)

    assert [each.log for each in Entry.objects.filter(event="request.refused")] == [
        other_tenant.log
    ]
