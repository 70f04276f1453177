import pytest

from audit.database import drop_triggers
from checkpoints.models import Checkpoint
from records.checks import whole_log


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_several_processes_find_what_one_does(transactional_db, tenant, agent, monkeypatch):
    monkeypatch.setattr(whole_log, "_STREAMS_AT_ONCE", 1)
    runs = {agent.start(f"alert-{number}").run_id for number in range(4)}
    drop_triggers()
    Checkpoint.objects.update(size=1)

    def check(processes):
        steps = []
        return [*whole_log.log_findings(tenant.log, steps.append, processes=processes)], steps

    findings, steps = check(2)

    assert {str(each.stream_id) for each in findings} == runs
    assert (findings, steps) == check(1)
