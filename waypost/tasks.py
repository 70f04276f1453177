from typing import Any

from waypost.celery import app


@app.task
def prune_broker() -> None:
    with app.connection_for_write() as connection:
        channel: Any = connection.default_channel
        channel.prune()


@app.task
def do_nothing() -> None:
    """Sent to find out whether the broker takes messages."""
