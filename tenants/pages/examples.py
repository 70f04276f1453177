"""A first call to paste, with a key that was just made."""

import json
import shlex

from django.conf import settings


def examples(key: str, user_id: str | None = None) -> dict[str, str]:
    return {"curl": _curl(key, user_id or "u-1"), "python": _python(key, user_id or "u-1")}


def _curl(key: str, user_id: str) -> str:
    body = {"user_id": user_id, "state": {"step": 1}, "label": "First save"}
    lines = [
        ["curl", f"{settings.WAYPOST_URL}/api/v1/checkpoints"],
        ["-H", f"Authorization: Bearer {key}"],
        ["-H", "Content-Type: application/json"],
        ["-d", json.dumps(body)],
    ]
    return " \\\n  ".join(map(shlex.join, lines))


def _python(key: str, user_id: str) -> str:
    return (
        "from waypost_client import Waypost\n\n"
        f"key = {json.dumps(key)}\n"
        f"waypost = Waypost({json.dumps(settings.WAYPOST_URL)}, key)\n"
        f'waypost.save({user_id!r}, {{"step": 1}}, label="First save")\n'
        f"print(waypost.restore({user_id!r}).state)"
    )
