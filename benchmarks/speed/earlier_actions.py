"""Fill a database with a month of refunds and their totals. Needs Django set up, on PostgreSQL.

SQL copies one real action with its run and stream. The copies have their true size, but do not
decrypt. Their shares and running sums are real, so claims read them and slide them along.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection, models, transaction
from django.utils import timezone

from benchmarks import cast
from benchmarks.cluster import ADMIN, REVIEWERS
from benchmarks.speed.casework import Desk
from checkpoints.jobs.services import jobs
from checkpoints.models import Action, Run, Share, Tally
from checkpoints.policy.services.policy import propose_policy
from checkpoints.policy.storage import Ledger, read_measure
from checkpoints.policy.totals import Amount
from tenants.models import Person, Tenant

_MONTH = timedelta(days=30)
_ACTIONS_IN_A_RUN = 10
_CUSTOMERS = 10_000
_FREE = {"field": "/amount", "op": "<=", "value": 500}
_TOTALS = [
    {"total": "/amount", "per": "agent", "hours": 15 * 24, "value": 10**9},
    {"count": True, "per": "agent", "hours": 1, "value": 10**5},
    {"total": "/amount", "per": "user", "hours": 24, "value": 5000},
    {"total": "/amount", "per": "customer", "hours": 7 * 24, "value": 20_000},
    {"total": "/amount", "per": "/payee", "hours": 24, "value": 5000},
    {"count": True, "per": "run", "hours": 24, "value": 20},
]


def under_one_rule() -> str:
    """Returns the agent's key."""
    key = cast.populate()
    _put_in_force([_rule("refund*", _FREE, approvals=0)])
    return key


def under_fifty_rules(actions: int) -> int:
    """Returns how many actions the largest total holds."""
    desk = Desk()
    original = desk.claim(desk.begin("0", customer="none"), "refund")
    _put_in_force(_fifty_rules())
    now, step = timezone.now(), _MONTH / actions
    with transaction.atomic(), connection.cursor() as cursor:
        # The copies' foreign keys hold as the original's do, and checking them is slow.
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute("SET LOCAL maintenance_work_mem = '256MB'")
        _copy_actions(original, actions, now, step)
        Share.objects.all().delete()
        with _without_indexes(Share):
            return max(_add_shares(each, actions, now, step) for each in Tally.objects.all())


def _rule(action: str, *when: dict[str, Any], approvals: int = 1) -> dict[str, Any]:
    return {"action": action, "approvals": approvals, "when": when}


def _fifty_rules() -> list[dict[str, Any]]:
    order = {"record": "get_order", "match": {"/order_id": "/order_id"}}
    rules = [_rule("refund*", _FREE, approvals=0)]
    rules += [_rule("refund*", {**total, "op": ">"}) for total in _TOTALS]
    for status in ("lost", "returned", "refunded", "disputed", "cancelled"):
        rules.append(_rule("refund", {**order, "field": "/status", "op": "==", "value": status}))
    rules += [_rule("refund", {"warning": code}) for code in ("no_source", "other_owner", "*")]
    for n in range(50 - len(rules)):
        kinds: list[dict[str, Any]] = [
            {"field": "/amount", "op": ">", "value": 1000 * (n + 1)},
            {"field": "/payee", "op": "in", "value": [f"X-{n}-{each}" for each in range(10)]},
            {"field": "/items/*/sku", "op": "==", "value": f"B-{n}"},
        ]
        rules.append(_rule("refund*", kinds[n % len(kinds)], approvals=2))
    return rules


def _put_in_force(rules: list[dict[str, Any]]) -> None:
    admin, reviewer = (Person.objects.get(username=name) for name in (ADMIN, REVIEWERS[0]))
    named = json.dumps([{"name": f"Rule {n}", **rule} for n, rule in enumerate(rules)]).encode()
    job = propose_policy(Tenant.objects.get(), actor=admin, rules=named)
    jobs.run_job(str(jobs.approve_job(job, actor=reviewer).id))


@contextmanager
def _without_indexes(model: type[models.Model]) -> Iterator[None]:
    """Building an index afterwards is several times quicker than adding to it row by row."""
    with connection.schema_editor(atomic=False) as editor:
        for index in model._meta.indexes:
            editor.remove_index(model, index)
        yield
        for index in model._meta.indexes:
            editor.add_index(model, index)


def _copy_actions(original: Action, actions: int, now: datetime, step: timedelta) -> None:
    run: Run = original.run
    runs, run_id = actions // _ACTIONS_IN_A_RUN, "md5('run' || {})::uuid".format
    _copy(run.stream, runs, id=run_id("n"), unsealed_from="NULL")
    _copy(run, runs, id=run_id("n"), stream_id=run_id("n"), user_id="md5(n::text)", head_id="NULL")
    with _without_indexes(Action):
        _copy(
            original,
            actions,
            id="md5(n::text)::uuid",
            run_id=run_id(f"n / {_ACTIONS_IN_A_RUN}"),
            position="n",
            attempt="n",
            status="'done'",
            warning_bits="0",
            claimed_at=f"timestamptz '{now}' - n * interval '{step.total_seconds()} s'",
        )


def _copy(row: models.Model, copies: int, **changed: str) -> None:
    """`changed` has SQL for some columns of copy number `n`."""
    table, fields = row._meta.db_table, row._meta.concrete_fields
    values = {f'"{each.column}"': changed.get(each.attname, f'"{each.column}"') for each in fields}
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH original AS MATERIALIZED (SELECT * FROM {table} WHERE id = %s)
            INSERT INTO {table} ({", ".join(values)}) SELECT {", ".join(values.values())}
            FROM generate_series(0, {copies - 1}) AS n, original""",
            [row.pk],
        )


def _add_shares(tally: Tally, actions: int, now: datetime, step: timedelta) -> int:
    measure, ledger = read_measure(tally.measure), Ledger(tally.tenant_id)
    window, amount = timedelta(hours=measure.hours), Amount(Decimal(40 if measure.field else 1))
    prefix = {"user": "u-", "customer": "c-", "/payee": "p-", "run": "run-"}.get(measure.per)
    agent = Desk().key.agent.name
    groups: dict[str, UUID] = {}
    sums: dict[UUID, Amount] = defaultdict(Amount)
    columns = [field.attname for field in Share._meta.concrete_fields if not field.primary_key]
    names = ", ".join(f'"{column}"' for column in columns)
    in_window = min(actions, window // step)
    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY {Share._meta.db_table} ({names}) FROM STDIN") as table,
    ):
        for n in range(in_window):
            number = n // _ACTIONS_IN_A_RUN if measure.per == "run" else n % _CUSTOMERS
            if (name := f"{prefix}{number}" if prefix else agent) not in groups:
                groups[name] = ledger.group(tally, name)
            at = now - n * step
            share = ledger.new_share(
                amount,
                tally_id=tally.id,
                action_id=UUID(hashlib.md5(str(n).encode(), usedforsecurity=False).hexdigest()),
                group=groups[name],
                created_at=at,
                expires_at=at + window,
                due_at=at + window,
            )
            sums[share.group] += amount
            table.write_row([getattr(share, column) for column in columns])
        for group, total in sums.items():
            share = ledger.new_sum(total, tally_id=tally.id, group=group)
            table.write_row([getattr(share, column) for column in columns])
    return in_window
