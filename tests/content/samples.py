"""Values to read, and a way to see all that a presenter returned."""

import dataclasses
import html
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st

from checkpoints.content.parsing.values import Number, load

CARD = "4539148803436467"
SAME_LAST_FOUR = "4000000000056467"
SHOWN = "•••• •••• •••• 6467"

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
texts = st.text(st.sampled_from('ab /~"<\n\0\u202e\ud83d[]'), max_size=4)
values = st.recursive(
    st.sampled_from([None, True, False, Number("1"), Number("1.0"), "1", '{"a": [1]}']) | texts,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=20,
)


def value(plain):
    return load(json.dumps(plain))


def outside(name):
    if "WAYPOST_TEST_DATA" not in os.environ:
        pytest.skip("WAYPOST_TEST_DATA does not name the folder of outside data")
    return Path(os.environ["WAYPOST_TEST_DATA"], name)


def everything(shown):
    yield shown
    if dataclasses.is_dataclass(shown):
        shown = tuple(getattr(shown, field.name) for field in dataclasses.fields(shown))
    if isinstance(shown, tuple):
        for part in shown:
            yield from everything(part)


def all_text(shown):
    return " ".join(part for part in everything(shown) if isinstance(part, str))


def page_bytes(shown):
    """Escaped text, and 100 bytes of markup for each object."""
    objects = sum(map(dataclasses.is_dataclass, everything(shown)))
    return len(html.escape(all_text(shown)).encode()) + 100 * objects


def nested(inner, depth):
    for level in range(depth):
        inner = [inner] if level % 2 else {"k": inner}
    return inner


HUGE = {
    "long text": lambda mark: {"text": f'"{mark}\u202e ' * 200_000},
    "long keys": lambda mark: {f"{mark}{n}" + "é" * 5000: {"a": "b"} for n in range(300)},
    "many keys": lambda mark: {f"k{n}": f"{mark}<" * 400 for n in range(1000)},
    "records": lambda mark: [{f"c{c}": f"{mark}&" * 90 for c in range(12)} for _ in range(500)],
    "bushy": lambda mark: {"a": [[[mark * 50] * 30] * 30] * 30},
    "messages": lambda mark: [{"role": "user", "content": f"{n} {mark}" * 400} for n in range(500)],
    "one message": lambda mark: [{"role": "user", "content": [mark * 2000] * 2000}],
}
