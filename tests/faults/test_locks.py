from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from checkpoints.services.saving import save_checkpoint
from tenants.services.agents import authenticate_key
from tests.processes import PATIENCE_SECONDS, wait_until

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

            assert pool.submit(save, other.name).result(PATIENCE_SECONDS).seq == 2
            assert pool.submit(save, "new").result(PATIENCE_SECONDS).seq == 1
            assert not same_run.done()
        assert same_run.result().seq == 3
