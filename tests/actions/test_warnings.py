"""Filtering by warning finds just the actions whose own grounds give that warning."""

import pytest

from checkpoints.actions import services
from checkpoints.content.grounds.shown import LABELS
from checkpoints.models import Action
from checkpoints.tasks import examine_actions
from tests.actions.steps import act, answered, ids, listed, open_list
from tests.airline import replay_airline
from tests.cast import rule
from tests.grounds.chats import user
from tests.records.story import damage

pytestmark = pytest.mark.usefixtures("policy")


def by_warning(person):
    found = {code: answered(person, warning=code, limit=200) for code in LABELS}
    return {code: actions for code, actions in found.items() if actions}


def test_freed_edited_and_repeated_actions_are_found_before_and_after_the_sweep(agent, reviewer):
    act(agent, "pay", amount=40)
    run = agent.start()
    made_up, again = (act(agent, "pay", run=run, amount=77.25) for _ in range(2))
    corrected = act(agent, "refund", run=run, amount=600)
    reviewer.edit(corrected.review, amount=550).expect(201)
    chat, said = agent.start("chat"), user("Refund $700 please")
    agent.save(chat, {"messages": said}).expect(201)
    overtaken = act(agent, "refund", run=chat, amount=700)
    agent.save(chat, {"messages": said + user("No, wait")}).expect(201)
    reviewer.reject(overtaken.review).expect(201)
    expected = {
        "user_wrote_since": ids(overtaken),
        "no_source": ids(made_up, again),
        "repeat": ids(again),
    }

    assert by_warning(reviewer) == expected
    examine_actions()

    assert by_warning(reviewer) == expected
    assert listed(reviewer, warning="any") == ids(made_up, again, overtaken)
    assert Action.objects.filter(warning_bits=0).count() == 1
    assert damage() == ""
    Action.objects.filter(id=overtaken.action_id).update(warning_bits=0)
    assert f"the warnings of action {overtaken.action_id} differ" in damage()


def test_a_page_is_filled_past_candidates_that_have_no_warning(agent, reviewer):
    warned = [act(agent, "pay", run=agent.start(f"w{n}"), amount=77 + n) for n in range(2)]
    for _ in range(5):
        act(agent, "pay", amount=40)

    first = reviewer.get("tenants/retail/actions", warning="no_source", limit=1)
    second = reviewer.client.get(first.next).json()

    assert [first.results[0].action_id, second["results"][0]["action_id"]] == ids(*warned)
    assert second["next"] is None


def test_a_backlog_is_refused_and_not_passed_over(agent, reviewer, monkeypatch):
    monkeypatch.setattr(services, "MOST_UNEXAMINED", 1)
    claims = [act(agent, "pay", run=agent.start(f"w{n}"), amount=77 + n) for n in range(2)]

    assert "still to be examined" in open_list(reviewer, warning="any").text
    examine_actions()
    assert listed(reviewer, warning="any") == ids(*claims)


def test_on_airline_chats_the_filter_agrees_with_each_actions_grounds(agent, reviewer, set_policy):
    set_policy(rule("*", 0))
    runs = [replay_airline(agent, number, every_message=False) for number in (3, 13, 26)]
    while Action.objects.filter(warning_bits=-1).exists():
        examine_actions()

    expected = {}
    for action_id in ids(*(claim for run in runs for claim in run.claims)):
        warnings = reviewer.get(f"actions/{action_id}/grounds").warnings
        for code in {each.code for each in warnings}:
            expected.setdefault(code, []).append(action_id)
    assert by_warning(reviewer) == expected != {}
