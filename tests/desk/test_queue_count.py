"""The number beside Queue. Its SQL is kept from page to page, and must follow every change."""

import re

from audit.actors import COMMAND_LINE
from checkpoints.desk.queries import Queue
from tenants.models import Role
from tenants.services.roles import set_roles
from tests.cast import do_jobs, rule
from tests.pages.desk import let_pass, queue_rows


def counted(person):
    page = person.client.get("/accounts/profile/").text
    number = int(re.search(r'id="queue-count"[^>]*>(\d*)', page)[1] or 0)
    assert number == len(queue_rows(person))
    return number


def test_it_follows_the_clock(agent, reviewer, set_policy, time_machine):
    set_policy(rule("sms", 0))
    agent.start("silent")
    agent.claim(agent.start("lost"), "sms", summary="Text the customer").expect(201)
    assert counted(reviewer) == 0

    let_pass(time_machine, minutes=16)

    assert counted(reviewer) == 2


def test_it_follows_the_person_their_roles_and_four_eyes(tenant, run, reviewer, colleague, admin):
    reviewer.stop(run).expect(200)
    reviewer.ask(run).expect(201)
    assert (counted(reviewer), counted(colleague)) == (0, 1)

    # An auditor sees all that waits, whoever may decide it.
    set_roles(reviewer.row, tenant, [Role.AUDITOR], actor=COMMAND_LINE)
    assert counted(reviewer) == 1
    set_roles(reviewer.row, tenant, [Role.REVIEWER], actor=COMMAND_LINE)
    assert counted(reviewer) == 0

    colleague.approve_job(admin.put("tenants/retail/four-eyes", on=False)).expect(200)
    do_jobs()
    assert counted(reviewer) == 1


def test_each_filter_has_its_own(tenant, agent, run, reviewer):
    agent.claim(run, "refund").expect(202)

    assert Queue(reviewer.row, tenant).count() == 1
    for name in ("agent", "rule", "team", "assignee"):
        assert Queue(reviewer.row, tenant, **{name: "me"}).count() == 0, name
