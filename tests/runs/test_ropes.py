import random

import pytest

from checkpoints.content.parsing.copies import Copy
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.ropes import Rope


@pytest.mark.parametrize("count", [0, 1, 7, 900])
def test_a_cut_is_a_slice_of_the_whole(count):
    chance = random.Random(count)
    pieces = [chance.randbytes(chance.randrange(4)) for _ in range(count)]
    rope, whole = Rope(pieces), b"".join(pieces)

    for _ in range(300):
        start, length = (chance.randrange(len(whole) + 3) for _ in range(2))
        assert b"".join(rope.cut(start, length)) == whole[start : start + length]
    assert bytes(rope) == whole


def test_a_chain_of_splices_copies_nothing_of_the_first_state():
    first = state = random.Random(1).randbytes(100_000)
    rope = Rope([first])

    for step in range(20):
        copies = [Copy(0, 0, len(state))]
        state += b"step %d" % step
        rope = deltas.decode(deltas.splice(state, copies), rope)

    assert bytes(rope) == state
    [piece] = rope.cut(0, len(first))
    assert piece.obj is first
