import pytest

from audit.actors import COMMAND_LINE
from tenants.services.people import make_operator
from tests import cast


@pytest.fixture(autouse=True)
def _own_seals(settings, tmp_path):
    settings.SEALS_DIR = tmp_path / "seals"


@pytest.fixture
def operator(other_tenant):
    """Holds no role anywhere."""
    person = cast.Person(other_tenant, "operator-1")
    make_operator(person.row, actor=COMMAND_LINE)
    return person


@pytest.fixture
def other_admin(tenant):
    return cast.Person(tenant, "admin-2", "admin")
