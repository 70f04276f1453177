import pytest
from django.core.cache import cache
from django.db import OperationalError, connection

from tests.operations.scraping import TOKEN
from waypost.monitoring.heartbeats import Heartbeat


@pytest.fixture
def scraper(client, settings, db):
    settings.METRICS_TOKEN = TOKEN
    yield client
    cache.delete_many(list(Heartbeat))


@pytest.fixture
def database_down(db):
    def fail(*query):
        raise OperationalError("the connection is closed")

    return lambda: connection.execute_wrapper(fail)
