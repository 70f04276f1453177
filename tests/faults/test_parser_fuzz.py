"""The request parser must agree with the standard library's `json` on any bytes."""

import json

import pytest
from django.test import override_settings
from hypothesis import example, given
from hypothesis import strategies as st

from audit.refusals import Invalid
from checkpoints.web.api.parsing import split_body
from tests.faults.fuzzing import damaged, seeded

DEEPEST, MOST_VALUES = 3, 12
SPACE = st.sampled_from(["", "", " ", "\r\n\t"])
TEXTS = st.lists(
    st.sampled_from([*"a,:[]{} é😀", r"\"", r"\\", r"\u0061", r"\ud83d", r"\u0000"]), max_size=3
).map(lambda parts: f'"{"".join(parts)}"')
SCALARS = TEXTS | st.sampled_from(["null", "true", "-0", "0.10", "1E+400", "9" * 5000, "NaN"])
SPLINTERS = st.binary(max_size=1) | st.sampled_from(
    [*(each.encode() for each in '",:[]{}\\-.e0 \f\xa0\ufeff'), b"\xed\xa0\xbd", b"-Infinity"]
)


def spaced(texts):
    return st.tuples(SPACE, texts, SPACE).map("".join)


def objects(values):
    pairs = st.tuples(spaced(TEXTS), spaced(values)).map(":".join)
    return st.lists(pairs, max_size=4).map(lambda items: f"{{{','.join(items)}}}")


def lists(values):
    return spaced(st.lists(values, max_size=5).map(",".join)).map("[{}]".format)


VALUES = st.recursive(SCALARS, lambda inner: lists(inner) | objects(inner), max_leaves=12)
BODIES = spaced(objects(VALUES)).map(str.encode)


def refuse(constant):
    raise ValueError(constant)


def read(text):
    """An object is a tuple of pairs, so that repeated keys show."""
    digits = str.encode
    return json.loads(
        text, parse_int=digits, parse_float=digits, parse_constant=refuse, object_pairs_hook=tuple
    )


def children(value):
    return [item for _, item in value] if isinstance(value, tuple) else value


def depth(value):
    if not isinstance(value, list | tuple):
        return 0
    return 1 + max(map(depth, children(value)), default=0)


def values_in(value):
    if not isinstance(value, list | tuple):
        return 0
    return len(value) + sum(map(values_in, children(value)))


def fields_by_the_oracle(body):
    """None if the body must be refused."""
    try:
        pairs = read(body.decode("utf-8-sig").strip(" \t\r\n") or "{}")
    except ValueError:
        return None
    if not isinstance(pairs, tuple) or len(dict(pairs)) < len(pairs):
        return None
    return pairs if depth(pairs) <= DEEPEST + 1 and values_in(pairs) <= MOST_VALUES else None


@seeded
@given(damaged(BODIES | BODIES.map(lambda body: b"".join(body.split())), SPLINTERS))
@example(b'{"a": 1,}')
@example(b'{"a":1,"a":1}')
@example(b'{"a":[[[[]]]]}')
@example(b'{"a":{"b":[[[]]],"b":0}}')
@example(b'{"a":[-0,0.10,1E+400]}')
@example(b'{"a":"\xed\xa0\xbd"}')
@example(rb'{"a": 1, "\u0061": 2}')
@example(b'{"a": [NaN, }')
@example(b'{"a": [[[[]]]]}')
@example(rb'{"a": [[ ], {}, "[,\\", "\",[]", 5, 6, 7, 8, 9, 10, 11]}')
@example(rb'{"a": [[ ], {}, "[,\\", "\",[]", 5, 6, 7, 8, 9, 10, 11, 12]}')
def test_a_body_is_split_or_refused_just_as_json_reads_it(body):
    expected = fields_by_the_oracle(body)

    with override_settings(MAX_DEPTH=DEEPEST, MAX_VALUES=MOST_VALUES):
        if expected is None:
            with pytest.raises(Invalid):
                split_body(body)
            return
        fields = split_body(body)

    assert tuple((name, read(raw.decode())) for name, raw in fields.items()) == expected
    assert all(raw in body and raw == raw.strip() for raw in fields.values())
