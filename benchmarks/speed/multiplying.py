"""Fill a database with a year of runs, quickly. Needs Django set up, on PostgreSQL.

A few originals are worked through the real services. SQL then copies each with its stream, entries,
checkpoints, tags, search terms, actions, reviews and decisions, under new ids, references and
times. A copy's rows have their true size, but its content does not decrypt, and nothing is sealed.
So only the originals' pages can be opened. Copies of the unfinished original get a data key of
their own, and the real services then put them in the queue.
"""

from datetime import timedelta

from django.db import connection, models, transaction

from audit.installation import new_wrapped_key
from audit.models import Entry, Stream
from benchmarks.speed.casework import Desk, populate
from checkpoints.models import Action, Checkpoint, Decision, Review, Run, RunTag, SearchTerm
from checkpoints.models.run import patience
from checkpoints.services.finishing import finish_run

# In an original's references. Each copy has its own number there.
_MARK = "00000"
_FINISHED_ORIGINALS = 8
_UNFINISHED_SHARE = 0.04
_WAY_TO_THE_RUN: dict[type[models.Model], str] = {
    Stream: "run",
    Run: "id",
    Entry: "stream__run",
    Checkpoint: "run",
    RunTag: "run",
    SearchTerm: "run",
    Action: "run",
    Review: "run",
    Decision: "review__run",
}


def make_originals() -> tuple[str, dict[str, str]]:
    """Returns the agent's key, and the finished runs' cases by their ids."""
    key, desk = populate(), Desk()
    desk.begin(f"{_MARK}9", customer=f"{_MARK}9")
    finished = [desk.begin(f"{_MARK}{n}", f"{_MARK}{n // 2}") for n in range(_FINISHED_ORIGINALS)]
    for run in finished:
        desk.conclude(run)
    return key, {str(run.id): run.case for run in finished}


def grow_to(runs: int) -> dict[str, int]:
    """Returns how many there then are of each thing."""
    unfinished = round(runs * _UNFINISHED_SHARE)
    with transaction.atomic(), connection.cursor() as cursor:
        # The copies' foreign keys hold as the originals' do, and checking them is slow.
        cursor.execute("SET LOCAL session_replication_role = replica")
        copies = (runs - unfinished) // _FINISHED_ORIGINALS - 1
        _copy(Run.Status.FINISHED, copies, over=timedelta(days=365))
        _copy(Run.Status.RUNNING, unfinished - 1, over=timedelta(minutes=1))
        cursor.execute("ANALYZE")
    queued = _fill_the_queue()
    return {
        "runs": Run.objects.count(),
        "checkpoints": Checkpoint.objects.count(),
        "queued": queued,
    }


def _copy(status: Run.Status, copies: int, over: timedelta) -> None:
    originals = list(Run.objects.filter(status=status).values_list("id", flat=True))
    last_entry = Entry.objects.latest("id").id
    first, last = (
        Entry.objects.filter(stream__run__in=originals).order_by(order)[0].id
        for order in ("id", "-id")
    )
    entry_shift = f"{last_entry - first + 1} + (n - 1) * {last - first + 1}"
    age = f"({copies} - n) * interval '{over.total_seconds() / copies} s'"
    with connection.cursor() as cursor:
        for model, way in _WAY_TO_THE_RUN.items():
            rows = model._default_manager.filter(**{f"{way}__in": originals}).values()
            source, parameters = rows.query.sql_with_params()
            values = {
                f'"{field.column}"': _copied(field, entry_shift, age)
                for field in model._meta.concrete_fields
                if model is Entry or not isinstance(field, models.BigAutoField)
            }
            cursor.execute(
                f"""WITH original AS MATERIALIZED ({source})
                INSERT INTO {model._meta.db_table} ({", ".join(values)})
                SELECT {", ".join(values.values())}
                FROM generate_series(1, {copies}) AS n, original ORDER BY n""",
                parameters,
            )
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence('audit_entry', 'id'), max(id)) FROM audit_entry"
        )


def _copied(field: "models.Field[object, object]", entry_shift: str, age: str) -> str:
    """SQL for the field's value in copy number `n`."""
    value, number = f'original."{field.column}"', f"lpad(n::text, {len(_MARK)}, '0')"
    if field.column == "entry_id" or (field.model is Entry and field.primary_key):
        return f"{value} + {entry_shift}"
    if field.column in ("id", "subject_id") or field.related_model in _WAY_TO_THE_RUN:
        return f"md5({value}::text || n)::uuid"
    if field.column == "term":
        return f"convert_to(replace(convert_from({value}, 'UTF8'), '{_MARK}', {number}), 'UTF8')"
    if isinstance(field, models.TextField):
        return f"replace({value}, '{_MARK}', {number})"
    return f"{value} - {age}" if isinstance(field, models.DateTimeField) else value


@transaction.atomic
def _fill_the_queue() -> int:
    """Of each twenty unfinished runs, nine await an approval, one is quiet and one has failed."""
    desk, queued = Desk(), 0
    unfinished = Run.objects.filter(status=Run.Status.RUNNING).exclude(case__contains=_MARK)
    for number, run in enumerate(unfinished.select_related("stream").order_by("created_at")):
        run.stream.wrapped_key = new_wrapped_key(place=run.stream.key_place)
        run.stream.save(update_fields=["wrapped_key"])
        if number % 20 == 0:
            run.change(last_call_at=run.last_call_at - patience())
        elif number % 20 == 1:
            finish_run(run, actor=desk.key, outcome=Run.Status.FAILED, error="No answer")
        elif number % 2 == 0:
            desk.claim(run, "refund")
        else:
            continue
        queued += 1
    return queued
