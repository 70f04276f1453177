import pytest
from django.db import transaction
from django.test import Client

from tests import cast
from waypost.demo.seeding import seed


class DemoPerson(cast.Person):
    def __init__(self, tenant, row):
        self.tenant, self.row, self.client = tenant, row, Client()
        self.client.force_login(row)

    def find(self, case, **filters):
        [run] = self.get("runs", case=case, **filters).expect(200).results
        return run

    def state(self, run):
        return self.get(f"checkpoints/{self.run(run).head_id}").expect(200).state


@pytest.fixture(scope="module")
def seeded(django_db_setup, django_db_blocker):
    """Seeding takes seconds, so a module's tests share it, each inside a savepoint."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield seed()
        transaction.set_rollback(True)


@pytest.fixture
def bank(seeded, db):
    return seeded


@pytest.fixture
def reviewer(bank):
    return DemoPerson(bank.retail, bank.first)


@pytest.fixture
def colleague(bank):
    return DemoPerson(bank.retail, bank.second)


@pytest.fixture
def auditor(bank):
    return DemoPerson(bank.retail, bank.people["auditor-1"])
