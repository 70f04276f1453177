"""Limits and shapes of the JSON that callers send. Each takes text that is valid JSON."""

import hashlib
import json

from django.conf import settings

from audit.refusals import Invalid, TooLarge
from checkpoints.content.parsing.tags import PLAN_STATUSES
from checkpoints.content.parsing.values import Number, Value, dump, load
from tenants import text


def sha256(content: bytes) -> str:
    """Store the hash only encrypted: a card number can be brute-forced from it in a second."""
    return hashlib.sha256(content).hexdigest()


def state(field: str, raw: bytes) -> bytes:
    if len(raw) > settings.MAX_STATE_BYTES:
        raise TooLarge(f"The {field}", settings.MAX_STATE_BYTES)
    return raw


def document(field: str, raw: bytes) -> bytes:
    if len(raw) > settings.MAX_DOCUMENT_BYTES:
        raise TooLarge(f"The field {field}", settings.MAX_DOCUMENT_BYTES)
    return raw


def params(raw: bytes) -> bytes:
    """With a repeated key, the reviewer and the other system could each read another value."""

    def refuse_repeats(pairs: list[tuple[str, object]]) -> None:
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise Invalid.field("params", f"The key {json.dumps(key[:100])} is given twice.")
            seen.add(key)

    json.loads(document("params", raw), object_pairs_hook=refuse_repeats, parse_int=len)
    return raw


def plan(raw: bytes) -> bytes:
    steps = load(document("plan", raw))
    if not isinstance(steps, list):
        raise Invalid.field("plan", 'Send a list of {"step", "status"}.')
    for number, step in enumerate(steps, 1):
        if not isinstance(step, dict) or step.keys() != {"step", "status"}:
            raise Invalid.field("plan", f'Item {number} must have just "step" and "status".')
        if not isinstance(step["step"], str) or not step["step"].strip():
            raise Invalid.field("plan", f'The "step" of item {number} must be text.')
        if step["status"] not in PLAN_STATUSES:
            allowed = ", ".join(PLAN_STATUSES)
            raise Invalid.field("plan", f'The "status" of item {number} must be one of {allowed}.')
    return raw


def tags(raw: bytes) -> str:
    """Returns the JSON text to store, which is empty for no tags."""
    found = load(document("tags", raw))
    if not isinstance(found, dict):
        raise Invalid.field("tags", "Send an object of names and values.")
    count = 0
    for name, value in found.items():
        text.reference("tags", name)
        values: list[Value] = value if isinstance(value, list) else [value]
        count += len(values) or 1
        if count > settings.MAX_TAGS:
            limit = f"A checkpoint takes up to {settings.MAX_TAGS} tags"
            raise Invalid.field("tags", f"{limit}, and each item of a list counts.")
        for item in values:
            if not isinstance(item, str | Number):
                raise Invalid.field("tags", f"{name} must be text, a number or a list of them.")
            text.reference("tags", str(item))
    return dump(found).decode() if found else ""
