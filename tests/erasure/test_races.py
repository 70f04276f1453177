"""A hold and an erasure at the same moment, in real threads with their own connections."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import transaction

from records.services import erasure
from tests.cast import do_jobs
from tests.erasure.steps import answers, ask_for_run, hold_all
from tests.records.story import damage
from tests.records.threads import in_thread

# The second thread's chance to overtake the first. A slow machine cannot fail a test by it.
HEAD_START_SECONDS = 0.5


@pytest.fixture
def doomed(transactional_db, agent, reviewer, colleague):
    """A run whose erasure is approved, and not done yet."""
    run = agent.start(tags={"customer": "C-1"})
    colleague.approve_job(ask_for_run(reviewer, run)).expect(200)
    return run


def test_an_erasure_waits_for_a_hold_that_has_not_committed(doomed, reviewer):
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            hold_all(reviewer, "customer", "C-1")
            eraser = in_thread(pool, do_jobs)
            wait([eraser], HEAD_START_SECONDS)
        eraser.result()

    assert answers(reviewer, doomed) == [200]
    assert damage() == ""


def test_a_hold_that_comes_too_late_is_refused_and_not_lost(doomed, reviewer, monkeypatch):
    erase_family, holders = erasure.erase_family, []

    def place_hold():
        return reviewer.post(f"runs/{doomed.run_id}/holds", reason="Litigation")

    with ThreadPoolExecutor(1) as pool:

        def erase_slowly(*arguments, **options):
            holders.append(in_thread(pool, place_hold))
            wait(holders, HEAD_START_SECONDS)
            erase_family(*arguments, **options)

        monkeypatch.setattr(erasure, "erase_family", erase_slowly)
        do_jobs()

    assert [holder.result().refusal for holder in holders] == [(410, "erased")]
    assert damage() == ""
