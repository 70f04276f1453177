"""The embedded broker: Kombu's SQLAlchemy transport, fitted to one SQLite file and many processes.

Kombu would hand every transport option to SQLAlchemy, so the settings cannot say any of this.
"""

from typing import Any
from urllib.parse import unquote

from kombu.transport import sqlalchemy as stock
from kombu.transport.sqlalchemy.models import metadata
from sqlalchemy import URL, Engine, NullPool, create_engine, insert

QUEUE = "celery"
LOCK_WAIT_SECONDS = 2
POLL_SECONDS = 0.2


class Channel(stock.Channel):
    def _engine_from_config(self) -> Engine:
        transport: Any = self.connection
        path = unquote(transport.client.hostname.removeprefix("sqlite:///"))
        engine = create_engine(
            URL.create("sqlite", database=path),
            # A worker may fork, and an SQLite connection must not be used on both sides of a fork.
            poolclass=NullPool,
            connect_args={"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False},
        )
        # Kombu checks for its tables and then creates them, which races if two processes start.
        with engine.begin() as database:
            database.exec_driver_sql("BEGIN IMMEDIATE")
            metadata.create_all(database)
            database.execute(insert(self.queue_cls).values(name=QUEUE).prefix_with("OR IGNORE"))
        return engine

    def prune(self) -> None:
        """Delete the delivered messages, which Kombu only hides."""
        try:
            self.session.query(self.message_cls).filter_by(visible=False).delete()
            self.session.commit()
        finally:
            self.session.close()


class Transport(stock.Transport):
    Channel = Channel
    polling_interval = POLL_SECONDS

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        """Return after one poll, since a worker notices a shutdown only between these calls."""
        super().drain_events(connection, timeout and min(timeout, POLL_SECONDS))
