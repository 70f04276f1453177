from types import SimpleNamespace

import pytest

from tests import cast
from tests.evidence.packs import Auditor
from tests.records.conftest import seals_dir, story  # noqa: F401


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "revealer-1", "auditor", "reveal")


@pytest.fixture
def outside(tenant, tmp_path):
    return Auditor(str(tenant.log.verifier_key), tmp_path)


@pytest.fixture
def case(agent, other_agent):
    """Two agents' runs for the case FR-1, and a run for another case."""
    return SimpleNamespace(
        first=agent.start("alert-1", tags={"case": "FR-1", "customer": "C-1"}),
        second=other_agent.start("dispute-1", tags={"case": "fr-1"}),
        other=agent.start("alert-2", tags={"case": "FR-2", "customer": "C-1"}),
    )
