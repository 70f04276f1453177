"""The `@service` decorator, which runs a function in one transaction and logs its refusals."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from django.db import transaction

from audit.actors import SYSTEM, Actor
from audit.recording import StreamErased, noting_locks
from audit.refusals import Erased, Refusal

P = ParamSpec("P")
T = TypeVar("T")

_in_service = ContextVar("in_service", default=False)


def service(function: Callable[P, T]) -> Callable[P, T]:
    """Only the outermost service rolls back and logs, so a service must not catch a refusal.

    The refusal is logged after the rollback and on the same connection, because a second connection
    would deadlock SQLite.
    """

    def attempt(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except StreamErased:
            raise Erased() from None
        except Refusal as refusal:
            refusal.attempted = refusal.attempted or function.__name__
            raise

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if _in_service.get():
            return attempt(*args, **kwargs)
        actor = cast(Actor, kwargs.get("actor", SYSTEM))
        token = _in_service.set(True)
        try:
            with transaction.atomic(), noting_locks():
                try:
                    return attempt(*args, **kwargs)
                except Refusal as refusal:
                    if not refusal.keep_changes:
                        raise
                    refusal.record(actor)
                    kept = refusal
            raise kept
        except Refusal as refusal:
            refusal.record(actor)
            raise
        finally:
            _in_service.reset(token)

    return call
