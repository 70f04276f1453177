import os
import warnings
from functools import cache
from typing import Any

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import TRANSPORT_ALIASES

from audit.database import set_timeouts
from audit.presence import register_node
from waypost import startup
from waypost.lanes import LANES
from waypost.monitoring import heartbeats

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")
TRANSPORT_ALIASES["embedded"] = "waypost.broker:Transport"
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


@cache
def open_database() -> None:
    """Once for a worker and the lanes that it forks."""
    startup.load_settings()
    startup.open_database()
    set_timeouts(lock_seconds=10)


@signals.worker_init.connect
@signals.beat_init.connect
def _join(**signal: Any) -> None:
    open_database()
    register_node()


@signals.worker_ready.connect
def _watch_worker(sender: Any, **signal: Any) -> None:
    queues = {queue.name for queue in sender.task_consumer.queues}
    lanes = [lane for lane in LANES if lane.queue in queues]

    def note_task(**signal: Any) -> None:
        for lane in lanes:
            heartbeats.record_unless_fresh(heartbeats.TASK_TAKEN[lane])

    note_task()
    signals.task_prerun.connect(note_task, weak=False)
    heartbeats.start_heartbeat(lanes)


@signals.beat_init.connect
def _watch_beat(**signal: Any) -> None:
    def note_sending(**signal: Any) -> None:
        heartbeats.record_unless_fresh(heartbeats.BEAT_SENT)

    signals.after_task_publish.connect(note_sending, weak=False)
