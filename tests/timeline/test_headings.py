import pytest

from checkpoints.events import Event

FACTS = {"seq": 3, "about": "the action Stop the run: now", "why": "the run was stopped"}


@pytest.mark.parametrize(
    ("event", "heading"),
    [
        (Event.RUN_STOPPED, "Stopped at checkpoint 3"),
        (Event.REVIEW_EDITED, "Edited and approved the action Stop the run: now"),
        (Event.REVIEW_VOIDED, "Voided the review of the action Stop the run: now"),
    ],
)
def test_a_heading_shortens_the_sentence_and_leaves_its_facts_whole(event, heading):
    assert event.heading(FACTS) == heading


def test_a_timeline_row_takes_whatever_its_sentence_names(monkeypatch, reviewer, run):
    monkeypatch.setattr(Event.RUN_STOPPED, "label", "stopped it because {reason}")
    reviewer.stop(run, reason="of a doubt").expect(200)

    assert "Stopped it because of a doubt" in reviewer.client.get(f"/runs/{run.run_id}/").text
