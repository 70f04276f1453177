"""The stored transcript: what it costs, and what damage, races and erasure do to it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from audit.database import snapshot
from audit.models import Entry
from audit.refusals import Erased
from checkpoints.content.conversations import units
from checkpoints.conversations.queries.folding import Folding
from checkpoints.conversations.services import catching_up
from checkpoints.conversations.services.transcripts import facts_of, transcript_of
from checkpoints.conversations.storage import transcripts
from checkpoints.models import Checkpoint, Run, StoredTranscript, TranscriptChunk
from tests.conversations.folding import in_short, message
from tests.conversations.steps import long_chat, row, save, told
from tests.erasure.steps import MARKER, ask_for_run, carry_out, places_of
from tests.records.story import damage, lost_afterwards
from tests.records.threads import in_thread


def before_saving(monkeypatch, happen):
    """Let something happen once, after a catch-up has done its work and before it writes."""
    rows = Folding.rows

    def interrupted(folding):
        monkeypatch.setattr(Folding, "rows", rows)
        made = rows(folding)
        happen()
        return made

    monkeypatch.setattr(Folding, "rows", interrupted)


def test_a_few_turns_and_the_facts_of_many_runs_cost_few_queries(agent, django_assert_num_queries):
    for name in "abc":
        save(agent, agent.start(name), [*long_chat(300), "c:x", "r:x:R"])
    runs = list(Run.objects.select_related("stream"))
    facts_of(runs)

    with django_assert_num_queries(1):
        facts = facts_of(runs)[runs[0].id]
    with django_assert_num_queries(2):
        assert in_short(transcript_of(runs[0]).turns(200, 201)) == "a:200 u:201"
    assert (facts.count, facts.newest_user_n, facts.tools) == (301, 299, {"look": 1})


def test_catching_up_reads_only_the_new_messages(agent, run, monkeypatch):
    save(agent, run, long_chat(100))
    told(run)
    read, units_of = [], units.units_of
    monkeypatch.setattr(units, "units_of", lambda new, *_: read.extend(new) or units_of(new))

    save(agent, run, long_chat(101))

    assert told(run).endswith("a:100 u:101")
    assert read == [message("u:101")]


def test_tampering_is_reported_and_never_shown(agent, run):
    other = agent.start("other")
    save(agent, other, "u:other")
    save(agent, run, long_chat(70))
    told(other), told(run)
    chunks = TranscriptChunk.objects.filter(run=run.run_id)
    index = StoredTranscript.objects.filter(run=run.run_id)
    outdated = chunks.get(number=1).encrypted_turns
    save(agent, run, long_chat(71))
    whole, foreign = told(run), StoredTranscript.objects.get(run=other.run_id)
    assert damage() == ""

    for tamper in [
        chunks.filter(number=0).delete,
        lambda: chunks.filter(number=1).update(encrypted_turns=outdated),
        lambda: index.update(seq=99),
        lambda: index.update(version=0),
        lambda: index.update(encrypted_index=foreign.encrypted_index, seq=foreign.seq),
        lambda: index.update(encrypted_changes=b""),
    ]:
        with lost_afterwards():
            tamper()
            assert "the conversation cannot be read" in damage()
            assert told(run) == whole
            save(agent, run, long_chat(72))
            assert told(run) == f"{whole} a:72"
            assert Entry.objects.filter(event="run.rebuilt").count() == 1
            assert "were made anew" in damage()
            assert damage() == ""


def test_a_new_version_makes_it_anew(agent, run, monkeypatch):
    save(agent, run, "u:1 a:2")
    told(run)
    monkeypatch.setattr(transcripts, "VERSION", transcripts.VERSION + 1)

    assert told(run) == "u:1 a:2"
    assert StoredTranscript.objects.get().version == transcripts.VERSION


def test_a_damaged_state_is_named_and_the_others_are_read(agent, run):
    save(agent, run, *(long_chat(count) for count in range(1, 18)))
    Checkpoint.objects.filter(seq=15).update(encrypted_state=b"x" * 40)

    transcript = transcript_of(row(run))

    assert (transcript.count, transcript.unreadable) == (17, [15, 16])


def test_a_catch_up_that_is_overtaken_or_killed_doubles_nothing(agent, run, monkeypatch):
    save(agent, run, "u:1", "u:1 a:2")
    before_saving(monkeypatch, lambda: (save(agent, run, "a:2 u:3"), told(run)))
    assert told(run) == "u:1- a:2 u:3"

    save(agent, run, "u:3 a:4", "a:4 u:5")
    catching_up.catch_up(row(run), seconds=0)
    before_saving(monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        told(run)

    assert StoredTranscript.objects.get().seq == 5
    assert told(run) == "u:1- a:2- u:3- a:4 u:5"


def test_a_reader_keeps_its_moment_while_another_catches_up(agent, run, caplog):
    save(agent, run, "u:1 c:x")
    told(run)
    earlier = transcript_of(row(run))
    save(agent, run, "c:x r:x:R a:2")
    told(run)

    assert in_short(earlier.turns()) == "u:1 a:()"
    assert "damaged" not in caplog.text


def test_large_conversations_are_written_as_they_are_folded(agent, run, monkeypatch):
    monkeypatch.setattr(catching_up, "_MOST_UNSAVED_BYTES", 1)
    save(agent, run, *([f"u:{at}{'.' * 300_000}"] for at in range(3)))

    assert [turn.text[0] for turn in transcript_of(row(run)).turns()] == ["0", "1", "2"]
    assert TranscriptChunk.objects.count() == 3


@pytest.mark.parametrize("was_stored", [False, True])
def test_it_is_encrypted_and_an_erasure_midway_leaves_nothing(
    agent, run, reviewer, colleague, monkeypatch, was_stored
):
    save(agent, run, f"u:{MARKER}")
    if was_stored:
        told(run)
    assert not [place for place in places_of(MARKER) if "Transcript" in place]
    save(agent, run, f"u:{MARKER} a:2")
    before_saving(monkeypatch, lambda: carry_out(colleague, ask_for_run(reviewer, run)))

    with pytest.raises(Erased):
        told(run)

    assert StoredTranscript.objects.count() == TranscriptChunk.objects.count() == 0
    assert facts_of(Run.objects.all()) == {}


def test_threads_agree_and_a_snapshot_reads_without_writing(transactional_db, agent, run):
    save(agent, run, *(long_chat(count) for count in range(60, 70)))
    whole = " ".join(long_chat(69))
    with snapshot():
        assert told(run) == whole
    assert not StoredTranscript.objects.exists()

    with ThreadPoolExecutor(4) as pool:
        readers = [in_thread(pool, lambda: told(run)) for _ in range(4)]

    assert {reader.result() for reader in readers} == {whole}
    assert damage() == ""
