from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from django.db import connection, transaction

from audit.database import end_stalled_sessions
from checkpoints.runs.services.saving import save_checkpoint
from tenants.services.agents import authenticate_key
from tests.processes import TIMEOUT_SECONDS, wait_until

pytestmark = [pytest.mark.production, pytest.mark.usefixtures("transactional_db")]


def someone_waits_for_a_lock_of_ours():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()


def test_a_save_that_holds_its_locks_delays_only_its_own_run(agent, run):
    def save(name):
        try:
            return agent.post("checkpoints", user_id=run.user_id, run=name, state=2, label="Same")
        finally:
            connection.close()

    other, key = agent.start("other"), authenticate_key(agent.key)
    with ThreadPoolExecutor(2) as pool:
        with transaction.atomic():
            save_checkpoint(actor=key, user_id=run.user_id, run=run.name, state=b"1", label="Same")
            same_run = pool.submit(save, run.name)
            wait_until(someone_waits_for_a_lock_of_ours)

            assert pool.submit(save, other.name).result(TIMEOUT_SECONDS).seq == 2
            assert pool.submit(save, "new").result(TIMEOUT_SECONDS).seq == 1
            assert not same_run.done()
        assert same_run.result().seq == 3


def stop_reading(session):
    session.send_query(b"SELECT repeat('x', 50000000)")


def stop_sending(session):
    session.enter_pipeline_mode()
    session.send_query_params(b"SELECT 1", [])
    session.send_flush_request()
    session.flush()


@pytest.mark.parametrize("stall", [stop_reading, stop_sending])
def test_a_transaction_whose_process_stops_in_mid_statement_is_ended(agent, run, stall):
    address = {**connection.get_connection_params(), "context": None, "cursor_factory": None}
    with closing(psycopg.connect(**address)) as frozen:
        frozen.execute("SELECT 1 FROM checkpoints_run FOR UPDATE")
        assert end_stalled_sessions(seconds=0) == 0
        stall(frozen.pgconn)
        assert end_stalled_sessions(seconds=3600) == 0

        wait_until(lambda: end_stalled_sessions(seconds=0), "the session to be ended")

        assert agent.save(run, {"step": 2}).seq == 2
