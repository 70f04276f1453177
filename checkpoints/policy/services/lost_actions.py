"""Actions that went out in time that a recovery lost, and so are in no total and no ledger.

The journal says when each went out and whose it was, but holds no parameters. So a condition on
which one may bear cannot be evaluated.
"""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from audit.keys.keyed_hashes import keyed_hash
from audit.models import Log
from checkpoints.events import Event
from checkpoints.models import GapEvent, Recovery, Run
from checkpoints.policy.conditions import Measure
from checkpoints.policy.totals import group_name
from checkpoints.runs.queries.lost_runs import gap_events, recoveries_for


def owner_hashes(log: Log, run: Run) -> dict[str, str]:
    """What the journal keeps of whose a released action is."""
    return {
        "agent": keyed_hash(log, "agent", run.agent.name),
        "user": keyed_hash(log, "user", group_name(run.user_id)),
    }


def may_lack_an_action(measure: Measure, run: Run, now: datetime) -> bool:
    """Whether a lost action may belong in the total that a claim in this run meets."""
    # An action is claimed before it goes out, so it has left the window by then at the latest.
    since = now - timedelta(hours=measure.hours)
    if not (recoveries := [each for each in recoveries_for(run) if each.created_at > since]):
        return False
    if any(each.unreadable_files for each in recoveries):
        return True
    log, lost = run.tenant.log, _releases(recoveries).filter(at__gt=since)
    if "*" not in measure.action:
        lost = lost.filter(facts__name=keyed_hash(log, "name", measure.action))
    if measure.agents:
        agents = [keyed_hash(log, "agent", each) for each in measure.agents]
        lost = lost.filter(facts__agent__in=agents)
    own = owner_hashes(log, run)
    in_group = {
        "user": Q(facts__user=own["user"]),
        "agent": Q(facts__agent=own["agent"]),
        "run": Q(run_id=run.id),
    }
    return lost.filter(in_group.get(measure.per, Q())).exists()


def last_loss(run: Run, until: datetime, *, in_other_runs: bool) -> datetime | None:
    """When the last recovery was that lost an action of this run, or of another of its user's.

    Whatever the run had saved by then is from the backup, and so older than that action.
    """
    recoveries = [each for each in recoveries_for(run) if each.created_at <= until]
    if not recoveries or run.origin_id:
        return None
    whose = Q(run_id=run.id)
    if in_other_runs:
        whose |= Q(facts__user=owner_hashes(run.tenant.log, run)["user"], restricted=False)
    lost = _releases(recoveries).filter(whose).order_by("recovery__created_at")
    return lost.values_list("recovery__created_at", flat=True).last()


def _releases(recoveries: list[Recovery]) -> QuerySet[GapEvent]:
    return gap_events(recoveries).filter(event=Event.ACTION_RELEASED)
