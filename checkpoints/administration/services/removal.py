"""Remove a person from a tenant. Their account stays, so past decisions keep its name."""

from collections.abc import Collection

from guardian.shortcuts import remove_perm

from audit.actors import Actor
from audit.chains import is_erased
from audit.recording import record
from audit.refusals import Invalid
from audit.transactions import service
from checkpoints.events import Event
from checkpoints.jobs.services.jobs import end_job
from checkpoints.models import Job, Run
from checkpoints.models.run import SEE_RESTRICTED
from checkpoints.runs.services.locks import lock_runs
from checkpoints.runs.services.restrictions import readers_changing, restrict_and_grant
from tenants.access import Right, people_with
from tenants.models import Person, Role, Tenant
from tenants.services.accounts import find_person
from tenants.services.admin_guards import administer
from tenants.services.agent_setup import name_readers
from tenants.services.flags import flag_lone_reader, raise_flag
from tenants.services.provisioning import lock_tenant_named
from tenants.services.roles import require_changeable, set_roles


@service
def remove_person(person: Person, tenant: Tenant, *, actor: Person) -> None:
    tenant = administer(tenant, actor)
    require_changeable(person, tenant, [], actor=actor)
    set_roles(person, tenant, [], actor=actor)


def follow_roles(
    person: Person, tenant: Tenant, before: set[Role], after: set[Role], *, actor: Actor
) -> None:
    """End the grants and jobs that needed the old roles. `set_roles` holds the tenant's lock."""
    # Grants also end when a reading role is gained, in case one raced with losing the last role.
    ends_grants = before.isdisjoint(Right.READ.roles) != after.isdisjoint(Right.READ.roles)
    # Runs are locked before jobs, and both before the first entry locks a stream.
    granted = lock_runs(tenant.runs.filter(grants__user=person)) if ends_grants else []
    if before - after:
        _cancel_unauthorized_jobs(person, tenant, after)
    if ends_grants:
        _end_grants(person, tenant, granted, actor)


def _cancel_unauthorized_jobs(person: Person, tenant: Tenant, roles: set[Role]) -> None:
    """Cancel the jobs they may no longer ask for, or the approver alone would carry them out."""
    if kept := person.merged_into:
        # What a merged account asked for rests on the roles of the one that stays.
        person, roles = kept, kept.granted_in(tenant)
    asked = tenant.jobs.filter(asked_by__in=person.account_ids, status=Job.Status.AWAITING_APPROVAL)
    for job in list(asked.select_for_update(no_key=True).order_by("id")):
        to_ask = Right.ADMINISTER if job.definition.is_administrative else job.right_to_approve
        if roles.isdisjoint(to_ask.roles) and not is_erased(job.stream):
            why = f"{person.username} no longer holds the role that it takes to ask for this."
            end_job(job, Job.Status.CANCELLED, error=why)


def _end_grants(person: Person, tenant: Tenant, runs: list[Run], actor: Actor) -> None:
    """Remove the person's grants. Runs stay restricted, even if nobody is left to see them."""
    for run in runs:
        readers_changing.send(Run, run=run)
        remove_perm(SEE_RESTRICTED, person, run)
        if not is_erased(run.stream):
            content = {"username": person.username, "person_id": person.id}
            record(run.stream, Event.ACCESS_ENDED, actor=actor, subject=run.id, content=content)
    for agent in tenant.agents.filter(restricts_to=person):
        name_readers(agent, agent.restricts_to.exclude(id=person.id), restricts=True, actor=actor)
        flag_lone_reader(agent, actor=actor)


@service
def grant_orphaned_runs(*, tenant: str, usernames: Collection[str], actor: Actor) -> int:
    """Let these reviewers see each restricted run that no reviewer can, and count those runs.

    Only a reviewer with a grant can give one, so without this such a run would be shut for good.
    """
    found = lock_tenant_named(tenant)
    reviewers = people_with(found, Role.REVIEWER)
    people = sorted({find_person(name) for name in usernames}, key=lambda each: each.username)
    if others := [each.username for each in people if each not in reviewers]:
        raise Invalid.field("username", f"{others[0]} is no reviewer in {found.slug}.")
    if len(people) < 2:
        raise Invalid.field("username", "Name at least two, so that nobody is alone with the runs.")
    orphaned = found.runs.filter(restricted=True).exclude(grants__user__in=reviewers)
    runs = [run for run in lock_runs(orphaned) if not is_erased(run.stream)]
    names = [person.username for person in people]
    # Raised even if there are none, since auditors must not learn from it that such runs exist.
    what = f"let {', '.join(names)} see any restricted run that no reviewer could see"
    raise_flag(found, what, actor=actor)
    for run in runs:
        restrict_and_grant(run, people, actor=actor)
    return len(runs)
