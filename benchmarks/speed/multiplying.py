"""Fill a database with a year of runs, quickly. Needs Django set up, on PostgreSQL.

A few originals are worked through the real services. SQL then copies each with its stream, entries,
checkpoints, tags, search terms, actions, reviews and decisions, under new ids, references and
times. A copy's rows have their true size, but its content does not decrypt, and nothing is sealed.
So only the originals' pages can be opened. Copies of the unfinished original get a data key of
their own, and the real services then put them in the queue.
"""

from datetime import timedelta
from uuid import UUID

from django.db import connection, models, transaction

from audit.installation import new_wrapped_key
from audit.models import Entry, Stream
from audit.references import ReferenceField, TermField, encrypt_reference, encrypt_term
from benchmarks.speed.casework import Desk, populate
from checkpoints.content.parsing.search_terms import whole
from checkpoints.control.services.finish import finish_run
from checkpoints.models import (
    Action,
    Checkpoint,
    Decision,
    IndexSweep,
    Review,
    Run,
    RunTag,
    SearchTerm,
)
from checkpoints.models.run import quiet_timeout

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
    # The copies cannot be indexed, so they must not count as waiting for that.
    IndexSweep.objects.create(entry_id=Entry.objects.latest("id").id)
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
    _list_renamings(originals, copies)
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
                FROM generate_series(1, {copies}) AS copy (n), original ORDER BY n""",
                parameters,
            )
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence('audit_entry', 'id'), max(id)) FROM audit_entry"
        )
        cursor.execute("DROP TABLE renamed")


def _list_renamings(originals: list[UUID], copies: int) -> None:
    """References are encrypted, so SQL looks up what each is stored as in each copy."""
    texts = {
        text
        for model, way in _WAY_TO_THE_RUN.items()
        for field in model._meta.concrete_fields
        if isinstance(field, ReferenceField)
        for text in model._default_manager.filter(**{f"{way}__in": originals}).values_list(
            field.name, flat=True
        )
        if _MARK in text
    }
    terms = set(map(whole, texts))
    with connection.cursor() as cursor:
        cursor.execute("CREATE TEMP TABLE renamed (old bytea, n int, new bytea)")
        with cursor.copy("COPY renamed FROM STDIN") as table:
            for n in range(copies + 1):
                number = str(n).zfill(len(_MARK))
                stored = [encrypt_reference(text.replace(_MARK, number)).encode() for text in texts]
                stored += [
                    encrypt_term(term.replace(_MARK.encode(), number.encode())) for term in terms
                ]
                if n == 0:
                    as_they_are = stored
                for old, new in zip(as_they_are, stored, strict=True):
                    table.write_row((old, n, new))
        cursor.execute("CREATE INDEX ON renamed (old, n)")
        cursor.execute("ANALYZE renamed")


def _copied(field: "models.Field[object, object]", entry_shift: str, age: str) -> str:
    """SQL for the field's value in copy number `n`."""
    value = f'original."{field.column}"'
    renamed = "COALESCE((SELECT {} FROM renamed WHERE old = {} AND renamed.n = copy.n), {})"
    if field.column == "entry_id" or (field.model is Entry and field.primary_key):
        return f"{value} + {entry_shift}"
    if field.column in ("id", "subject_id") or field.related_model in _WAY_TO_THE_RUN:
        return f"md5({value}::text || n)::uuid"
    if isinstance(field, TermField):
        return renamed.format("new", value, value)
    if isinstance(field, ReferenceField):
        return renamed.format("convert_from(new, 'UTF8')", f"convert_to({value}, 'UTF8')", value)
    return f"{value} - {age}" if isinstance(field, models.DateTimeField) else value


@transaction.atomic
def _fill_the_queue() -> int:
    """Of each twenty unfinished runs, nine await an approval, one is quiet and one has failed."""
    desk, queued = Desk(), 0
    unfinished = Run.objects.filter(status=Run.Status.RUNNING).select_related("stream")
    copies = [run for run in unfinished.order_by("created_at") if _MARK not in run.case]
    for number, run in enumerate(copies):
        run.stream.wrapped_key = new_wrapped_key(associated_data=run.stream.key_associated_data)
        run.stream.save(update_fields=["wrapped_key"])
        if number % 20 == 0:
            run.change(last_call_at=run.last_call_at - quiet_timeout())
        elif number % 20 == 1:
            finish_run(run, actor=desk.key, outcome=Run.Status.FAILED, error="No answer")
        elif number % 2 == 0:
            desk.claim(run, "refund")
        else:
            continue
        queued += 1
    return queued
