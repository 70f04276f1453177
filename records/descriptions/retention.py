"""What a change of retention will destroy. Counts only, since admins read no runs."""

from collections.abc import Iterator

from django.db.models import Max, Q
from django.utils import timezone

from checkpoints.content.display.descriptions import Description, Point, digest_of
from checkpoints.content.display.phrases import count
from checkpoints.models import Run
from records.descriptions.copies import copy_points
from records.queries.retention import Effect, Periods, is_paused
from tenants.models import Tenant


def when_removed(tenant: Tenant) -> str:
    return "once its pause after the recovery ends" if is_paused(tenant) else "within the hour"


def describe_retention(tenant: Tenant, periods: Periods, effect: Effect) -> Description:
    return Description(list(_points(tenant, periods, effect)), retention_digest(tenant, periods))


def retention_digest(tenant: Tenant, periods: Periods) -> str:
    """Runs fall due all the time, and that is what is approved, so the counts are not in it.

    They hold for the day, unless a hold is released.
    """
    holds = tenant.holds.filter(Q(run=None) | Q(run__restricted=False))
    last_release = holds.aggregate(at=Max("released_at"))["at"]
    return digest_of([periods.as_request(), timezone.now().date(), last_release])


def _points(tenant: Tenant, periods: Periods, effect: Effect) -> Iterator[Point]:
    removed, unfinished, held = (
        sum(getattr(each, name) for each in effect.agents)
        for name in ("removed", "unfinished", "held")
    )
    if removed:
        text = f"{count(removed, 'run')} would be removed for good {when_removed(tenant)}."
        yield Point("runs", removed, text, is_warning=True)
        if forks := Run.objects.filter(origin__in=effect.removed).exclude(replay=None).count():
            yield Point("replay_forks", forks, f"So would {count(forks, 'fork')} made by replays.")
        yield from copy_points(effect.removed, Q(run__restricted=False))
    else:
        yield Point("runs", 0, "No run would be removed now.")
    if unfinished:
        yield Point("unfinished", unfinished, f"{unfinished:,} of the runs never finished.")
    if held:
        text = f"{count(held, 'run')} past the period would be kept on hold, and go on release."
        yield Point("held", held, text)
    if any(each.days for each in effect.agents) or periods.days:
        text = (
            "From then on, each run goes when its period ends, with its forks, stored evidence "
            "packs and cases in replays. Restricted runs are in none of these counts, and are not "
            "removed: each waits for one of its readers."
        )
        yield Point("later_runs", 0, text)
