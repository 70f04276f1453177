"""Tell admins when reviews wait that nobody is able to approve.

Admins read no runs, so they learn only the team: not the review, the count or the cause.
"""

from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db.models import Q
from django.urls import reverse

from audit.database import process_lock
from checkpoints.gate.services.deciders import reviewers_of, teams_short_of_people
from checkpoints.models import Review, Shortage
from tenants.access import people_with
from tenants.mail import send_to_each
from tenants.models import Person, Role, Tenant


def watch_shortages() -> None:
    """Many changes can cause a shortage or end one, so a sweep finds them and no service has to."""
    with suppress(BlockingIOError), process_lock("shortages", wait=False):
        for tenant in Tenant.objects.filter(suspended_at=None):
            note_shortages(tenant)
            if settings.SENDS_MAIL:
                _mail_admins(tenant)


def note_shortages(tenant: Tenant) -> None:
    teams, noted = _teams_short(tenant), set(tenant.shortages.values_list("team", flat=True))
    if noted - teams:
        tenant.shortages.filter(team__in=noted - teams).delete()
    new = [Shortage(tenant=tenant, team=team) for team in teams - noted]
    Shortage.objects.bulk_create(new, ignore_conflicts=True)


def _teams_short(tenant: Tenant) -> set[str]:
    reviewers = reviewers_of(tenant)
    pending = Review.objects.pending().filter(run__tenant=tenant)
    # Any three reviewers can approve a review that is open to all: two, and one who asked for it.
    if len(reviewers) >= 3:
        pending = pending.filter(Q(run__restricted=True) | Q(routes__isnull=False)).distinct()
    ids = pending.values("id")
    reviews = Review.objects.filter(id__in=ids).prefetch_related("run__tenant", "run__grants")
    return {
        team
        for review in reviews.prefetch_related("routes", "decisions").iterator(500)
        for team in teams_short_of_people(review, reviewers)
    }


def _mail_admins(tenant: Tenant) -> None:
    if not (shortages := list(tenant.shortages.all())):
        return
    for admin in send_to_each(_mails(tenant, shortages)):
        for shortage in shortages:
            shortage.told = sorted({*shortage.told, str(admin.id)})
        Shortage.objects.bulk_update(shortages, ["told"])


def _mails(tenant: Tenant, shortages: list[Shortage]) -> Iterator[tuple[Person, str, str]]:
    subject = f"Waypost: nobody can approve some reviews in {tenant.slug}"
    page = settings.WAYPOST_URL + reverse("admin_teams", query={"tenant": tenant.slug})
    for admin in people_with(tenant, Role.ADMIN).exclude(email=""):
        if any(str(admin.id) not in shortage.told for shortage in shortages):
            yield admin, subject, f"They wait until you act. See which team lacks people: {page}\n"
