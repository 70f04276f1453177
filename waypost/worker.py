"""A worker: a parent that keeps one Celery process running for each lane.

The lanes are forked once Django is loaded, so they share that memory and start again at once.
"""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from audit.write_priority import set_write_priority
from waypost import startup
from waypost.celery import app, open_database
from waypost.lanes import LANES, LONG, URGENT, Lane
from waypost.processes.programs import WORKER_THREADS

logger = logging.getLogger("waypost.worker")

_RESTART_SECONDS = 1
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main(long_threads: int) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *signal_and_frame: sys.exit())
    open_database()
    with startup.importing():
        import_module("celery.apps.worker")
        app.loader.import_default_modules()

    processes: dict[Lane, BaseProcess] = {}
    try:
        while True:
            for lane in LANES:
                if lane not in processes or not processes[lane].is_alive():
                    processes[lane] = _start(lane, long_threads if lane is LONG else WORKER_THREADS)
            ended = wait([process.sentinel for process in processes.values()])
            for lane, process in processes.items():
                if process.sentinel in ended:
                    process.join()
                    said = "The %s lane ended with status %s, and is started again."
                    logger.error(said, lane.name, process.exitcode)
            time.sleep(_RESTART_SECONDS)
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            process.join()


def _start(lane: Lane, threads: int) -> BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(lane, threads))
    process.start()
    return process


def _serve(lane: Lane, threads: int) -> None:
    os.nice(lane.niceness)
    threading.Thread(target=_end_with_parent, name="parent", daemon=True).start()
    set_write_priority(goes_first=lane is URGENT)
    # On the embedded broker, Celery's default pool of processes takes seconds to stop.
    worker = app.Worker(
        queues=[lane.queue],
        pool_cls="threads",
        concurrency=threads,
        without_heartbeat=True,
        quiet=True,
    )
    worker.start()
    sys.exit(worker.exitcode)


def _end_with_parent() -> None:
    """A parent that was killed leaves no lane behind that nobody would stop."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]))
