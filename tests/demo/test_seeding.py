from checkpoints.models import Run
from waypost.demo.seeding import seed


def test_the_demo_has_runs_in_every_status(db):
    seed()

    runs = Run.objects.with_standing()
    assert {run.shown_status for run in runs} == {*Run.Status.values, Run.WAITING}
    assert any(run.ready for run in runs)
    assert any(run.quiet for run in runs)
