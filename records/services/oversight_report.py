"""Make the oversight report for one reader, from one moment of the database, and log the read."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.utils import timezone

from audit.database import process_lock, snapshot
from audit.recording import record
from audit.refusals import Refusal
from checkpoints.events import Event
from records.report.actions import actions_in, actions_section
from records.report.amounts import amounts_section
from records.report.erased import erased_section
from records.report.periods import Period
from records.report.policy import policy_section
from records.report.quality import quality_section
from records.report.replays import replays_section
from records.report.reviews import reviews_section
from records.report.seals import seals_section
from records.report.stops import stops_section
from records.report.structure import Report, Scope, Section
from records.report.warnings import warnings_section
from tenants.access import Caller, Right, require
from tenants.models import Person, Tenant

# With more actions than this in the two periods, reading them all takes more than a few seconds.
MANY_ACTIONS = 5_000

_SECTIONS: tuple[Callable[[Scope], Section], ...] = (
    actions_section,
    amounts_section,
    warnings_section,
    reviews_section,
    quality_section,
    policy_section,
    replays_section,
    stops_section,
    erased_section,
    seals_section,
)


def make_report(tenant: Tenant, period: Period, *, actor: Caller, whole: bool = True) -> Report:
    """Unless it must be `whole`, a report of many actions has no amounts or warnings, and says so.

    It is not a `@service`, since on SQLite that would keep every agent waiting meanwhile.
    """
    require(actor, Right.READ_LOG, tenant.id)
    assert isinstance(actor, Person)
    scope = Scope(actor, tenant, period)
    is_large = sum(actions_in(scope, each).count() for each in scope.periods) > MANY_ACTIONS
    scope = Scope(actor, tenant, period, reads_content=whole or not is_large)
    with _one_at_a_time(only_if=is_large and whole), snapshot():
        made_at, sections = timezone.now(), [section(scope) for section in _SECTIONS]
    what = f"the oversight report for {period.first_day} to {period.last_day}"
    content = {"what": what, "ids": sorted(scope.named_runs)}
    record(actor.stream_in(tenant), Event.LISTED, actor=actor, content=content)
    return Report(scope, made_at, timezone.get_current_timezone_name(), _notes(scope), sections)


@contextmanager
def _one_at_a_time(*, only_if: bool) -> Iterator[None]:
    """However many people ask, large reports take one thread of the installation from agents."""
    with ExitStack() as stack:
        try:
            if only_if:
                stack.enter_context(process_lock("large report", wait=False))
        except BlockingIOError:
            detail = "Another large report is being made. Try again in a minute."
            raise Refusal("report_busy", detail) from None
        yield


def _notes(scope: Scope) -> list[str]:
    notes = [
        f"This covers the runs that {scope.person.username} may see. A restricted run counts only "
        "for its readers, so another person’s figures may differ. Forks and replays never count."
    ]
    if not scope.period.is_over:
        notes.append("The period is not over, and the one before it is counted whole.")
    return notes
