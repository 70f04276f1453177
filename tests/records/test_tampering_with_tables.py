"""The log is left alone, and a working table is changed."""

import re
import uuid
from datetime import date, timedelta

from django.apps import apps
from django.db.models import F
from guardian.shortcuts import assign_perm, remove_perm

from checkpoints import models
from checkpoints.models.run import SEE_RESTRICTED
from checkpoints.oversight.services import draw_sample, mark_run
from records.checks import tables
from tenants.models import Agent, AgentKey, Person, Tenant
from tests.records.story import damage, lost_afterwards

# Whole models that no `Table` stands for, and why that is safe.
COMPARED_WITH_THEIR_PARENT = {
    "RunTag",
    "RunGrant",
    "Route",
    "JobItem",
    "SampledRun",
    "AgentRole",
    "GapEvent",
    "Tombstone",
}
AUTHENTICATED_AND_CHECKED_BY_VERIFY_EVIDENCE = {"Pack", "PackChunk"}
DERIVED_AND_AUTHENTICATED = {
    *("StoredTranscript", "TranscriptChunk", "StoredFindings"),
    *("Tally", "Share"),
    *("SearchIndex", "SearchPassages", "ContentFilter", "PromptFilter", "IndexSweep"),
}
SAY_NOTHING_OF_THE_PAST = {
    "SearchTerm",
    "RememberedAnswer",
    "SentForm",
    "SavedSelection",
    "PolicyDraft",
    "PolicyPreview",
    "Verification",
    "Delivery",
    "MailDue",
    "Shortage",
    "ErasedId",
    "JournalDue",
    "LineDue",
}


def test_every_model_is_compared_with_the_log_or_has_a_reason_not_to_be():
    ours = [apps.get_app_config(name) for name in ("tenants", "checkpoints", "records")]
    compared = {table.rows.model.__name__ for table in tables.TABLES}
    left = {model.__name__ for app in ours for model in app.get_models()} - compared

    assert left == (
        COMPARED_WITH_THEIR_PARENT
        | AUTHENTICATED_AND_CHECKED_BY_VERIFY_EVIDENCE
        | DERIVED_AND_AUTHENTICATED
        | SAY_NOTHING_OF_THE_PAST
    )


def missed(changes):
    """Make each change by itself. Returns what should have been said of it, and was not."""
    assert damage() == ""
    unsaid = {}
    for words, change in changes:
        with lost_afterwards():
            change()
            if words not in (found := damage()):
                unsaid[words] = found
    return unsaid


def edit(model, row_id, **columns):
    """Content is encrypted anew, as someone with the master key would."""

    def change():
        row = model.objects.get(pk=row_id)
        for name, value in columns.items():
            setattr(row, name, value)
        row.save()

    return change


def test_a_changed_column_is_named_with_its_row(story, admin, agent, other_agent, tenant):
    decision = models.Decision.objects.get(review=story.review, position=2).id
    policy, rollback = models.Policy.objects.get().id, models.Rollback.objects.get().id
    key, earlier = AgentKey.objects.get(agent=agent.row).id, F("created_at") - timedelta(seconds=1)
    edits = [
        (models.Checkpoint, story.checkpoint, "label", {"label": "Nothing applied"}),
        (models.Checkpoint, story.checkpoint, "tags", {"tags": '{"rule":"R-8"}'}),
        (models.Checkpoint, story.checkpoint, "plan", {"plan": b"[]"}),
        (models.Decision, decision, "person", {"person": admin.row}),
        (models.Decision, decision, "created at", {"created_at": earlier}),
        (models.Action, story.action, "claimed params", {"claimed_params": b'{"amount":9}'}),
        (models.Action, story.action, "edited params", {"encrypted_edited_params": b""}),
        (models.Action, story.action, "agent", {"agent": other_agent.row}),
        (models.Action, story.action, "status", {"status": "approved"}),
        (models.Review, story.review, "approvals needed", {"approvals_needed": 1}),
        (models.Review, story.review, "status", {"status": "pending"}),
        (models.Note, story.note, "text", {"text": "Never called"}),
        (models.Rollback, rollback, "asked by", {"asked_by": admin.row}),
        (models.Run, story.run, "status", {"status": "finished"}),
        (models.Run, story.run, "customer", {"customer": "C-1"}),
        (models.Run, story.secret, "restricted", {"restricted": False}),
        (models.Policy, policy, "rules", {"rules": "[]"}),
        (models.Job, story.job, "status", {"status": "queued"}),
        (Tenant, tenant.id, "four eyes", {"four_eyes": False}),
        (Person, admin.row.id, "is operator", {"is_operator": True}),
        (Agent, agent.row.id, "name", {"name": "another"}),
        (AgentKey, key, "hashed", {"hashed": "0" * 64}),
    ]

    assert damage() == ""

    for model, row_id, _, columns in edits:
        edit(model, row_id, **columns)()

    found = re.findall(r"(\S+) differs from the log in: (.+)", damage())
    named = {(row_id, name) for row_id, names in found for name in names.split(", ")}
    assert named == {(str(row_id), name) for _, row_id, name, _ in edits}


