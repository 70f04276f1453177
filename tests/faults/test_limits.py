"""Bounds on memory that a limit on bytes does not give."""

import json

from checkpoints.content.diffs.diff import diff
from checkpoints.content.parsing.embedded_json import unfold


def test_a_state_of_too_many_values_is_refused_and_commas_in_text_are_not_values(agent, settings):
    settings.MAX_VALUES = 50

    refused = agent.post("checkpoints", user_id=1, state=[[]] * 50).expect(400)
    assert "more than 50 values" in refused.detail
    agent.post("checkpoints", user_id=1, state=json.dumps([[]] * 50)).expect(201)


def test_text_that_spells_out_millions_of_values_stays_text():
    text = f"[{'1,' * 2_000_000}1]"

    assert unfold(text) is text


def test_a_page_of_changes_with_too_many_values_is_refused(agent, reviewer, settings):
    settings.MAX_DIFF_VALUES = 5
    saved = agent.post("checkpoints", user_id=1, state={"a": [[1, 2]], "b": {"c": [1, 2]}})
    path = f"checkpoints/{saved.checkpoint_id}/diff"

    assert reviewer.get(path).refusal == (413, "too_large")
    assert reviewer.get(path, limit=1, offset=1).changes[0].after == {"c": [1, 2]}


def test_huge_objects_with_nothing_in_common_differ_by_one_change():
    before, after = (dict.fromkeys(f"{side}{n}" for n in range(101_000)) for side in "ab")

    assert [change.op for change in diff(before, after)] == ["replace"]
    assert [change.op for change in diff(before, {**before, "b": None})] == ["add"]
