"""How values are kept in Redis. Django's default, pickle, would run whatever was put there."""

import json
from typing import Any


class JsonSerializer:
    def dumps(self, value: Any) -> str:
        return json.dumps(value)

    def loads(self, data: bytes) -> Any:
        return json.loads(data)
