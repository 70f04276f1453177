from collections.abc import Iterable

from django.http import HttpResponse

from checkpoints.control.queries.bulk import PlannedChange
from checkpoints.grounds.titles import title_of
from checkpoints.models import Action, JobItem
from checkpoints.visibility.masking import wording_of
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
        "; ".join(map(_described, actions)),
        " ".join(str(each.id) for each in actions),
        outcome.label if outcome else "",
        run.id,
        intended.why,
    )


def _described(action: Action) -> str:
    title = title_of(action, wording_of([action.run], in_full=True))
    return f"{title} ({action.shown_status.replace('_', ' ')})"
