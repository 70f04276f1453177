from datetime import timedelta

import pytest
from django.utils import timezone

from tests import cast
from tests.cast import rule

REFUND_RULES = (
    rule("refund*", 0, ("/amount", "<=", 500), name="Small refunds"),
    rule("refund*", 2, ("/amount", ">", 5000), name="Large refunds", deadline_minutes=60),
)


@pytest.fixture
def refunds(set_policy):
    """Refunds are free up to 500, take one approval up to 5,000, and two above that."""
    set_policy(*REFUND_RULES)


@pytest.fixture
def third(tenant):
    return cast.Person(tenant, "reviewer-3", "reviewer")


@pytest.fixture
def later(time_machine, settings):
    """Move the clock on. Nobody is signed out meanwhile."""
    settings.SESSION_COOKIE_AGE = 365 * 24 * 3600
    return lambda **span: time_machine.move_to(timezone.now() + timedelta(**span))
