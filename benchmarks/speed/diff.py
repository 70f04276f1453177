"""The diff of two states of 1 MB, beside DeepDiff. Both start from parsed states."""

import json
import random
from collections.abc import Iterator
from itertools import islice
from typing import Any

from deepdiff import DeepDiff

from benchmarks.speed import prose
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, interleaved
from checkpoints.content.diffs.diff import diff
from checkpoints.content.parsing.values import load


def measure(bench: Bench) -> Iterator[Figure]:
    size = bench.sized(1000, 20)
    summary, reply, *messages = islice(prose.messages("diff"), size + 2)
    before = {"step": 7, "messages": messages}

    middle = size // 2
    edited = messages[middle] | {"content": messages[middle]["content"] + " (corrected)"}
    after = {"step": 8, "messages": [*messages[:middle], edited, *messages[middle + 1 :], reply]}
    changed = ["/step", f"/messages/{middle}/content", f"/messages/{size}"]
    yield _figure(bench, "a message added and one edited", before, after, changed)

    after = before | {"messages": [summary, *messages]}
    yield _figure(bench, "a message put in front", before, after, ["/messages/0"])

    rows = list(islice(_transactions(), size * 9))
    flagged = [*rows[:middle], rows[middle] | {"status": "flagged"}, *rows[middle + 1 :]]
    yield _figure(bench, "one of many small records edited", rows, flagged, [f"/{middle}/status"])


def _transactions() -> Iterator[dict[str, object]]:
    chance = random.Random(1)
    while True:
        yield {
            "id": f"TX-{chance.randrange(10**7)}",
            "amount": chance.randrange(10**6) / 100,
            "memo": prose.text(chance, 35),
            "status": "booked",
        }


def _figure(bench: Bench, change: str, before: Any, after: Any, pointers: list[str]) -> Figure:
    # Parsed apart, the two states share no object that a diff could pass over by its identity.
    texts = json.dumps(before), json.dumps(after)
    ours, theirs = [*map(load, texts)], [*map(json.loads, texts)]

    def with_waypost(number: int) -> None:
        assert [each.pointer for each in diff(*ours)] == pointers

    def with_deepdiff(number: int) -> None:
        assert DeepDiff(*theirs)

    taken = interleaved({"ours": with_waypost, "theirs": with_deepdiff}, bench.sized(15, 2))
    return Figure(
        f"Diff of 1 MB: {change}", taken["ours"], "DeepDiff", taken["theirs"], at_most=0.1
    )
