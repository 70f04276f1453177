"""Fill a database of either kind, and time erasures in it while agents save. Needs Django."""

import json
import multiprocessing
import random
import resource
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from django.db import connection, models, transaction
from django.db.backends.signals import connection_created

from audit.actors import COMMAND_LINE
from audit.database import scrub_files
from audit.models import Entry, Stream
from audit.write_priority import set_write_priority
from benchmarks.cluster import REVIEWERS, TENANT
from benchmarks.speed import prose
from benchmarks.speed.casework import STEPS, Desk, populate
from benchmarks.speed.figures import milliseconds
from checkpoints.jobs.services.jobs import approve_job, run_job
from checkpoints.models import Checkpoint, Job, Run, RunTag, SearchTerm
from checkpoints.runs.services.saving import save_checkpoint
from records.queries.erasure import Scope, Subject
from records.services.erasure import request_erasure
from tenants.models import AgentKey, Person, Tenant
from tenants.services import agents, tenants

_OTHER_TENANT = "other"
_COPIED: dict[type[models.Model], str] = {
    Stream: "run",
    Run: "id",
    Entry: "stream__run",
    Checkpoint: "run",
    RunTag: "run",
    SearchTerm: "run",
}
_NEW_ID = {
    "postgresql": "(left({0}::text, 28) || lpad(to_hex(n), 8, '0'))::uuid",
    "sqlite": "substr({0}, 1, 24) || printf('%%08x', n)",
}
_SAVE_EVERY_SECONDS = 0.02


def fill(checkpoints: int, mebibytes: int = 0) -> None:
    """Copy one run until there are that many checkpoints, and SQLite's file is that large."""
    populate()
    original = Desk().begin("original", customer="original")
    other = tenants.create_tenant(_OTHER_TENANT, actor=COMMAND_LINE)
    agents.create_key(agents.create_agent(other, "busy", actor=COMMAND_LINE), actor=COMMAND_LINE)
    _copy(original, 1, last := checkpoints // STEPS - 1)
    while mebibytes and _file_bytes() < mebibytes * 2**20:
        _copy(original, last + 1, last := last + 100)


def _copy(original: Run, first: int, last: int) -> None:
    # The copies' foreign keys hold as the original's do, and checking them is slow.
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as sql:
        if connection.vendor == "postgresql":
            sql.execute("SET LOCAL session_replication_role = replica")
        for model, way in _COPIED.items():
            rows = model._base_manager.filter(**{way: original.id}).values()
            source, parameters = rows.query.sql_with_params()
            fields = [f for f in model._meta.concrete_fields if not isinstance(f, models.AutoField)]
            values = {f'"{field.column}"': _copied(field) for field in fields}
            sql.execute(
                f"""WITH RECURSIVE original AS MATERIALIZED ({source}),
                copies (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {last})
                INSERT INTO {model._meta.db_table} ({", ".join(values)})
                SELECT {", ".join(values.values())} FROM copies CROSS JOIN original""",
                parameters,
            )


def _copied(field: "models.Field[Any, Any]") -> str:
    value = f'original."{field.column}"'
    if field.column == "id" or field.related_model in _COPIED:
        new_id = _NEW_ID[connection.vendor].format(value)
        return f"CASE WHEN {value} IS NOT NULL THEN {new_id} END"
    return f"{value} || n" if field.model is Run and field.name in ("name", "user_id") else value


def erase(
    runs: int, steps: int, savers: int, state_bytes: int, rounds: int
) -> list[dict[str, float]]:
    """The figures of each round. One before them, which loads the code, is left out."""
    # As the worker does. The savers go first, as the web server does.
    set_write_priority(goes_first=False)
    taken = []
    for _ in range(rounds + 1):
        subject = _make_runs(runs, steps)
        with _saving(savers, state_bytes) as longest_save:
            figures = _erase(subject)
        taken.append({**figures, "longest_save": longest_save.value})
    return taken[1:]


@transaction.atomic
def _make_runs(runs: int, steps: int) -> Subject:
    key, user = AgentKey.objects.get(agent__tenant__slug=TENANT), f"u-{uuid.uuid4()}"
    chance, tags = random.Random(1), json.dumps({"customer": user}).encode()
    for run in range(runs):
        for _ in range(steps):
            state = json.dumps(prose.text(chance, 2000)).encode()
            saved = save_checkpoint(actor=key, user_id=user, run=str(run), state=state, tags=tags)
    return Subject(Scope.RUN, str(saved.run_id)) if runs == 1 else Subject(Scope.USER, user)


def _erase(subject: Subject) -> dict[str, float]:
    """From the request to the job's end."""
    asker, approver = (Person.objects.get(username=name) for name in REVIEWERS)
    tenant, scrubs = Tenant.objects.get(slug=TENANT), []
    written, started = _bytes_written(), time.perf_counter()
    job = request_erasure(tenant, subject, actor=asker, reason="Asked for", is_picked=True)
    approve_job(job, actor=approver)
    with mock.patch("records.erasing.cleanup.scrub_files") as scrub:
        scrub.side_effect = lambda: scrubs.append(milliseconds(scrub_files))
        while Job.objects.get(id=job.id).is_active:
            run_job(str(job.id))
    whole = (time.perf_counter() - started) * 1000
    assert Job.objects.get(id=job.id).status == Job.Status.DONE
    assert set(job.items.values_list("outcome", flat=True)) == {"erased"}
    return {
        "whole": whole,
        "without_scrub": whole - sum(scrubs),
        "written": (_bytes_written() - written) / 10**6,
        "file": _file_bytes() / 10**6 if connection.vendor == "sqlite" else 0,
    }


@contextmanager
def _saving(savers: int, state_bytes: int) -> Iterator[Any]:
    """Agents of another tenant, each in a process. Yields their longest save, in milliseconds."""
    context = multiprocessing.get_context("fork")
    longest, ready, enough = context.Value("d"), context.Barrier(savers + 1), context.Event()

    def work() -> None:
        connection.execute_wrappers.clear()
        connection_created.disconnect(dispatch_uid="write priority")
        set_write_priority(goes_first=True)
        key, run = AgentKey.objects.get(agent__tenant__slug=_OTHER_TENANT), str(uuid.uuid4())

        def save() -> None:
            state = json.dumps(random.randbytes(state_bytes // 2).hex()).encode()
            save_checkpoint(actor=key, user_id="u-busy", run=run, state=state)

        save()
        ready.wait()
        while True:
            taken = milliseconds(save)
            with longest.get_lock():
                longest.value = max(longest.value, taken)
            if enough.wait(_SAVE_EVERY_SECONDS):
                return

    # A connection must not be used on both sides of a fork.
    connection.close()
    processes = [context.Process(target=work, daemon=True) for _ in range(savers)]
    for process in processes:
        process.start()
    ready.wait(60)
    yield longest
    enough.set()
    for process in processes:
        process.join()
        assert process.exitcode == 0


def _file_bytes() -> int:
    return Path(connection.settings_dict["NAME"]).stat().st_size


def _bytes_written() -> int:
    """By this process and by those of its children that have ended."""
    who = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(resource.getrusage(each).ru_oublock for each in who) * 512
