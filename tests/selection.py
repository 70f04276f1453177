"""Which tests run, and in what order.

In CI everything that a test needs is installed, so a skip there is a failure. Tests that need
PostgreSQL and Redis are deselected instead, since CI also runs without them.
"""

import os

import pytest

# These take half a minute or more. They start first, so that no worker is left with one at the end.
LONGEST_FILES = (
    "gate/test_killed_processes.py",
    "workbench/test_accessibility.py",
    "faults/test_short_run.py",
    "gate/test_airline_replay.py",
    "web/test_schemathesis.py",
)


def _fail_if_skipped(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _has_postgres_and_redis():
    on_postgres = os.environ.get("DATABASE_URL", "").startswith("postgres")
    return on_postgres and bool(os.environ.get("CELERY_BROKER_URL"))


def pytest_itemcollected(item):
    fixtures = set(item.fixturenames)
    if fixtures & {"db", "transactional_db", "unstarted_server"} or item.get_closest_marker(
        "django_db"
    ):
        item.add_marker("database")
    if "browser" in fixtures:
        item.add_marker("browser")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    # Django's order is not needed, since no migration leaves rows that a test could delete.
    items.sort(key=_place_in_order)
    if not _has_postgres_and_redis():
        left_out = [item for item in items if item.get_closest_marker("production")]
        items[:] = [item for item in items if not item.get_closest_marker("production")]
        config.hook.pytest_deselected(items=left_out)


def _place_in_order(item):
    file = item.nodeid.partition("::")[0].removeprefix("tests/")
    return LONGEST_FILES.index(file) if file in LONGEST_FILES else len(LONGEST_FILES), file


def pytest_terminal_summary(terminalreporter):
    if not _has_postgres_and_redis():
        terminalreporter.write_line(
            "Tests marked `production` are deselected: "
            "they need PostgreSQL in DATABASE_URL and Redis in CELERY_BROKER_URL."
        )
