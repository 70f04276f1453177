import gc
import os
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection
from django.utils import timezone

from audit.actors import COMMAND_LINE
from audit.database import drop_triggers
from audit.references import forget_keys
from tenants import anonymous_refusals
from tenants.services.tenants import create_tenant
from tests import cast
from tests.cast import REFUND_RULES
from tests.migrated import postgres_template, sqlite_template

pytest_plugins = ["tests.processes", "tests.browser", "tests.selection", "tests.stack"]


def pytest_configure():
    # No test reaches a public host, and each HTTP client would load every authority's certificate.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = os.devnull


def pytest_collection_finish():
    # The frameworks that tests import make a heap that is slow to search for garbage.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_report_to_serializable():
    return _escape_surrogates((yield))


def _escape_surrogates(value):
    """Some tests log half a surrogate pair, and a worker that tried to report it would crash."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_escape_surrogates(key): _escape_surrogates(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_escape_surrogates, value))
    return value


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings):
    test_settings = connection.settings_dict["TEST"]
    if connection.vendor == "sqlite":
        shutil.copy(sqlite_template(), test_settings["NAME"])
    else:
        test_settings["TEMPLATE"] = postgres_template()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django would otherwise delete the copied file first. It goes with the data folder."""
    return connection.vendor == "sqlite"


@pytest.fixture(autouse=True)
def _log_every_anonymous_refusal(monkeypatch):
    """Or the refusals of earlier tests would use up those that are logged in this minute."""
    monkeypatch.setattr(anonymous_refusals, "LOGGED_A_MINUTE", 1_000_000)


@pytest.fixture(autouse=True)
def _forget_keys():
    """Each test's database is another installation, and so is one that a module's fixture fills."""
    forget_keys()
    yield
    forget_keys()


@pytest.fixture
def transactional_db(transactional_db):
    """For tests with threads or a live server. Django empties the tables afterwards."""
    yield
    drop_triggers()


@pytest.fixture
def tenant(db):
    return create_tenant("retail", name="Retail banking", actor=COMMAND_LINE)


@pytest.fixture
def other_tenant(db):
    return create_tenant("wealth", name="Wealth management", actor=COMMAND_LINE)


@pytest.fixture
def agent(tenant):
    return cast.Agent.create(tenant, "fraud-triage")


@pytest.fixture
def other_agent(tenant):
    return cast.Agent.create(tenant, "dispute-resolver")


@pytest.fixture
def run(agent):
    """A run of `agent` with one checkpoint and a lease."""
    return agent.start()


@pytest.fixture
def reviewer(tenant):
    return cast.Person(tenant, "reviewer-1", "reviewer")


@pytest.fixture
def colleague(tenant):
    return cast.Person(tenant, "reviewer-2", "reviewer")


@pytest.fixture
def auditor(tenant):
    return cast.Person(tenant, "auditor-1", "auditor")


@pytest.fixture
def admin(tenant):
    return cast.Person(tenant, "admin-1", "admin")


@pytest.fixture
def outsider(other_tenant):
    """Holds every role, in another tenant."""
    return cast.Person(other_tenant, "outsider-1", "reviewer", "auditor", "admin", "reveal")


@pytest.fixture
def set_policy(admin, reviewer):
    def set_policy(*rules):
        reviewer.approve_job(admin.propose(*rules).expect(202)).expect(200)
        cast.do_jobs()

    return set_policy


@pytest.fixture(scope="session")
def outside_data():
    """The folder of real agent runs and public test vectors."""
    if not os.environ.get("WAYPOST_TEST_DATA"):
        pytest.skip("WAYPOST_TEST_DATA does not name a folder of outside data")
    return Path(os.environ["WAYPOST_TEST_DATA"])


@pytest.fixture
def refunds(set_policy):
    """Refunds are free up to 500, take one approval up to 5,000, and two above that."""
    set_policy(*REFUND_RULES)


@pytest.fixture
def third(tenant):
    return cast.Person(tenant, "reviewer-3", "reviewer")


@pytest.fixture
def later(time_machine, settings):
    """Move the clock on. Nobody is signed out meanwhile."""
    settings.SESSION_COOKIE_AGE = 365 * 24 * 3600
    return lambda **span: time_machine.move_to(timezone.now() + timedelta(**span))
