import pytest

from tests import cast


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "revealer-1", "reviewer", "reveal")
