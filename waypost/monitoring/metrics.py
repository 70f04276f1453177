"""`/metrics`: this node's requests, and the state of the whole installation."""

import os
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from checkpoints.models import Job, Review
from waypost.monitoring.parts import State, check_parts, unsealed_for

_TEXT = "text/plain; version=0.0.4; charset=utf-8"

_this_process = CollectorRegistry()
_requests = Counter(
    "waypost_requests",
    "Requests that this node answered.",
    ["method", "route", "status"],
    registry=_this_process,
)
_durations = Histogram(
    "waypost_request_duration_seconds",
    "How long this node took to begin an answer.",
    ["method", "route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=_this_process,
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).inc()
    _durations.labels(method, route).observe(seconds)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Metrics are off. Set WAYPOST_METRICS_TOKEN.\n", _TEXT, status=404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(
        token.strip(), settings.METRICS_TOKEN
    ):
        advice = "Send WAYPOST_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, _TEXT, status=401, headers={"WWW-Authenticate": "Bearer"})
    registry = CollectorRegistry()
    registry.register(_Installation())
    # Set by `waypost web` and `waypost up`, whose processes each count in a file of that folder.
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(_this_process)
    return HttpResponse(generate_latest(registry), _TEXT)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("waypost_up", "1 if the part is known to work.", labels=["part"])
        parts = check_parts()
        for name, part in parts.items():
            up.add_metric([name], part.state is State.WORKING)
        yield up
        if parts["database"].state is State.WORKING:
            with suppress(Error):
                yield from _backlog()


def _backlog() -> Iterator[Metric]:
    pending = Review.objects.pending()
    yield GaugeMetricFamily("waypost_reviews_pending", "Reviews that wait.", pending.count())
    overdue = pending.filter(due_at__lt=timezone.now()).count()
    yield GaugeMetricFamily("waypost_reviews_overdue", "Those past their deadline.", overdue)
    jobs = GaugeMetricFamily("waypost_jobs", "Jobs that a worker has to do.", labels=["status"])
    for status in Job.ACTIVE:
        jobs.add_metric([status.value], Job.objects.filter(status=status).count())
    yield jobs
    age = unsealed_for().total_seconds()
    yield GaugeMetricFamily("waypost_unsealed_seconds", "Age of the oldest unsealed entry.", age)
