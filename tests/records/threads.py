from django.db import connection


def in_thread(pool, call):
    """The thread has a connection of its own, which must not outlive the test."""

    def work():
        try:
            return call()
        finally:
            connection.close()

    return pool.submit(work)
