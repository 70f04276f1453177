import gc
from collections.abc import Iterable
from contextlib import closing
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application

from waypost import startup
from waypost.connections import trust_if_busy

startup.load_settings()
startup.open_database()
_django = get_wsgi_application()
request_started.connect(trust_if_busy)

# The code is never garbage, and searching it now and then would hold up a request.
import_module(settings.ROOT_URLCONF)
gc.freeze()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """granian sends a list at once, and anything else piece by piece through a queue."""
    response: Any = _django(environ, start_response)
    if getattr(response, "streaming", True):
        return response
    with closing(response):
        return [response.content]
