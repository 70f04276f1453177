import logging

from audit import database
from waypost.celery import app

logger = logging.getLogger(__name__)


@app.task(name="waypost.tasks.end_stalled_sessions")
def end_stalled_sessions() -> None:
    if ended := database.end_stalled_sessions():
        logger.warning("Transactions rolled back because their process stands still: %s", ended)


@app.task(name="waypost.tasks.do_nothing")
def do_nothing() -> None:
    """Sent to find out whether the broker takes messages."""
