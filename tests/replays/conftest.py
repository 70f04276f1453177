import pytest

from tests import cast
from tests.records.conftest import seals_dir

__all__ = ["seals_dir"]


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "revealer-1", "reviewer", "reveal")
