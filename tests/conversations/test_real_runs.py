"""Recorded runs, saved after each message, give the turns that their last state gives."""

import json
import os
from pathlib import Path

import pytest

from checkpoints.content.conversations.turns import read_turns
from checkpoints.content.parsing.values import load
from checkpoints.conversations.services.transcripts import transcript_of
from checkpoints.models import Run
from tests.airline import airline_records, replay_airline


def said(turns):
    return [
        (turn.role, turn.text, [(c.name, c.arguments, c.result, c.error) for c in turn.calls])
        for turn in turns
    ]


def assert_whole(run, messages):
    turns = transcript_of(Run.objects.get(id=run.run_id)).turns()

    assert said(turns) == said(read_turns(load(json.dumps(messages))))
    assert not [turn for turn in turns if turn.inserted or turn.rewrites or turn.undone]


@pytest.mark.parametrize("number", [0, 25])
def test_an_airline_chat_is_read_whole(agent, reviewer, number):
    run = replay_airline(agent, number, reviewer=reviewer)

    assert run.claims
    assert_whole(run, airline_records()[number]["traj"])


def test_a_coding_run_that_keeps_only_its_newest_messages_is_read_whole(agent, run):
    airline_records()
    path = min(Path(os.environ["WAYPOST_TEST_DATA"], "swe-agent").glob("*.traj"))
    history = json.loads(path.read_bytes())["history"]
    for end in range(1, len(history) + 1):
        agent.save(run, {"history": history[:end][:2] + history[2:end][-3:]}).expect(201)

    assert_whole(run, history)
