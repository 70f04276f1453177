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
