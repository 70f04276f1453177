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
from waypost.lanes import LANES
from waypost.monitoring.heartbeats import BEAT_SENT, LIVES, TASK_TAKEN, last_seen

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
    if _is_recent(seen.get(BEAT_SENT)):
        beat = Part(State.WORKING, "It sends the periodic tasks.", seen[BEAT_SENT])
    else:
        finding = "Beat is not running. Nothing is sealed or sent, and no deadline escalates."
        beat = Part(State.DOWN, finding, seen.get(BEAT_SENT))
    return _worker(seen, beat), beat


def _worker(seen: dict[str, datetime], beat: Part) -> Part:
    """It works only if every lane does, in one worker or another."""
    if dead := [lane for lane in LANES if not _is_recent(seen.get(LIVES[lane]))]:
        findings = [f"No worker runs the {lane.name} lane. {lane.waiting}" for lane in dead]
        if len(dead) == len(LANES):
            findings = ["No worker is running. Jobs wait, and nothing is sealed or sent."]
        return Part(State.DOWN, " ".join(findings), seen.get(LIVES[dead[0]]))
    for lane in LANES if beat.state is State.WORKING else ():
        taken = seen.get(TASK_TAKEN[lane])
        if not _is_recent(taken, timedelta(seconds=3 * lane.pulse_seconds)):
            finding = f"The {lane.name} lane takes no new tasks. It is busy or stuck."
            return Part(State.BEHIND, f"{finding} {lane.waiting}", taken)
    last_sign = min(seen[LIVES[lane]] for lane in LANES)
    return Part(State.WORKING, "At least one worker runs each lane.", last_sign)


def _is_recent(at: datetime | None, within: timedelta = SILENT_AFTER) -> bool:
    return at is not None and abs(timezone.now() - at) < within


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
