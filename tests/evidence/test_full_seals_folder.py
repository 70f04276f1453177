import errno
from unittest import mock

import pytest

from checkpoints.jobs.services.jobs import run_job


@pytest.mark.parametrize(("cause", "status"), [(errno.ENOSPC, "done"), (errno.EACCES, "failed")])
def test_an_export_waits_for_room_but_fails_for_another_cause(run, reviewer, cause, status):
    job = reviewer.post(f"runs/{run.run_id}/exports", reason="Audit").expect(202)
    with mock.patch("audit.seals.sealing._sign", side_effect=OSError(cause, "Trouble")) as sign:
        run_job(job.job_id)
    assert sign.called

    run_job(job.job_id)

    assert reviewer.get(f"jobs/{job.job_id}").status == status
