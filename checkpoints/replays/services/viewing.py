"""Log the reads of a replay and its cases. Call these before showing anything."""

from collections.abc import Iterable

from audit.transactions import service
from checkpoints.jobs.services.jobs import view_job
from checkpoints.models import Replay, ReplayCase
from checkpoints.runs.services.viewing import view_content
from checkpoints.visibility.read_log import log_listing
from tenants.access import Caller
from tenants.models import Person


def view_replay(replay: Replay, *, actor: Caller) -> None:
    """The key is shown only the status and the counts, for which it asks again and again."""
    if isinstance(actor, Person):
        view_job(replay.job, actor=actor, in_full=True)


def view_cases(cases: Iterable[ReplayCase], *, actor: Caller) -> None:
    log_listing([case.run for case in cases], "the cases of a replay", actor=actor)


@service
def view_case(case: ReplayCase, *, actor: Caller) -> None:
    for run in sorted({case.source, case.run}, key=lambda run: run.stream_id):
        view_content(run, actor=actor, did="looked at the run in a case of a replay")
