import pytest

from audit.models import Stream
from checkpoints.models import Checkpoint, SearchIndex, TranscriptChunk
from tests.search.indexing import chat, index_runs, search


@pytest.mark.parametrize("what", ["index", "conversation", "key"])
def test_a_damaged_run_is_named_and_the_others_are_found(agent, reviewer, what):
    sound, damaged = (chat(agent, name, "Gold member").run_id for name in ("a", "b"))
    index_runs()
    if what == "index":
        SearchIndex.objects.filter(run=damaged).update(encrypted_parts=b"x" * 40)
    elif what == "key":
        Stream.objects.filter(run=damaged).update(wrapped_key=b"x" * 60)
    else:
        TranscriptChunk.objects.filter(run=damaged).update(encrypted_turns=b"x" * 40)
        Checkpoint.objects.filter(run=damaged).update(encrypted_state=b"x" * 40)

    answer = search(reviewer, "gold").expect(200)
    page = reviewer.client.post("/runs/", {"q": "gold"}, follow=True)

    assert [each.run_id for each in answer.results] == [sound]
    assert (answer.unreadable, answer.unindexed) == ([damaged], 1)
    assert page.status_code == 200
    assert f"<code>{damaged}</code>" in page.text
