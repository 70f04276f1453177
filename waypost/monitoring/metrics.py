"""`/metrics`: this node's requests, and the state of the whole installation."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from checkpoints.models import Job, Review
from checkpoints.search.queries.unindexed import backlog
from waypost.monitoring.parts import State, check_parts, unsealed_for
from waypost.monitoring.request_counts import BUCKETS, RequestCounts, Series
from waypost.processes.programs import COUNTS_FOLDER

_TEXT = "text/plain; version=0.0.4; charset=utf-8"

_counts = RequestCounts(os.environ.get(COUNTS_FOLDER))
count_request = _counts.add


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
    registry.register(_Requests())
    return HttpResponse(generate_latest(registry), _TEXT)


class _Requests(Collector):
    def collect(self) -> Iterator[Metric]:
        answered: Counter[tuple[str, str, str]] = Counter()
        by_route: defaultdict[tuple[str, str], list[Series]] = defaultdict(list)
        for series in _counts.of_all_processes():
            answered[series.method, series.route, series.status] += int(sum(series.counts))
            by_route[series.method, series.route].append(series)

        requests = CounterMetricFamily(
            "waypost_requests",
            "Requests that this node answered.",
            labels=["method", "route", "status"],
        )
        for labels, count in answered.items():
            requests.add_metric(labels, count)
        yield requests

        durations = HistogramMetricFamily(
            "waypost_request_duration_seconds",
            "How long this node took to begin an answer.",
            labels=["method", "route"],
        )
        for route, parts in by_route.items():
            counts = map(sum, zip(*(part.counts for part in parts), strict=True))
            buckets = list(zip(map(floatToGoString, BUCKETS), accumulate(counts), strict=True))
            durations.add_metric(route, buckets, sum(part.seconds for part in parts))
        yield durations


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
    runs = GaugeMetricFamily("waypost_runs_to_index", "Not yet searchable.", labels=["state"])
    for state, count in backlog().items():
        runs.add_metric([state], count)
    yield runs
    age = unsealed_for().total_seconds()
    yield GaugeMetricFamily("waypost_unsealed_seconds", "Age of the oldest unsealed entry.", age)
