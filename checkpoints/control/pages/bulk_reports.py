from collections.abc import Iterable

from django.http import HttpResponse

from checkpoints.control.queries.bulk import PlannedChange
from checkpoints.models import JobItem
from checkpoints.visibility.masking import masked
from checkpoints.web.pages.csv_files import csv_response

_COLUMNS = (
    *("Run", "Customer", "Case", "User", "Agent", "Asked", "Back to checkpoint", "Its label"),
    *("Actions that stay done", "Their ids", "Outcome", "Run id", "Why"),
)


def report_csv(
    name: str, rows: Iterable[tuple[PlannedChange, JobItem.Outcome | None]]
) -> HttpResponse:
    """A line for each run of a bulk job, or of its preview, where there is no outcome yet."""
    return csv_response(name, _COLUMNS, (_row(*row) for row in rows))


def _row(intended: PlannedChange, outcome: JobItem.Outcome | None) -> tuple[object, ...]:
    run, target, actions = intended.run, intended.target, intended.stay_done
    otherwise = "Left out" if intended.is_left_out else "Stop"
    return (
        *(run.name, run.customer, run.case, run.user_id, run.agent.name),
        *(("Roll back", target.seq, target.label) if target else (otherwise, "", "")),
        "; ".join(
            f"{masked(each.name)} ({each.shown_status.replace('_', ' ')})" for each in actions
        ),
        " ".join(str(each.id) for each in actions),
        outcome.label if outcome else "",
        run.id,
        intended.why,
    )
