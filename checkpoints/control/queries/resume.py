"""Queries for the response to a resume. The caller has checked the agent's access."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from audit.refusals import Erased
from audit.statements import prepared
from checkpoints.gate.queries.listing import weighed_actions, weighed_reviews
from checkpoints.models import Action, Review, Run
from checkpoints.models.run import quiet_timeout
from checkpoints.visibility.lookups import reviews_for
from checkpoints.web.keyset import rows_after
from tenants.access import Caller

_AT_ONCE = 200


def add_status_flags(run: Run) -> None:
    [found] = _status_flags(run.id, timezone.now() - quiet_timeout())
    run.waiting, run.ready, run.quiet = found.waiting, found.ready, found.quiet


def short_ledger_of(run: Run) -> list[Action] | None:
    """None if it has too many actions to hold at once. Large documents are not loaded."""
    actions = _first_actions(run.id)
    for action in actions:
        action.run = run
    return actions if len(actions) <= _AT_ONCE else None


def ledger_of(run: Run, *, brief: bool) -> Iterator[Action]:
    """A few actions in memory at a time."""
    rows = run.actions.select_related("review", "reported_by")
    return _in_batches(run, rows.brief() if brief else weighed_actions(rows), "position")


def pending_reviews_of(run: Run, actor: Caller) -> Iterator[Review]:
    """The resume review comes first."""
    pending = weighed_reviews(reviews_for(actor).filter(run=run, status=Review.Status.PENDING))
    for kind in (Review.Kind.RESUME, Review.Kind.ACTION):
        yield from _in_batches(run, pending.filter(kind=kind), "created_at")


def _in_batches(run: Run, rows: QuerySet[Any], order: str) -> Iterator[Any]:
    last, has_more = None, True
    while has_more:
        batch, has_more = rows_after(rows, order, last, _AT_ONCE)
        last = (getattr(batch[-1], order), batch[-1].pk) if batch else None
        for row in batch:
            yield row
            # An action and its review refer to each other, which would keep their content in
            # memory until the next full garbage collection.
            vars(row).clear()
    # An erasure meanwhile must not pass for the end of the list.
    if Run.objects.filter(id=run.id, status=Run.Status.ERASED).exists():
        raise Erased()


@prepared
def _status_flags(run_id: UUID, long_ago: datetime) -> QuerySet[Run]:
    return Run.objects.filter(id=run_id).with_status_flags(long_ago).only("id")


@prepared
def _first_actions(run_id: UUID) -> QuerySet[Action]:
    actions = Action.objects.filter(run_id=run_id).select_related("review", "reported_by")
    return actions.brief().order_by("position")[: _AT_ONCE + 1]
