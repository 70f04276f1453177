import os
import warnings
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import TRANSPORT_ALIASES

from waypost import startup

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")
TRANSPORT_ALIASES["sqla"] = "waypost.broker:Transport"
# Its advice to root is an option that `waypost up` does not have.
warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)

app = Celery("waypost")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Requests run on many threads, and Celery's "current app" is per thread.
app.set_default()


@app.on_configure.connect
def _read_environment(**signal: Any) -> None:
    startup.read_environment()


@signals.worker_init.connect
@signals.beat_init.connect
def _open_database(**signal: Any) -> None:
    startup.load_settings()
    startup.open_database()
