"""What a recovery replayed, as far as one person may be told."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from audit.refusals import NotFound
from checkpoints.models import GapEvent, Recovery, Run, Tombstone
from checkpoints.models.run import permitted_runs
from tenants.access import Right, may
from tenants.models import Person


def find_recovery(person: Person, **which: object) -> Recovery:
    """The oldest that has not ended, or else the newest."""
    own = Recovery.objects.filter(tenant__in=list(person.roles), **which).order_by("created_at")
    if recovery := own.open().first() or own.last():
        return recovery
    raise NotFound("recovery")


def visible_events(person: Person, recovery: Recovery) -> QuerySet[GapEvent]:
    """Nobody has a grant on a restricted run that is lost, until its agent starts it again."""
    events = recovery.events.select_related("person").order_by("id")
    if not may(person, Right.READ, recovery.tenant_id):
        return events.filter(run_id=None).exclude(event__startswith="hold.")
    own_run = Run.objects.filter(id=OuterRef("run_id"))
    return events.filter(
        Q(run_id=None)
        | Q(Exists(own_run.filter(permitted_runs(person))))
        | Q(~Exists(own_run), restricted=False)
    )


def erased_again(person: Person, recovery: Recovery) -> int:
    tombstones = Tombstone.objects.filter(
        permitted_runs(person, "run__"),
        run__tenant=recovery.tenant_id,
        cause=Tombstone.Cause.JOURNAL,
    )
    later = recovery.tenant.recoveries.filter(created_at__gt=recovery.created_at)
    if following := later.order_by("created_at").first():
        tombstones = tombstones.filter(erased_at__lt=following.created_at)
    return tombstones.filter(erased_at__gte=recovery.created_at).count()
