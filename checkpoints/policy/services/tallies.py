"""Begin and end the tallies that policies need, and keep their running sums up to date."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from audit.database import lock_until_commit
from checkpoints.models import Action, Job, Run, Share, Tally
from checkpoints.policy.queries import current_policy
from checkpoints.policy.rules import load_rules
from checkpoints.policy.services.counting import lock_policy, recount
from checkpoints.policy.storage import NEW, Ledger, mark_erased, read_measure, stored_measure
from checkpoints.policy.totals import covers
from checkpoints.runs.services.locks import lock_runs
from tenants.models import Tenant
from tenants.services.admin_guards import lock_tenant

# Agents wait for the runs and groups that one transaction holds, so these are small.
_ACTIONS_AT_ONCE = 100
_GROUPS_AT_ONCE = 20
_SHARES_IN_A_SWEEP = 20_000


def prepare_tallies(tenant: Tenant) -> None:
    """Fill what the policy in force and the approved ones ask for. It is safe to run twice.

    Claims add to a new tally from its start, so only earlier actions are left to fill in.
    """
    if not (unfilled := _align(tenant)):
        return
    for action_ids in _earlier_actions(tenant, unfilled):
        with transaction.atomic():
            actions = Action.objects.filter(id__in=action_ids)
            runs = lock_runs(Run.objects.filter(id__in=actions.values("run")))
            by_id, found = {run.id: run for run in runs}, list(actions.defer("encrypted_result"))
            for action in found:
                action.run = by_id[action.run_id]
            recount(found, unfilled)
        _settle(Share.objects.filter(action_id__in=action_ids, due_at=NEW))
        _coming(tenant).update(touched_at=timezone.now())
    Tally.objects.filter(id__in=[tally.id for tally in unfilled]).update(is_filled=True)


def _coming(tenant: Tenant) -> QuerySet[Job]:
    return tenant.jobs.filter(kind=Job.Kind.POLICY, status__in=Job.ACTIVE)


def _needed(tenant: Tenant) -> set[str]:
    policies = [job.request.decode() for job in _coming(tenant)] + [current_policy(tenant).rules]
    rules = (rule for each in policies for rule in load_rules(each))
    return {stored_measure(measure) for rule in rules for measure in rule.measures}


@transaction.atomic
def _align(tenant: Tenant) -> list[Tally]:
    """Returns the tallies that are still to be filled."""
    needed = _needed(tenant := lock_tenant(tenant))
    tenant.tallies.exclude(measure__in=needed).delete()
    if missing := needed - set(tenant.tallies.values_list("measure", flat=True)):
        # A claim that is under way knows of no new tally, and the filling would not see it.
        lock_policy(tenant.id, to_change=True)
        Tally.objects.bulk_create(Tally(tenant=tenant, measure=each) for each in missing)
    return list(tenant.tallies.filter(is_filled=False))


def _earlier_actions(tenant: Tenant, tallies: Sequence[Tally]) -> Iterator[list[UUID]]:
    measures = [read_measure(tally.measure) for tally in tallies]
    since = min(
        tally.created_at - timedelta(hours=measure.hours)
        for tally, measure in zip(tallies, measures, strict=True)
    )
    # Up to now, since a node's clock may be ahead of the one that began the tally.
    until = timezone.now() + timedelta(minutes=5)
    rows = Action.objects.filter(tenant=tenant, claimed_at__lte=until, run__origin=None)
    listed = rows.order_by("claimed_at", "id").values_list(
        "claimed_at", "id", "name", "agent__name"
    )
    page = list(listed.filter(claimed_at__gt=since)[:_ACTIONS_AT_ONCE])
    while page:
        yield [
            action_id
            for _, action_id, name, agent in page
            if any(covers(measure, name, agent) for measure in measures)
        ]
        at, last = page[-1][:2]
        later = listed.filter(Q(claimed_at__gt=at) | Q(id__gt=last), claimed_at__gte=at)
        page = list(later[:_ACTIONS_AT_ONCE])


def has_work() -> bool:
    return Tally.objects.exists() or _due_shares().exists()


def _due_shares() -> QuerySet[Share]:
    return Share.objects.filter(action_id__isnull=False, due_at__lte=timezone.now())


def sweep() -> None:
    """End the tallies that nothing needs, and settle groups, so that their next claim is quick."""
    for tenant in Tenant.objects.filter(id__in=Tally.objects.values("tenant")):
        if tenant.tallies.exclude(measure__in=_needed(tenant)).exists():
            _align(tenant)
    _settle(_due_shares().order_by("due_at")[:_SHARES_IN_A_SWEEP])


def drop_from_totals(runs: Sequence[Run]) -> None:
    """For locked runs that are being erased. `delete_erased_shares` follows the commit."""
    mark_erased(Action.objects.filter(run__in=runs).values("id"), timezone.now())


def delete_erased_shares(tenant: Tenant) -> None:
    marks = Share.objects.filter(action_id__isnull=False, due_at=NEW, encrypted_amount=b"")
    _settle(marks.filter(tenant_id=tenant.id))


def _settle(shares: QuerySet[Share]) -> None:
    by_tenant: dict[UUID, set[UUID]] = {}
    for tenant_id, group in shares.values_list("tenant_id", "group"):
        by_tenant.setdefault(tenant_id, set()).add(group)
    for tenant_id, found in by_tenant.items():
        ledger, groups = Ledger(tenant_id), list(found)
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            with transaction.atomic():
                lock_until_commit(batch := groups[start : start + _GROUPS_AT_ONCE])
                ledger.settle(batch, timezone.now())
