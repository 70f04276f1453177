"""Whether each part of the installation works. What cannot be found out is said to be unknown."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from celery import current_app
from django.conf import settings
from django.db import Error, connection
from django.db.models import Min
from django.utils import timezone
from redis import RedisError

from audit.data_folder import data_folder_error
from audit.installation import Installation
from audit.models import Entry, Log, Seal, Stream
from audit.seals.sealing import OVERDUE_AFTER
from tenants.models import Tenant
from waypost.monitoring.heartbeats import Heartbeat, last_seen

logger = logging.getLogger(__name__)

SILENT_AFTER = timedelta(seconds=30)


class State(StrEnum):
    WORKING = "Working"
    BEHIND = "Behind"
    DOWN = "Down"
    UNKNOWN = "Unknown"


@dataclass(frozen=True)
class Part:
    state: State
    finding: str
    last_sign: datetime | None = None


def check_parts() -> dict[str, Part]:
    database, broker = _database(), _broker()
    worker, beat = _worker_and_beat(broker)
    if database.state is State.WORKING:
        seals = _seals()
    else:
        seals = Part(State.UNKNOWN, "They cannot be checked without the database.")
    parts = {"database": database, "broker": broker, "worker": worker, "beat": beat, "seals": seals}
    return parts | {"disk": _disk()}


def unsealed_for() -> timedelta:
    waiting = Stream.objects.filter(unsealed_from__isnull=False)
    if (first := waiting.aggregate(first=Min("unsealed_from"))["first"]) is None:
        return timedelta()
    unsealed = Entry.objects.filter(id__gte=first, leaf=None).order_by("id")
    oldest = unsealed.values_list("at", flat=True).first()
    return timezone.now() - oldest if oldest else timedelta()


def _database() -> Part:
    try:
        Installation.current().require_keys()
    except Error:
        return Part(State.DOWN, "This node cannot use it, so its requests fail.")
    return Part(State.WORKING, f"{connection.display_name} answers.")


def _disk() -> Part:
    if trouble := data_folder_error():
        return Part(State.DOWN, f"{trouble} on this node, which is therefore not ready.")
    return Part(State.WORKING, "This node can write to its data folder.")


def _broker() -> Part:
    """Sends a real message, since a Redis that is full or read-only still answers a ping."""
    name = "Redis" if settings.REDIS_URL else "The embedded broker"
    try:
        current_app.send_task("waypost.tasks.do_nothing", expires=SILENT_AFTER.seconds)
    except Exception as error:
        logger.warning("The broker takes no messages: %s", error)
        effect = "Jobs wait, and nobody can sign in." if settings.REDIS_URL else "Jobs wait."
        return Part(State.DOWN, f"{name} takes no messages. {effect} Agents can still save.")
    return Part(State.WORKING, f"{name} takes messages.")


def _worker_and_beat(broker: Part) -> tuple[Part, Part]:
    unknown = Part(State.UNKNOWN, "It cannot be checked without the broker and the cache.")
    if broker.state is State.DOWN:
        return unknown, unknown
    try:
        seen = last_seen()
    except (OSError, RedisError):
        return unknown, unknown
    recent = {
        heartbeat for heartbeat, at in seen.items() if abs(timezone.now() - at) < SILENT_AFTER
    }

    if Heartbeat.WORKER_LIVES not in recent:
        finding = "No worker is running. Jobs wait, and nothing is sealed or sent."
        worker = Part(State.DOWN, finding, seen.get(Heartbeat.WORKER_LIVES))
    elif Heartbeat.BEAT_SENT in recent and Heartbeat.TASK_TAKEN not in recent:
        finding = "A worker is running but takes no new tasks. It is busy or stuck."
        worker = Part(State.BEHIND, finding, seen.get(Heartbeat.TASK_TAKEN))
    else:
        worker = Part(
            State.WORKING, "At least one worker is running.", seen[Heartbeat.WORKER_LIVES]
        )

    if Heartbeat.BEAT_SENT in recent:
        return worker, Part(
            State.WORKING, "It sends the periodic tasks.", seen[Heartbeat.BEAT_SENT]
        )
    finding = "Beat is not running. Nothing is sealed or sent, and no deadline escalates."
    return worker, Part(State.DOWN, finding, seen.get(Heartbeat.BEAT_SENT))


def _seals() -> Part:
    newest = Seal.objects.order_by("-id").values_list("at", flat=True).first()
    troubled = Log.objects.exclude(sealing_trouble="")
    if log := troubled.order_by("id").first():
        tenant = Tenant.objects.filter(log=log).first()
        whose = f"the tenant {tenant.slug}" if tenant else "the installation"
        more = f" Logs affected: {count}." if (count := troubled.count()) > 1 else ""
        finding = f"The log of {whose} cannot be sealed: {log.sealing_trouble}.{more}"
        return Part(State.DOWN, finding, newest)
    if unsealed_for() > timedelta(seconds=2 * settings.SEAL_EVERY_SECONDS, minutes=1) or (
        newest and timezone.now() - newest > OVERDUE_AFTER
    ):
        return Part(State.BEHIND, "A seal is overdue. Check the worker and beat.", newest)
    return Part(State.WORKING, "No seal is overdue.", newest)
