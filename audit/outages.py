"""Tell a temporary outage from a bug in Waypost, and name its cause."""

import errno

from django.db import connection
from psycopg.errors import DiskFull, LockNotAvailable

from audit.data_folder import FULL, NO_ROOM, data_folder_error
from audit.database import OUTAGES


class Overloaded(Exception):
    """The request was not begun, since no desk came free for it."""


class Busy(Overloaded):
    """The request was not begun, since large or slow ones are ahead of it."""


def cause_of_outage(error: BaseException | None) -> str:
    """The cause as text for the caller, or "" if the error is not an outage."""
    if isinstance(error, Busy):
        return "Earlier large or slow requests are still under way"
    if isinstance(error, Overloaded):
        return "All of this node's threads are waiting or at work"
    if isinstance(error, OSError) and error.errno in (*NO_ROOM, errno.EROFS):
        return data_folder_error() or ("A disk is full" if error.errno in NO_ROOM else "")
    if not isinstance(error, OUTAGES):
        return ""
    driver_error = error.__cause__
    sqlite_error: str = getattr(driver_error, "sqlite_errorname", "")
    if isinstance(driver_error, LockNotAvailable) or sqlite_error.startswith("SQLITE_BUSY"):
        return "Another request is using the same records"
    if isinstance(driver_error, DiskFull):
        return "The disk of the database is full"
    if sqlite_error == "SQLITE_FULL":
        return FULL
    # Without room, SQLite also fails to open its files, and calls that an I/O error.
    return (connection.vendor == "sqlite" and data_folder_error()) or "The database is down"
