"""Which tests run, and in what order.

In CI everything that a test needs is installed, so a skip there is a failure. Tests that need
PostgreSQL and Redis are deselected instead, since CI also runs without them.
"""

import os
from collections import Counter

import pytest

# Each takes long for the few tests that it has. They start first, longest at the top, so that no
# worker is left with one at the end.
SLOW_FILES = (
    "gate/test_killed_processes.py",
    "workbench/test_every_form_twice.py",
    "workbench/test_accessibility.py",
    "faults/test_short_run.py",
    "candidates/test_airline.py",
    "gate/test_airline_replay.py",
    "web/test_schemathesis.py",
    "access/test_walk.py",
    "workbench/test_size.py",
    "workbench/test_planted_secrets.py",
    "workbench/test_hostile_text.py",
    "demo/test_seeding.py",
    "demo/test_live_agent.py",
    "demo/test_starting.py",
)
# What these test depends on the kind of database: its locks, files, indexes, triggers and dumps.
DATABASE_TESTS = (
    "actions/test_size.py",
    "backup/test_recovery.py",
    "desk/test_many_open_chats.py",
    "erasure/",
    "forms/test_sent_twice.py",
    "gate/test_many_at_once.py",
    "gate/test_races.py",
    "replays/test_races.py",
    "policy/test_totals_races.py",
    "records/test_sealing.py",
    "records/test_tampering_with_entries.py",
    "runs/test_statements.py",
    "runs/test_values.py",
    "search/test_content.py",
    "search/test_promises.py",
    "upgrade/",
)
QUICK_TESTS_IN_EACH_FILE = 1

_quick_tests = Counter()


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
    """Set the markers that `make check` and CI select by, from the fixtures that a test uses."""
    file, fixtures = _file_of(item), set(item.fixturenames)
    if file in SLOW_FILES or "browser" in fixtures:
        return
    in_process = "db" in fixtures or item.get_closest_marker("django_db")
    commits = "transactional_db" in fixtures or any(
        mark.kwargs.get("transaction") for mark in item.iter_markers("django_db")
    )
    if file.startswith(DATABASE_TESTS):
        item.add_marker("both_databases")
    # Recording the airline runs takes too long for a quick sample.
    if "airline" in item.nodeid:
        return
    # Every real server gets its folder from `tmp_path_factory`.
    if not commits and (in_process or "tmp_path_factory" not in fixtures):
        _quick_tests[file] += 1
        if _quick_tests[file] <= QUICK_TESTS_IN_EACH_FILE:
            item.add_marker("quick")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    # Django's order is not needed, since no migration leaves rows that a test could delete.
    items.sort(key=_place_in_order)
    if not _has_postgres_and_redis():
        left_out = [item for item in items if item.get_closest_marker("production")]
        items[:] = [item for item in items if not item.get_closest_marker("production")]
        config.hook.pytest_deselected(items=left_out)


def _place_in_order(item):
    file = _file_of(item)
    return SLOW_FILES.index(file) if file in SLOW_FILES else len(SLOW_FILES), file


def _file_of(item):
    return item.nodeid.partition("::")[0].removeprefix("tests/")


def pytest_terminal_summary(terminalreporter):
    if not _has_postgres_and_redis():
        terminalreporter.write_line(
            "Tests marked `production` are deselected: "
            "they need PostgreSQL in DATABASE_URL and Redis in CELERY_BROKER_URL."
        )
