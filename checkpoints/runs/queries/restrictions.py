from django.db.models import QuerySet

from checkpoints.models import Job, Run


def open_lifts(run: Run) -> QuerySet[Job]:
    """The request to lift the restriction of the run's family, until it has ended."""
    return Job.objects.filter(run=run.origin_id or run.id, kind=Job.Kind.LIFT, ended_at=None)
