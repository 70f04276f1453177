from contextlib import closing

import pytest

from tests.production.cluster import WEB, Cluster

PEOPLE = {"reviewer-1": ["reviewer"], "reviewer-2": ["reviewer"], "admin-1": ["admin"]}
AGENTS = ["fraud-triage", "busy", "leaked", "steady"]

MAKE_OPERATOR = """
from audit.actors import COMMAND_LINE
from tenants.models import Person
from tenants.services.people import make_operator

make_operator(Person.objects.get(username="admin-1"), actor=COMMAND_LINE)
"""


@pytest.fixture(scope="package")
def installed(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.make_database()
        cluster.run("migrate", DATABASE_URL=cluster.database_url("owner"))
        cluster.keys = cluster.populate("bank", people=PEOPLE, agents=AGENTS)
        cluster.python(MAKE_OPERATOR)
        yield cluster


@pytest.fixture
def cluster(installed):
    """With Redis and both web nodes running."""
    return installed.start("redis", *WEB)
