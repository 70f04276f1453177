"""One JSON object a line, with nothing in it that a caller sent.

Exceptions and libraries quote values freely, so their words are left out unless known to be safe.
"""

import json
import logging
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime

from tenants.request_ids import request_id

_LEFT_OUT = "[left out]"
_OWN_PACKAGES = {"audit", "checkpoints", "records", "tenants", "waypost"}
# These libraries log only task names and job ids, unless a task raises.
_TASK_PACKAGES = {"celery", "kombu"}
_SAFE_TASK_FIELDS = {"description", "id", "name"}
# These exceptions' messages name only a row, a seal or a server, so they may be logged.
_SAFE_EXCEPTIONS = {
    "audit.keys.encryption.Damaged",
    "audit.installation.CannotServe",
    "audit.seals.sealing.CannotSeal",
    "kombu.exceptions.OperationalError",
    "redis.exceptions.AuthenticationError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            **getattr(record, "fields", {}),
        }
        if current := request_id.get():
            line["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _traceback(record.exc_info[1])
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    if package not in _OWN_PACKAGES | _TASK_PACKAGES:
        return f"{_LEFT_OUT} See {record.pathname}, line {record.lineno}."
    template, values = str(_without_text(record.msg)), record.args
    if isinstance(values, Mapping):
        return template % {
            name: value if name in _SAFE_TASK_FIELDS else _LEFT_OUT
            for name, value in values.items()
        }
    return template % tuple(map(_without_text, values)) if values else template


def _without_text(value: object) -> object:
    if isinstance(value, BaseException):
        return " from ".join(map(_describe, _causes(value)))
    return value


def _traceback(error: BaseException) -> str:
    return "\n\n".join(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(cause.__traceback__))
        + _describe(cause)
        for cause in reversed(_causes(error))
    )


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return causes


def _describe(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    said: object = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None)
    # Without an SQLSTATE, it is the connection that failed and not a statement.
    if name in _SAFE_EXCEPTIONS or (name == "psycopg.OperationalError" and not said):
        said = str(error).partition("\n")[0]
    elif isinstance(error, OSError) and isinstance(error.strerror, str):
        said = error.strerror
    return f"{name}: {said}" if said else name
