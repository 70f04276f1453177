"""Prepared queries for the response to a resume. The caller has checked the agent's access."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from audit.statements import prepared
from checkpoints.models import Action, Run
from checkpoints.models.run import quiet_timeout


def add_status_flags(run: Run) -> None:
    [found] = _status_flags(run.id, timezone.now() - quiet_timeout())
    run.waiting, run.ready, run.quiet = found.waiting, found.ready, found.quiet


def ledger_of(run: Run) -> list[Action]:
    actions = _actions(run.id)
    for action in actions:
        action.run = run
    return actions


@prepared
def _status_flags(run_id: UUID, long_ago: datetime) -> QuerySet[Run]:
    return Run.objects.filter(id=run_id).with_status_flags(long_ago).only("id")


@prepared
def _actions(run_id: UUID) -> QuerySet[Action]:
    actions = Action.objects.filter(run_id=run_id).select_related("review", "reported_by")
    return actions.order_by("position")
