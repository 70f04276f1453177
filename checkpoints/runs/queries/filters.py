"""Narrow a list of runs. The API, the pages and bulk jobs all select runs this way."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from checkpoints.models import Run, RunTag
from checkpoints.models.run import is_quiet, is_ready, is_waiting, runs_named
from checkpoints.visibility.masking import showing
from tenants import text
from tenants.access import Caller
from tenants.models import AgentKey

STATUSES = (Run.WAITING, *(each for each in Run.Status.values if each != Run.Status.ERASED))


def filter_runs(
    runs: QuerySet[Run],
    actor: Caller,
    *,
    reveal: bool = False,
    run: str | None = None,
    user_id: str | None = None,
    agent: str | None = None,
    status: str | None = None,
    ready: bool | None = None,
    quiet: bool | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **tags: str,
) -> QuerySet[Run]:
    """None means "any". `since` and `until` take in each run that was alive between them.

    A person finds no run by a value that is masked in it, unless the caller logs a `reveal`.
    """
    runs = runs.filter(runs_named(actor, run))
    columns = {
        "user_id": user_id,
        "agent__name": agent and text.storable("agent", agent),
        "last_call_at__gte": since,
        "created_at__lt": until,
    }
    runs = runs.filter(**{name: value for name, value in columns.items() if value is not None})
    if status is not None:
        runs = runs.filter(
            is_waiting() if status == Run.WAITING else Q(status=status) & ~is_waiting()
        )
    for wanted, condition in ((ready, is_ready), (quiet, is_quiet)):
        if wanted is not None:
            runs = runs.filter(condition() if wanted else ~condition())
    for name, value in tags.items():
        runs = runs.filter(
            Exists(RunTag.objects.filter(run=OuterRef("pk"), name=name, value=value))
        )
    if reveal or isinstance(actor, AgentKey):
        return runs
    return showing(runs, *filter(None, (user_id, run, *tags.values())))
