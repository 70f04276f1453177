import gc
from collections.abc import Iterable
from contextlib import closing
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application

from audit.database import set_timeouts
from audit.presence import register_node
from waypost import startup
from waypost.http.bodies import prepare_body
from waypost.http.connections import skip_health_check_if_busy

_LARGE_BYTES = 2 * 1024 * 1024

startup.load_settings()
startup.open_database()
# Locks are held for milliseconds, so fail fast. The caller can retry without holding a thread.
set_timeouts(lock_seconds=2)
register_node()
_django = get_wsgi_application()
request_started.connect(skip_health_check_if_busy)

with startup.importing():
    import_module(settings.ROOT_URLCONF)


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    prepare_body(environ)
    response: Any = _django(environ, start_response)
    if getattr(response, "streaming", True):
        return response
    with closing(response):
        content: bytes = response.content
    sent = environ.get("CONTENT_LENGTH", "")
    # Large bodies sit in reference cycles, and the collector triggers on object counts, not bytes.
    if len(content) + (int(sent) if sent.isdecimal() else 0) > _LARGE_BYTES:
        del response
        gc.collect()
    # granian sends a list at once, and anything else piece by piece through a queue.
    return [content]
