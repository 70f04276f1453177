"""Keep one of a web process's threads free, so that `/healthz` answers when the others block."""

import threading
import time

from django.http import HttpRequest, HttpResponse

from audit.outages import Overloaded
from waypost.http.health import Handler, probe_path
from waypost.processes.programs import WEB_THREADS

STUCK_AFTER_SECONDS = 5


def keep_one_free(get_response: Handler) -> Handler:
    """Requests wait for a free slot, and get `Overloaded` if none frees up in time."""
    slots, last_begun = threading.Semaphore(WEB_THREADS - 1), time.monotonic()

    def seconds_left() -> float:
        return max(last_begun + STUCK_AFTER_SECONDS - time.monotonic(), 0)

    def answer(request: HttpRequest) -> HttpResponse:
        nonlocal last_begun
        if probe_path(request) == "/healthz":
            return get_response(request)
        while not slots.acquire(timeout=seconds_left()):
            if not seconds_left():
                raise Overloaded
        last_begun = time.monotonic()
        try:
            return get_response(request)
        finally:
            slots.release()

    return answer
