"""The runs of an evidence pack, and the holds that its report tells of."""

from django.db.models import Max, Q
from django.db.models.functions import Length

from checkpoints.models import Checkpoint, Hold, Job, Run
from checkpoints.models.run import RunQuerySet
from records.models.pack import Pack, PackQuerySet
from records.queries.holds import covered_by, filings_of, holds_ever_naming, root_of


def runs_in(job: Job) -> RunQuerySet:
    return Run.objects.filter(id__in=job.items.values("run"))


def least_state_bytes(runs: list[Run]) -> int:
    """However much a run's states repeat each other, its pack needs room for the largest."""
    by_run = Checkpoint.objects.filter(run__in=runs).values("run")
    return sum(by_run.annotate(most=Max(Length("encrypted_state"))).values_list("most", flat=True))


def holds_in(pack: Pack, run: Run) -> list[Hold]:
    """Each hold that covers the run or once did, as far as the pack's exporter may see."""
    root, exporter = root_of(run), pack.job.asked_by
    family = Run.objects.visible_to(exporter, with_replays=True).filter(Q(id=root) | Q(origin=root))
    ids = set(Hold.objects.filter(run__in=family.values("id")).values_list("id", flat=True))
    for _, scope, reference in filings_of(family):
        ids.update(holds_ever_naming(run.tenant_id, scope, reference).values_list("id", flat=True))
    holds = Hold.objects.filter(id__in=ids).order_by("placed_at")
    return list(holds.select_related("stream", "placed_by", "released_by"))


def packs_quoting(hold: Hold) -> PackQuerySet:
    packs = Pack.objects.covering(covered_by(hold, Run.objects.all())).filter(removed="")
    return packs.exclude(job__ended_at__lt=hold.placed_at)


def packs_quoting_reason_of(job: Job) -> PackQuerySet:
    """The report of a pack quotes why each of its runs was stopped, held or exported."""
    packs = Pack.objects.covering(Run.objects.filter(job_items__job=job))
    earlier = packs.filter(job__ended_at__lt=job.created_at).exclude(job=job)
    return packs.exclude(id__in=earlier.values("id"))
