from tests.cast import Agent
from tests.pages.filling import words
from tests.policy.editing import inputs, look_up, new_rule, offered, send

PEOPLE = ["mia_li", "noah", "olga", "pete"]


def refund(agent, person, number):
    run = agent.start(f"chat-{number}", user_id=person)
    order = {
        "status": "VALUE-shipped",
        "items": [{"price": 17.25}],
        "payment_methods": {"credit_card_4421486": {"brand": "x"}},
        "contacts": {"kim@example.com": "x", "Jane Doe": "x"},
        "balance": {"carol": 1, "dave": 2, "erin": None},
        "signed_off": {"frank": {"at": "x"}, "grace": {"at": "x"}, "final": True},
        "owner": {"heidi": "x"},
        "balances": {"alice": 1, "bob": 2},
        "split": {person: 1, "share": "x"},
    }
    look_up(agent, run, "get_order", order, id=f"W-{number}", verbose=True)
    agent.claim(run, "refund", order_id=f"W-{number}", amount=17.25)
    return run


def test_the_names_in_use_are_offered_with_counts_and_the_match(admin, agent):
    for number, person in enumerate(PEOPLE):
        refund(agent, person, number)

    page = send(admin, new_rule(admin, "ref*"), add="record get_order")

    assert offered(page, "actions") == {"refund": "4 times"}
    assert offered(page, "parameters") == {"amount": "number, 4 times", "order_id": "text, 4 times"}
    assert offered(page, "lookups") == {"get_order": "4 times"}
    assert set(offered(page, "c0-fields")) == {
        "status",
        "items.*.price",
        "split.share",
        "signed_off.final",
    }
    assert (inputs(page)["c0-argument0"], inputs(page)["c0-parameter0"]) == ("id", "order_id")
    assert "fraud-triage 4 actions" in words(page)
    for content in ("VALUE", "17.25", "4421486", "kim@", "Jane", "alice", "W-1", *PEOPLE):
        assert content not in page.text
    for key in ("carol", "dave", "frank", "grace", "heidi"):
        assert key not in page.text


def test_what_came_up_for_few_users_is_offered_only_to_those_who_read_runs(admin, reviewer, agent):
    refund(agent, "noah", 1)
    agent.claim(agent.start("b"), "refund_4421486", amount=1)
    pages = [send(each, new_rule(each), add="record get_order") for each in (admin, reviewer)]
    assert (offered(pages[0], "c0-fields"), "4421486" in pages[0].text) == ({}, False)
    assert {"status", "balances.alice"} <= set(offered(pages[1], "c0-fields"))
    assert offered(new_rule(admin, "refund_44*"), "parameters") == {}


def test_a_restricted_run_and_a_masked_name_leave_no_trace(tenant, reviewer, colleague, agent):
    run = refund(agent, "noah", 1)
    reviewer.client.post(f"/runs/{run.run_id}/restrict/", {"people": "reviewer-2"})
    other = Agent.create(tenant, "other")
    other.claim(other.start(), "pay", password="correct_horse_x", correct_horse_x=1, to="x")

    page = new_rule(reviewer, "*")

    assert (set(offered(page, "actions")), offered(page, "lookups")) == ({"pay"}, {})
    assert set(offered(page, "parameters")) == {"to"}


def test_it_says_where_a_user_is_only_a_thread(admin, agent):
    agent.claim(agent.start("t-1", user_id="t-1"), "refund", amount=1)
    agent.claim(agent.start("t-2", user_id="mia"), "pay", amount=1)
    notice = "For fraud-triage, the user ID is only a thread’s ID"
    assert notice in words(send(admin, new_rule(admin), add="total"))
    assert notice not in words(new_rule(admin, "pay"))


def test_a_probable_slip_is_pointed_out_when_the_rule_is_saved(admin, agent):
    agent.claim(agent.start(), "refund", amount=1, shop="007")
    page = send(admin, send(admin, new_rule(admin), add="field"), add="field")
    typed = {"c0-field": "Amount", "c0-value": "5", "c1-field": "shop", "c1-value": "7"}
    said = words(send(admin, page, typed, do="save"))
    assert "Did you mean “amount”?" in said
    assert "Agents give “shop” as a text" in said
