import os
import warnings
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import TRANSPORT_ALIASES

from audit.database import set_timeouts
from audit.presence import register_node
from waypost import startup
from waypost.monitoring import heartbeats
from waypost.monitoring.heartbeats import Heartbeat

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")
TRANSPORT_ALIASES["sqla"] = "waypost.broker:Transport"
# Celery's warning to root suggests `--uid`, an option that `waypost up` does not have.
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
    set_timeouts(lock_seconds=10)
    register_node()


@signals.worker_ready.connect
def _watch_worker(**signal: Any) -> None:
    def note_task(**signal: Any) -> None:
        heartbeats.record(Heartbeat.TASK_TAKEN)

    note_task()
    signals.task_prerun.connect(note_task, weak=False)
    heartbeats.start_heartbeat()


@signals.beat_init.connect
def _watch_beat(**signal: Any) -> None:
    def note_sending(**signal: Any) -> None:
        heartbeats.record(Heartbeat.BEAT_SENT)

    signals.after_task_publish.connect(note_sending, weak=False)
