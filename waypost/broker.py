"""The embedded broker: Kombu's SQLAlchemy transport, fitted to one SQLite file and many processes.

Kombu would hand every transport option to SQLAlchemy, so the settings cannot say any of this.
"""

from urllib.parse import unquote

from kombu.transport import sqlalchemy as stock
from sqlalchemy import URL, Engine, NullPool, create_engine, insert

QUEUE = "celery"
LOCK_WAIT_SECONDS = 2


class Channel(stock.Channel):
    def _engine_from_config(self) -> Engine:
        path = unquote(self.connection.client.hostname.removeprefix("sqlite:///"))
        engine = create_engine(
            URL.create("sqlite", database=path),
            # A worker forks, and an SQLite connection must not be used on both sides of a fork.
            poolclass=NullPool,
            connect_args={"timeout": LOCK_WAIT_SECONDS, "check_same_thread": False},
        )
        # Kombu looks first and creates after, which fails when two processes start together.
        with engine.begin() as database:
            database.exec_driver_sql("BEGIN IMMEDIATE")
            stock.metadata.create_all(database)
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
    polling_interval = 0.2
