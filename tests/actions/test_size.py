"""The first page is read from an index, so it costs the same however many actions there are."""

import re
from datetime import timedelta
from uuid import uuid4

from checkpoints.actions.services import ActionList
from checkpoints.models import Action
from checkpoints.tasks import examine_actions
from tests.actions.steps import act
from tests.pages.counting import queries_for
from tests.workbench.copies import analyse, like, saved


def add_copies(action, numbers):
    saved(
        like(
            action,
            position=n,
            idempotency_key=uuid4(),
            claimed_at=action.claimed_at - timedelta(seconds=n),
        )
        for n in numbers
    )


def test_each_filter_has_its_index_and_a_fixed_number_of_queries(
    policy, tenant, agent, other_agent, reviewer
):
    reviewer.edit(act(other_agent, "refund", amount=600).review, amount=550).expect(201)
    paid = act(agent, "pay", amount=40)
    examine_actions()
    common, counts = Action.objects.get(id=paid.action_id), []
    addresses = ["/actions/?" + each for each in ("", "status=done", "agent=fraud-triage")]
    reviewer.client.get("/actions/")

    for numbers in (range(2, 10), range(10, 2000)):
        add_copies(common, numbers)
        analyse()
        counts.append([queries_for(reviewer, address) for address in addresses])

    assert counts[0] == counts[1]
    for index, filters in {
        "action_by_(tenant|age)": {},
        "action_by_name": {"name": "refund"},
        "action_by_status": {"status": "rejected"},
        "action_by_agent": {"agent": "dispute-resolver"},
        "action_by_rule": {"rule": "Large refunds"},
        "action_edited": {"status": "edited"},
        "action_warned": {"warning": "repeat"},
        r"claimed_at=\?|Index Cond: \(+(id|claimed_at) = ": {"decided_by": "reviewer-1"},
        "disputed": {"status": "disputed"},
    }.items():
        plan = ActionList(tenant, actor=reviewer.row, **filters).rows[:51].explain()
        assert re.search(index, plan), plan