def test_changed_access_tags_and_marks_on_steps_are_named(story, tenant, other_tenant, admin):
    secret, steps = models.Run.objects.get(id=story.secret), models.Checkpoint.objects
    roles = f"person {admin.row.id} differs from the log in: roles"

    assert not missed(
        [
            (roles, lambda: assign_perm("reviewer", admin.row, tenant)),
            (roles, lambda: remove_perm("admin", admin.row, tenant)),
            ("wealth: DAMAGED", lambda: assign_perm("reviewer", admin.row, other_tenant)),
            ("in: grants", lambda: assign_perm(SEE_RESTRICTED, admin.row, secret)),
            ("in: tags", models.RunTag.objects.filter(name="rule").delete),
            ("in: superseded steps", lambda: steps.update(superseded_by=None)),
            ("in: hidden steps", lambda: steps.update(hidden_by=None)),
            ("in: lifted", lambda: models.Review.objects.update(lifted=False)),
            ("in: item plan", models.JobItem.objects.filter(run=story.run).delete),
            ("is not the one", lambda: models.TaskWrites.objects.update(framework_id="2")),
        ]
    )


def test_a_row_without_an_entry_and_an_entry_without_a_row_are_named(story):
    decision = models.Decision.objects.get(review=story.review, position=2).id
    new = uuid.uuid4()

    def copy(model, row_id, **columns):
        def change():
            row = model.objects.defer(None).get(id=row_id)
            vars(row).update(columns, id=new)
            row.save(force_insert=True)

        return change

    assert not missed(
        [
            (f"decision {new} has no entry", copy(models.Decision, decision, position=3)),
            (f"checkpoint {new} has no entry", copy(models.Checkpoint, story.checkpoint, seq=99)),
            (f"decision {decision} is in the log, but", models.Decision.objects.all().delete),
            (f"note {story.note} is in the log, but", models.Note.objects.all().delete),
        ]
    )


def test_a_long_run_is_compared_piece_by_piece(agent, run, monkeypatch):
    monkeypatch.setattr(tables, "_ROWS_AT_ONCE", 3)
    first, *_, last = [agent.save(run, step).checkpoint_id for step in range(6)]

    assert not missed(
        (f"{each} differs", edit(models.Checkpoint, each, label="New")) for each in (first, last)
    )


def test_a_swapped_run_in_a_sample_and_a_changed_mark_are_named(agent, run, reviewer, tenant):
    other = agent.start("another")
    days = {"first_day": date(2000, 1, 1), "last_day": date(3000, 1, 1)}
    sampled = draw_sample(tenant, actor=reviewer.row, size=1, **days).drawn.get()
    mark = mark_run(sampled, actor=reviewer.row, passed=False, reason="The wrong rule")
    [not_drawn] = {run.run_id, other.run_id} - {str(sampled.run_id)}

    assert not missed(
        [
            ("in: passed", edit(models.QualityMark, mark.id, passed=True)),
            ("in: runs", edit(models.SampledRun, sampled.id, run_id=not_drawn)),
        ]
    )
