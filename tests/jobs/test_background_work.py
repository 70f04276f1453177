from checkpoints.models import Job
from checkpoints.models.job import background_seconds
from tests.cast import do_jobs


def test_sweeps_give_way_only_while_a_job_is_being_done(reviewer, agent, run):
    agent.save(run, {"step": 2}).expect(201)
    reviewer.roll_back(run, to=1).expect(202)
    assert background_seconds(5) == 5

    Job.objects.update(status=Job.Status.RUNNING)
    assert background_seconds(5) == 0.5

    do_jobs()
    assert background_seconds(5) == 5
