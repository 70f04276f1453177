"""A tenant's entries, as far as one person may see them."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from audit.models import Entry
from checkpoints.models import Job, Run
from checkpoints.models.run import permitted_runs
from records.reading.sentences import events_of
from tenants.models import Person, Tenant


def visible_entries(person: Person, tenant: Tenant) -> QuerySet[Entry]:
    """Without a grant, neither a restricted run's entries nor those of a job that names it."""
    hidden_runs = tenant.runs.filter(~permitted_runs(person), restricted=True)
    jobs = hidden_jobs(person, tenant)
    return (
        Entry.objects.filter(log=tenant.log_id)
        .exclude(stream__in=hidden_runs.values("stream"))
        .exclude(subject_id__in=jobs.values("id"))
        # A replay's key acts under its job's id.
        .exclude(actor_id__in=jobs.filter(kind=Job.Kind.REPLAY).values("id"))
        .exclude(stream__in=jobs.filter(own_stream__isnull=False).values("own_stream"))
    )


def hidden_jobs(person: Person, tenant: Tenant) -> QuerySet[Job]:
    return tenant.jobs.filter(run=None).exclude(id__in=Job.objects.visible_to(person))


def filter_entries(
    entries: QuerySet[Entry],
    *,
    run: Run | None = None,
    kind: str = "",
    who: UUID | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Entry]:
    if run:
        entries = entries.filter(stream=run.stream_id)
    if kind:
        entries = entries.filter(event__in=events_of(kind))
    if who:
        entries = entries.filter(actor_id=who)
    if since:
        entries = entries.filter(at__gte=since)
    if until:
        entries = entries.filter(at__lt=until)
    return entries
