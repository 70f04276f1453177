from collections import Counter
from datetime import timedelta

from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.models import Entry
from checkpoints import tasks
from checkpoints.conversations.queries import messages as conversation_messages
from checkpoints.models import IndexSweep, StoredTranscript
from checkpoints.runs.storage import states
from checkpoints.search.queries import added_values
from checkpoints.search.services import indexing, sweeping
from tests.conversations.steps import long_chat, save
from tests.records.story import damage
from tests.search.indexing import chat, found, index_runs, search


def folded():
    return {each.run.name: each.seq for each in StoredTranscript.objects.all()}


def test_it_catches_every_run_up_and_then_writes_nothing(agent, monkeypatch):
    monkeypatch.setattr(sweeping, "_OLDEST_AT_ONCE", 2)
    monkeypatch.setattr(sweeping, "_NEWEST_AT_ONCE", 1)
    for name in "abc":
        save(agent, agent.start(name), "u:1", "u:1 a:2")
    index_runs()

    with CaptureQueriesContext(connection) as made:
        index_runs()

    assert folded() == {"a": 3, "b": 3, "c": 3}
    assert IndexSweep.objects.get().entry_id == Entry.objects.latest("id").id
    assert all(query["sql"].startswith("SELECT") for query in made)


def test_a_long_run_takes_turns_with_the_others(agent, reviewer, monkeypatch):
    save(agent, agent.start("long"), *(long_chat(count) for count in range(1, 4)))
    agent.start("short")
    turns = []
    monkeypatch.setattr(
        sweeping,
        "index_run",
        lambda run, seconds: turns.append(run.name) or indexing.index_run(run, seconds=0),
    )

    index_runs()

    assert turns == ["long", "short", "long", "long", "long"]
    assert search(reviewer, "long").unindexed == 0


def test_a_run_that_fails_holds_up_no_other_and_counts_until_a_rebuild(
    agent, reviewer, monkeypatch, caplog
):
    chat(agent, "bad", "Hello"), chat(agent, "good", "Hello")
    with monkeypatch.context() as patch:
        patch.setattr(
            sweeping,
            "index_run",
            lambda run, seconds: indexing.index_run(run) if run.name == "good" else 1 / 0,
        )
        index_runs()
        index_runs()

    assert caplog.text.count("could not be indexed") == 1
    assert (found(reviewer, "hello"), search(reviewer, "hello").unindexed) == (["good"], 1)

    assert call_command("rebuild_search_index").startswith("Runs to index: 2.")
    assert (found(reviewer, "hello"), search(reviewer, "hello").unindexed) == (["good"], 2)
    assert damage() == ""
    index_runs()
    assert (found(reviewer, "hello"), search(reviewer, "hello").unindexed) == (["good", "bad"], 0)


def test_an_entry_that_may_have_an_uncommitted_one_before_it_is_not_passed(run, monkeypatch):
    monkeypatch.setattr(sweeping, "_SETTLED", timedelta(hours=1))

    tasks.index_runs()

    assert folded() == {run.name: 1}
    assert not IndexSweep.objects.exists()


def test_what_is_not_indexed_yet_is_counted_and_a_read_is_not(agent, reviewer):
    run = chat(agent, "alert-7", "Hello", label="Signals pulled")
    assert (found(reviewer, "hello"), search(reviewer, "hello").unindexed) == ([], 1)
    assert found(reviewer, "pulled sig") == found(reviewer, "ALERT") == ["alert-7"]
    index_runs()

    reviewer.run(run)
    assert search(reviewer, "hello").unindexed == 0
    reviewer.post(f"runs/{run.run_id}/notes", text="Rang back").expect(201)
    assert search(reviewer, "hello").unindexed == 1
    assert search(reviewer, "hello", status="finished").unindexed == 0


def test_the_transcript_and_the_index_share_one_reading_of_each_state(agent, reviewer, monkeypatch):
    monkeypatch.setattr(indexing, "_ENTRIES_AT_ONCE", 30)
    run = agent.start("long")
    for count in range(1, 41):
        messages = [{"role": "user", "content": f"said{n}"} for n in range(count)]
        agent.save(run, {"messages": messages, "draft": f"draft{count}"}).expect(201)
    read = Counter()

    def read_states(run, seqs):
        for seq, state in states.read_states(run, seqs):
            read[seq] += 1
            yield seq, state

    for module in (added_values, conversation_messages):
        monkeypatch.setattr(module, "read_states", read_states)
    index_runs()

    # The second batch starts from the last state of the first.
    assert (len(read), read.total()) == (41, 42)
    assert found(reviewer, "said39 draft3 draft30 draft40") == ["long"]
