"""Findings as bytes, and back."""

from dataclasses import fields
from typing import Any

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.findings import Concern, Findings
from checkpoints.content.grounds.parameters import Kind
from checkpoints.content.grounds.shown import Place, Record, SourcedValue
from checkpoints.content.parsing.values import dump, load


def pack(findings: Findings) -> bytes:
    return dump(_plain(findings))


def _plain(value: Any) -> Any:
    if isinstance(value, Findings | SourcedValue | Record | Concern | Place):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value)}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def unpack(packed: bytes) -> Findings:
    saved: Any = load(packed)
    for value in saved["values"]:
        value.update(path=_path(value["path"]), kind=Kind(value["kind"]))
    for part in (*saved["values"], *saved["records"]):
        part["place"] = part["place"] and _place(part["place"])
    for concern in saved["concerns"]:
        concern["index"] = concern["index"] and _int(concern["index"])
    return Findings(
        _int(saved["seq"]),
        [SourcedValue(**each) for each in saved["values"]],
        [Record(**each) for each in saved["records"]],
        [Concern(**each) for each in saved["concerns"]],
        [_int(each) for each in saved["exchange"]],
        saved["quoted"],
        saved["is_chat"],
        saved["alike"],
    )


def _place(saved: Any) -> Place:
    numbers = {name: saved[name] and _int(saved[name]) for name in ("turn", "call", "seq")}
    return Place(**saved | numbers | {"path": _path(saved["path"])})


def _path(saved: Any) -> Path:
    return tuple(key if isinstance(key, str) else _int(key) for key in saved)


def _int(number: Any) -> int:
    return int(number.text)
