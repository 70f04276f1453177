import shutil

import pytest
from django.core.cache import cache
from django.db import OperationalError, connection

from tests.operations.scraping import TOKEN
from waypost.monitoring import heartbeats


@pytest.fixture
def scraper(client, settings, db):
    settings.METRICS_TOKEN = TOKEN
    data_dir = settings.DATA_DIR
    yield client
    shutil.rmtree(data_dir / "heartbeats", ignore_errors=True)
    cache.delete_many(heartbeats.ALL)


@pytest.fixture
def database_down(db):
    def fail(*query):
        raise OperationalError("the connection is closed")

    return lambda: connection.execute_wrapper(fail)
