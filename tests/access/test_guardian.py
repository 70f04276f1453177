"""django-guardian's `has_perm` gives the same answers as Waypost's own checks."""

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone
from guardian.shortcuts import assign_perm

from checkpoints.models import Run
from checkpoints.models.run import SEE_RESTRICTED
from tenants.access import Right, may
from tenants.models import Person, Role, Tenant


def group_of(member):
    group = Group.objects.create(name="Seniors")
    member.row.groups.add(group)
    return group


def rights_by_both(member, tenant):
    person = Person.objects.get(id=member.row.id)
    by_may = {right for right in Right if may(person, right, tenant.id)}
    held = {role for role in Role if person.has_perm(f"tenants.{role}", tenant)}
    assert {right for right in Right if held.intersection(right.roles)} == by_may
    return by_may


def sees_by_both(member, run):
    person, row = Person.objects.get(id=member.row.id), Run.objects.get(id=run.run_id)
    sees = member.get(f"runs/{run.run_id}").http == 200
    assert person.has_perm(SEE_RESTRICTED, row) == sees
    return sees


@pytest.fixture
def secret(run, reviewer, colleague):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)
    return run


def test_a_role_given_to_a_group_gives_its_members_nothing(tenant, other_tenant, auditor):
    own, group = rights_by_both(auditor, tenant), group_of(auditor)
    for role in Role:
        assign_perm(role.value, group, tenant)
        assign_perm(role.value, group, other_tenant)

    assert Right.READ in own
    assert rights_by_both(auditor, tenant) == own
    assert rights_by_both(auditor, other_tenant) == set()


def test_a_role_in_a_suspended_tenant_gives_nothing(tenant, reviewer):
    Tenant.objects.update(suspended_at=timezone.now())

    assert rights_by_both(reviewer, tenant) == set()


def test_a_restricted_run_opens_to_a_persons_grant_and_not_to_a_groups(secret, colleague, auditor):
    assign_perm(SEE_RESTRICTED, group_of(auditor), Run.objects.get(id=secret.run_id))

    assert sees_by_both(colleague, secret)
    assert not sees_by_both(auditor, secret)


def test_a_grant_on_a_run_gives_nothing_without_a_role_that_reads(secret, admin):
    assign_perm(SEE_RESTRICTED, admin.row, Run.objects.get(id=secret.run_id))

    assert not sees_by_both(admin, secret)
