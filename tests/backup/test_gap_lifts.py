from tests.cast import do_jobs
from tests.control.restrictions import ask, restrict, sees
from tests.records.story import damage


def test_a_lift_holds_after_a_recovery_and_so_does_a_restriction_after_it(
    backup, agent, reviewer, colleague, third
):
    opened, closed_again = agent.start("opened"), agent.start("closed again")
    for run in (opened, closed_again):
        restrict(reviewer, run, "reviewer-2")
    jobs = [ask(reviewer, run).expect(202) for run in (opened, closed_again)]
    backup.take()
    for job in jobs:
        colleague.approve_job(job).expect(200)
    do_jobs()
    restrict(reviewer, closed_again, "reviewer-3")

    backup.recover(reviewer, colleague, third)

    assert [sees(each, opened) for each in (colleague, third)] == [True, True]
    assert [sees(each, closed_again) for each in (colleague, third)] == [False, True]
    # The backup holds the request, which must not lift the later restriction.
    assert third.approve_job(jobs[1]).refusal == (409, "job_closed")
    assert damage() == ""
