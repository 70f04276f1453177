"""A tenant that was made in the gap is lost with its journal, but its people's accounts are not."""

from audit.actors import COMMAND_LINE
from tenants.models import Role
from tenants.services import accounts
from tenants.services.people import create_person, make_operator
from tenants.services.roles import set_roles
from tenants.services.tenants import create_tenant
from tests.backup.test_gap_changes import NEW_PASSWORD, signs_in
from tests.cast import PASSWORD
from tests.records.story import damage


def test_the_new_password_of_an_operator_who_is_only_in_a_lost_tenant_holds(backup, tenant):
    operator = create_person("operator-1", PASSWORD, actor=COMMAND_LINE)
    make_operator(operator, actor=COMMAND_LINE)
    backup.take()
    cards = create_tenant("cards", actor=COMMAND_LINE)
    set_roles(operator, cards, [Role.ADMIN], actor=COMMAND_LINE)
    accounts.change_password(NEW_PASSWORD, actor=operator)

    backup.recover()

    assert [signs_in("operator-1", each) for each in (PASSWORD, NEW_PASSWORD)] == [False, True]
    assert not damage()
