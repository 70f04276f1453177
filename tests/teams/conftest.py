import pytest

from tests import cast
from tests.cast import rule
from tests.pages.editing import edit
from tests.records.story import damage

LARGE = rule(
    "refund",
    1,
    ("/amount", ">", 5000),
    name="Large",
    team="Seniors",
    escalate_to="Managers",
    deadline_minutes=60,
)
HUGE = rule("refund", 2, ("/amount", ">", 50000), name="Huge", team="Seniors")
ABROAD = rule("refund", 1, ("/abroad", "==", True), name="Abroad", team="Sanctions")


@pytest.fixture
def senior(tenant):
    return cast.Person(tenant, "senior-1", "reviewer")


@pytest.fixture
def screener(tenant):
    return cast.Person(tenant, "screener-1", "reviewer")


@pytest.fixture
def manager(tenant):
    return cast.Person(tenant, "manager-1", "reviewer")


@pytest.fixture
def teams(admin, senior, screener, manager, set_policy):
    """Three teams of one. `reviewer` is in none. The record must verify afterwards."""
    members = {"Seniors": senior, "Sanctions": screener, "Managers": manager}
    made = {name: admin.make_team(name, member) for name, member in members.items()}
    set_policy(LARGE, HUGE, ABROAD)
    yield made
    assert damage() == ""


@pytest.fixture
def refund(agent):
    """Claims a refund in a run of its own, and returns its review."""
    runs = []

    def refund(amount, abroad=False):
        runs.append(agent.start(f"alert-{len(runs)}"))
        return agent.claim(runs[-1], "refund", amount=amount, abroad=abroad).expect(202).review

    return refund


def save_team(admin, team, *members, name=None):
    form = {"do": "save", "name": name or team.name, "members": [each.row.id for each in members]}
    return edit(admin.client, f"/admin/teams/{team.id}/", form)
