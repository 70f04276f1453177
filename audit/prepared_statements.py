"""Run prepared statements on PostgreSQL through `psycopg.pq`, the layer below psycopg's cursors.

A cursor takes more than twice the processor time for a short statement. It also forgets all that
was prepared at each rollback, so every refusal would have the next calls planned again.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

from psycopg import Connection, OperationalError
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

MOST_PREPARED = 100
_SUCCESS = (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK)


class PreparedStatements:
    """Those of one session."""

    def __init__(self, driver: Connection[Any]) -> None:
        self.driver = driver
        # With statements of its own, psycopg would deallocate these too.
        driver.prepare_threshold = None
        self._transformer = Transformer(driver)
        # By SQL and parameter types, the least recently used first.
        self._names: dict[tuple[str, object], bytes] = {}
        self._numbers = count()

    def run(self, sql: str, params: Sequence[Any], *, binary: bool) -> tuple[list[Any], int]:
        """The rows, and how many were found or changed."""
        session, transformer = self.driver.pgconn, self._transformer
        values: Any = transformer.dump_sequence(params, [PyFormat.AUTO] * len(params))
        # psycopg leaves the start of a transaction to its first statement.
        if not self.driver.autocommit and session.transaction_status == TransactionStatus.IDLE:
            self._checked(session.exec_(b"BEGIN"))
        key = sql, transformer.types
        name = self._names.pop(key, None) or self._prepare(sql, transformer.types or ())
        self._names[key] = name
        form = Format.BINARY if binary else Format.TEXT
        result = self._checked(session.exec_prepared(name, values, transformer.formats, form))
        transformer.set_pgresult(result)
        try:
            return transformer.load_rows(0, result.ntuples, tuple), result.command_tuples or 0
        finally:
            transformer.set_pgresult(None)

    def _prepare(self, sql: str, types: Sequence[int]) -> bytes:
        session = self.driver.pgconn
        if len(self._names) >= MOST_PREPARED:
            oldest = next(iter(self._names))
            self._checked(session.exec_(b"DEALLOCATE " + self._names[oldest]))
            del self._names[oldest]
        name = b"waypost_%d" % next(self._numbers)
        numbered = sql % tuple(f"${number + 1}" for number in range(len(types)))
        self._checked(session.prepare(name, numbered.encode(), types))
        return name

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in _SUCCESS:
            return result
        if self.driver.pgconn.status == ConnStatus.BAD:
            raise OperationalError(result.get_error_message())
        raise error_from_result(result)


class PreparedCursor:
    """As much of a cursor as Django's wrapper needs, which translates errors and counts queries."""

    def __init__(self, statements: PreparedStatements, *, binary: bool) -> None:
        self._statements, self._binary = statements, binary
        self._rows: list[Any] = []
        self.rowcount = -1

    def execute(self, sql: str, params: Sequence[Any]) -> None:
        self._rows, self.rowcount = self._statements.run(sql, params, binary=self._binary)

    def fetchall(self) -> list[Any]:
        return self._rows

    def close(self) -> None:
        self._rows = []
