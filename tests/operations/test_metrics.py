from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.operations.scraping import Scrape
from waypost.monitoring.metrics import count_request


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é"])
def test_metrics_are_off_until_there_is_a_token_and_then_need_it(scraper, settings, header):
    assert scraper.get("/metrics", headers={"Authorization": header}).status_code == 401

    settings.METRICS_TOKEN = ""

    assert scraper.get("/metrics", headers={"Authorization": header}).status_code == 404


def test_requests_are_counted_by_pattern_and_nothing_is_named(scraper, agent, run):
    labels = {"method": "GET", "route": "/api/v1/runs/<id:run_id>", "status": "200"}
    before = Scrape(scraper).total("waypost_requests_total", **labels)

    agent.run(run)
    agent.get(f"runs/{run.run_id}/")
    agent.get(f"nowhere/{run.user_id}")

    after = Scrape(scraper)
    assert after.total("waypost_requests_total", **labels) == before + 2
    for name in (run.run_id, run.user_id, run.name, agent.row.name, agent.row.tenant.slug):
        assert name not in after.text


def test_the_backlog_is_measured(scraper, agent, run, reviewer):
    agent.claim(agent.start("alert-2"), "refund", amount=1).expect(202)
    agent.save(run, {"step": 2})
    reviewer.roll_back(run, to=1).expect(202)
    assert Scrape(scraper).total("waypost_reviews_overdue") == 0

    with time_machine.travel(timezone.now() + timedelta(days=2)):
        scrape = Scrape(scraper)

    assert scrape.total("waypost_reviews_pending") == scrape.total("waypost_reviews_overdue") > 0
    assert scrape.total("waypost_jobs", status="queued") == 1
    assert scrape.total("waypost_unsealed_seconds") > 24 * 3600


def test_metrics_outlive_the_database(scraper, database_down):
    with database_down():
        assert Scrape(scraper).working() == {"broker"}


def test_durations_are_a_histogram_over_all_statuses(scraper):
    for status, seconds in [(200, 0.01), (404, 0.3), (200, 60)]:
        count_request("GET", status, "/a made-up route", seconds)

    scrape, name = Scrape(scraper), "waypost_request_duration_seconds"

    bounds = ("0.01", "0.25", "0.5", "10.0", "+Inf")
    counts = [scrape.total(f"{name}_bucket", route="/a made-up route", le=le) for le in bounds]
    assert counts == [1, 1, 2, 2, 3]
    assert scrape.total(f"{name}_sum", route="/a made-up route") == pytest.approx(60.31)
    assert scrape.total(f"{name}_count", route="/a made-up route") == 3
