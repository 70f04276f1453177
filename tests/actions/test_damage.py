import pytest

from audit.models import Stream
from checkpoints.models import Action
from tests.actions.steps import act, download, ids, ids_on, open_list


@pytest.mark.parametrize("what", ["encrypted_claimed_params", "encrypted_summary", "key"])
def test_a_damaged_action_is_named_and_the_others_are_listed(agent, reviewer, what):
    sound, damaged = act(agent, "refund", amount=5), act(agent, "refund", amount=7)
    if what == "key":
        Stream.objects.filter(run=damaged.run.run_id).update(wrapped_key=b"x" * 60)
    else:
        Action.objects.filter(id=damaged.action_id).update(**{what: b"x" * 40})

    for filters in ({}, {"where": "amount > 1"}, {"name": "refund"}):
        page = open_list(reviewer, **filters)
        assert ids_on(page) == ids(sound)
        assert f"<code>{damaged.action_id}</code>" in page.text
    last = str(download(reviewer)[-1])
    assert damaged.action_id in last
    assert "Damaged" in last


@pytest.mark.parametrize("what", ["encrypted_claimed_params", "encrypted_result", "key"])
def test_the_api_marks_a_damaged_action_and_lists_the_others(agent, reviewer, what):
    sound, damaged = act(agent, "refund", amount=5), act(agent, "refund", amount=7)
    if what == "key":
        Stream.objects.filter(run=damaged.run.run_id).update(wrapped_key=b"x" * 60)
    else:
        Action.objects.filter(id=damaged.action_id).update(**{what: b"x" * 40})

    listed = reviewer.get("tenants/retail/actions").expect(200).results

    assert [(each.action_id, each.name, each.params, each.damaged) for each in listed] == [
        (damaged.action_id, "refund", None, True),
        (sound.action_id, "refund", {"amount": 5}, False),
    ]
    if what != "encrypted_result":
        [unexamined, *_] = reviewer.get("tenants/retail/actions", warning="any").expect(200).results
        assert (unexamined.action_id, unexamined.damaged) == (damaged.action_id, True)
