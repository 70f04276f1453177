"""Rollbacks, restores and forks. A run starts with one checkpoint, so its first chat is the 2nd."""

from checkpoints.conversations.services.transcripts import facts_of, transcript_of
from tests.cast import Fields
from tests.conversations.folding import in_short
from tests.conversations.steps import row, save, told


def test_what_a_rollback_undid_stays_and_is_new_when_said_again(agent, run, reviewer, colleague):
    save(agent, run, "u:1 a:2", "u:1 a:2 u:yes a:3")
    assert facts_of([row(run)]).popitem()[1].newest_user_n == 3
    reviewer.rewind(run, colleague, to=2)
    assert facts_of([row(run)]).popitem()[1].newest_user_n == 1
    agent.resume(run).expect(200)

    save(agent, run, "u:1 a:2 u:yes")

    transcript = transcript_of(row(run))
    assert in_short(transcript.turns()) == "u:1 a:2 u:yes! a:3! u:yes"
    assert [[turn.n for turn in transcript.as_of(seq)] for seq in (1, 2, 3, 4, 5)] == [
        [], [1, 2], [1, 2, 3, 4], [1, 2], [1, 2, 5],
    ]  # fmt: skip
    assert [turn.n for turn in transcript.since(2)] == [5]


def test_a_call_whose_result_was_undone_can_be_answered_again(agent, run):
    asked = save(agent, run, "u:1 c:x")
    save(agent, run, "u:1 c:x r:x:first")
    agent.restore(run, asked).expect(200)
    save(agent, run, "u:1 c:x r:x:second")

    transcript = transcript_of(row(run))
    [call] = transcript.turns()[1].calls
    assert (call.result, call.result_seq, call.rewrites) == ("second", 5, [])
    assert [each.result for each in call.undone_results] == ["first"]
    assert [in_short(transcript.as_of(seq)) for seq in (3, 4)] == ["u:1 a:(first)", "u:1 a:()"]


def test_going_back_undoes_trimming_and_going_forward_again_restores_it(agent, run):
    early = save(agent, run, "u:1 a:2 u:3")
    late = save(agent, run, "u:sum u:3 a:4")
    agent.restore(run, early).expect(200)
    assert told(run) == "u:1 a:2 u:3 u:sum+! a:4!"

    agent.restore(run, late).expect(200)
    save(agent, run, "u:sum u:3 a:4 u:5")

    assert told(run) == "u:1- a:2- u:3 u:sum+ a:4 u:5"


def test_a_fork_brings_along_what_led_to_it_and_knows_a_summary_for_one(agent, run, reviewer):
    point = save(agent, run, "u:1 a:2 u:3", "u:sum u:3 a:4")
    save(agent, run, "u:sum u:3 a:4 u:later")
    fork = Fields(vars(reviewer.fork(point).expect(201)))
    agent.resume(fork).expect(200)

    again = reviewer.fork(save(agent, fork, "u:sum u:3 a:4 u:other"), "again").expect(201)

    assert told(fork) == told(again) == "u:1- a:2- u:3 u:sum+ a:4 u:other"
    assert [turn.seq for turn in transcript_of(row(fork)).turns()] == [1, 1, 1, 1, 1, 2]
