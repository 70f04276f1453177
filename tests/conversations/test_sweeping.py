from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from checkpoints.conversations.services import sweeping
from checkpoints.models import Checkpoint, StoredTranscript, TranscriptSweep
from checkpoints.tasks import catch_up_transcripts as sweep
from tests.conversations.steps import long_chat, save


@pytest.fixture(autouse=True)
def _no_clock(monkeypatch):
    monkeypatch.setattr(sweeping, "_SETTLED", timedelta(0))
    monkeypatch.setattr(sweeping, "_SWEEP_SECONDS", 600)


def folded():
    return {each.run.name: each.seq for each in StoredTranscript.objects.all()}


def test_it_catches_every_run_up_and_then_writes_nothing(agent, monkeypatch):
    monkeypatch.setattr(sweeping, "_OLDEST_AT_ONCE", 2)
    monkeypatch.setattr(sweeping, "_NEWEST_AT_ONCE", 1)
    for name in "abc":
        save(agent, agent.start(name), "u:1", "u:1 a:2")
    sweep()

    with CaptureQueriesContext(connection) as made:
        sweep()

    assert folded() == {"a": 3, "b": 3, "c": 3}
    assert TranscriptSweep.objects.get().entry_id == Checkpoint.objects.latest("entry_id").entry_id
    assert all(query["sql"].startswith("SELECT") for query in made)


def test_a_long_run_takes_turns_with_the_others(agent, monkeypatch):
    save(agent, agent.start("long"), *(long_chat(count) for count in range(1, 4)))
    agent.start("short")
    turns, catch_up = [], sweeping.catch_up
    monkeypatch.setattr(
        sweeping,
        "catch_up",
        lambda run, seconds: turns.append(run.name) or catch_up(run, seconds=0),
    )

    sweep()

    assert turns == ["long", "short", "long", "long", "long"]


def test_a_run_that_fails_holds_up_no_other(agent, monkeypatch, caplog):
    agent.start("bad"), agent.start("good")
    catch_up = sweeping.catch_up
    monkeypatch.setattr(
        sweeping, "catch_up", lambda run, seconds: catch_up(run) if run.name == "good" else 1 / 0
    )

    sweep()
    sweep()

    assert folded() == {"good": 1}
    assert caplog.text.count("could not be caught up") == 1


def test_a_checkpoint_that_may_have_an_uncommitted_one_before_it_is_not_passed(run, monkeypatch):
    monkeypatch.setattr(sweeping, "_SETTLED", timedelta(hours=1))

    sweep()

    assert folded() == {run.name: 1}
    assert not TranscriptSweep.objects.exists()
