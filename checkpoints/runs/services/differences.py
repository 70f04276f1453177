"""Rebuild a state that was sent as its difference from an earlier one."""

import hmac
from typing import Annotated, TypeAlias

import msgspec
from django.conf import settings

from audit.large_requests import expect_bytes
from audit.refusals import Invalid, Refusal, TooLarge
from checkpoints.content.parsing import json_spans
from checkpoints.content.parsing.copies import Copy
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage.states import Change, State, base_state, cached_plain_head

FIELD = "state_difference"
MOST_PARTS = 1000

_Hash: TypeAlias = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]


class Difference(msgspec.Struct, forbid_unknown_fields=True):
    """The state is its parts joined: new text, or the start and length of bytes in the base."""

    base: _Hash
    sha256: _Hash
    parts: Annotated[list[str | tuple[_Count, _Count]], msgspec.Meta(max_length=MOST_PARTS)]


def read_difference(raw: bytes) -> Difference:
    try:
        difference = msgspec.json.decode(raw, type=Difference)
    except msgspec.MsgspecError:
        form = "the hashes `base` and `sha256`, and `parts`"
        each = f"up to {MOST_PARTS:,}, each text or [start, length]"
        raise Invalid.field(FIELD, f"Send {form}: {each}.") from None
    size = sum(len(it.encode()) if isinstance(it, str) else it[1] for it in difference.parts)
    if size > settings.MAX_STATE_BYTES:
        raise TooLarge("The state", settings.MAX_STATE_BYTES)
    expect_bytes(size, before_any_commit=True)
    return difference


def apply_to_head(difference: Difference, run: Run) -> State:
    """As `apply_difference`, but usually without a query."""
    if head := cached_plain_head(run):
        return _apply(difference, head)
    if run.head:
        run.head.run = run
    return apply_difference(difference, run.head)


def apply_difference(difference: Difference, base: Checkpoint | None) -> State:
    """`base` is the checkpoint of the locked run that the caller must have built on."""
    if base is None or base.hidden_by is not None or base.superseded_by_id:
        raise _stale_base()
    _require_base(difference, base.sha256)
    return _apply(difference, base_state(base))


def _apply(difference: Difference, base: State) -> State:
    _require_base(difference, base.sha256)
    content, copies = _join(difference, base.content)
    state = State(content)
    if not hmac.compare_digest(state.sha256, difference.sha256):
        raise Invalid.field(FIELD, "The parts do not make a state with this sha256.")
    limits = json_spans.Limits(settings.MAX_DEPTH, settings.MAX_VALUES)
    try:
        # A base that was sent whole has no spans, so all of this state is then read.
        state.spans, changed = json_spans.check(content, limits, base.spans, copies)
    except json_spans.Unacceptable as fault:
        raise Invalid.field(FIELD, f"The state that it makes {fault}.") from None
    state.change = Change(base, copies, changed)
    return state


def _join(difference: Difference, base: bytes) -> tuple[bytes, list[Copy]]:
    pieces: list[bytes | memoryview] = []
    copies, at = [], 0
    for part in difference.parts:
        if isinstance(part, str):
            pieces.append(part.encode())
        else:
            start, length = part
            if start + length > len(base):
                raise Invalid.field(FIELD, "A part reaches past the end of the base.")
            pieces.append(memoryview(base)[start : start + length])
            copies += [Copy(at, start, length)] if length else []
        at += len(pieces[-1])
    return b"".join(pieces), copies


def _require_base(difference: Difference, sha256: str) -> None:
    if not hmac.compare_digest(difference.base, sha256):
        raise _stale_base()


def _stale_base() -> Refusal:
    """It is routine, so it goes in the caller's stream and stays off the run's timeline."""
    return Refusal("stale_base", "The run's head is not this base. Send the whole state.")
