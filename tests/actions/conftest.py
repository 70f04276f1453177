import pytest

from tests.cast import REFUND_RULES, rule


@pytest.fixture
def policy(set_policy):
    """Payments are free, and refunds are as in `refunds`."""
    set_policy(*REFUND_RULES, rule("pay*", 0, name="Payments"))
