import pytest
from django.db import transaction

from checkpoints.models import Run, Tombstone
from checkpoints.runs.services.locks import lock_run_family
from records.checks.whole_log import log_findings
from records.erasing.cleanup import finalize_erasures
from records.erasing.journal import journal_files
from records.erasing.runs import erase_family
from records.services.erasure_replay import replay_journal


@pytest.fixture
def recovered(tenant, agent, reviewer, run):
    """The run was erased, and then the database went back to before that."""
    agent.claim(run, "refund", amount=5).expect(202)
    agent.fork(agent.checkpoint(run, 1)).expect(201)
    with transaction.atomic():
        family = lock_run_family(Run.objects.get(id=run.run_id))
        erase_family(family, cause=Tombstone.Cause.RETENTION, job=None)
        finalize_erasures(tenant)
        transaction.set_rollback(True)
    agent.run(run)


def test_replaying_the_journal_erases_again_what_a_backup_held(tenant, agent, run, recovered):
    kept = agent.start("alert-2")

    assert replay_journal().runs == 2

    assert agent.get(f"runs/{run.run_id}").refusal == (410, "erased")
    assert [each.run_id for each in agent.get("runs").results] == [kept.run_id]
    assert list(log_findings(tenant.log, lambda steps: None)) == []
    assert replay_journal().runs == 0


def test_a_changed_journal_erases_nothing_and_is_reported(tenant, agent, run, recovered):
    other = agent.start("alert-2")
    [path] = journal_files(tenant.log)
    path.write_text(path.read_text().replace(run.run_id, other.run_id))

    replayed = replay_journal()

    assert replayed.runs == 0
    assert replayed.unreadable == [f"{path} is cut short, or was not written by Waypost"]
    assert agent.run(other).status == "running"
