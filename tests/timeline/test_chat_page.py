"""A chat's run page is its conversation."""

import json
import re

from tests.cast import Person, do_jobs
from tests.pages.counting import queries_for
from tests.pages.runs import CARD, in_order, page, read, sheet, words


def user(text):
    return {"role": "user", "content": text}


def reply(text, **more):
    return {"role": "assistant", "content": text, **more}


def call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return reply(None, tool_calls=[{"id": "c", "type": "function", "function": function}])


def result(value):
    text = value if isinstance(value, str) else json.dumps(value)
    return {"role": "tool", "tool_call_id": "c", "content": text}


class Chat:
    """Saves after each message, with no label or tag."""

    def __init__(self, agent, name="chat-1"):
        self.agent, self.messages, self.run = agent, [], agent.start(name, input=None)

    def say(self, *messages, **state):
        for message in messages:
            self.messages.append(message)
            self.save(**state)
        return self

    def save(self, **state):
        self.agent.save(self.run, {"messages": self.messages, **state}).expect(201)

    def act(self, reviewer, name, key=None, **params):
        reviewer.approve(self.agent.claim(self.run, name, key=key, **params).review).expect(201)
        return self.agent.claim(self.run, name, key=key, **params)


def timeline(person, run, **query):
    return read(person, page(run), **query).partition("Timeline")[2].partition("Download CSV")[0]


def test_a_chat_reads_as_a_conversation_with_its_action_in_place(agent, reviewer):
    chat = Chat(agent).say({"role": "system", "content": "Be brief."}, user("Cancel W-1042."))
    chat.say(call("get_order", order_id="W-1042"), result({"order_id": "W-1042", "total": 90.5}))
    chat.say(reply("Shall I?", reasoning_content="It has not shipped"), user("Yes, go ahead."))
    chat.say(call("cancel_order", order_id="W-1042"))
    agent.report(chat.act(reviewer, "cancel_order", order_id="W-1042"), result="Cancelled.")
    chat.say(result("Cancelled."), reply("It is cancelled."))
    reviewer.client.post(page(chat.run, "note/"), {"text": "Checked"})

    text = timeline(reviewer, chat.run)
    in_order(
        text,
        *("Conversation", "Checkpoints", "Instructions", "Be brief.", "User", "Cancel W-1042."),
        *("Get order: W-1042 total 90.5", "Shall I?", "Reasoning", "It has not shipped"),
        *("Yes, go ahead.", "Action", "Cancel order: W-1042 Done", "by reviewer-1"),
        *("It is cancelled.", "Note", "Checked"),
    )
    assert (text.count("Cancel order"), text.count("Cancelled.")) == (1, 1)
    assert "Checkpoint " not in text
    assert '<details class="passages" open' not in reviewer.client.get(page(chat.run)).text
    summary = read(reviewer, page(chat.run)).partition("Timeline")[0]
    in_order(summary, "“Cancel order: W-1042” was done", "Tools usedGet order.", "reviewer-1")
    assert not re.search("named no|Sources used|Decision", summary)
    in_order(
        timeline(reviewer, chat.run, show="checkpoints"),
        *("The user wrote", "The agent called get_order", "A result came from get_order"),
    )
    assert "Yes, go ahead." in read(reviewer, page(chat.run, "user/"))


def test_an_action_joins_its_call_though_the_chat_is_saved_afterwards(agent, reviewer):
    chat = Chat(agent)
    agent.report(chat.act(reviewer, "pay", "first", amount=5), ok=False, error="Declined")
    agent.report(chat.act(reviewer, "pay", "second", amount=5), result="Paid")
    chat.messages += [user("Pay it"), call("pay", amount=5), result("Error: no funds")]
    chat.messages += [reply("Once more"), call("pay", amount=5), result("Paid")]
    chat.save()

    text = timeline(reviewer, chat.run)
    in_order(
        text, "Pay it", "Pay: 5 Did not happen", "told", "no funds", "Once more", "Pay: 5 Done"
    )
    assert text.count("Pay: 5") == 2


def test_what_the_agent_rewrote_inserted_or_trimmed_is_marked(agent, reviewer):
    chat = Chat(agent).say(user("Hello"), reply("Close it?"), user("No."), reply("Very well."))
    chat.messages[2] = user("Yes.")
    chat.save()
    in_order(timeline(reviewer, chat.run), "Rewritten later No.", "As the agent rewrote", "Yes.")

    chat.say(user("Thanks"))
    chat.messages[:2] = []
    chat.save()
    chat.messages.insert(0, user("Summary: they agreed"))
    chat.save()
    text = timeline(reviewer, chat.run)
    in_order(text, "Trimmed at checkpoint", "Hello", "Agent Inserted by the agent Summary: they")


def test_a_rollback_stands_after_the_turns_that_it_undid(agent, reviewer):
    chat = Chat(agent).say(user("Hello"), reply("Wrong answer"))
    reviewer.roll_back(chat.run, 1, reason="Mistaken")
    do_jobs()

    in_order(
        timeline(reviewer, chat.run), "Hello", "Undone Wrong answer", "Rolled back", "Mistaken"
    )


def test_a_run_with_a_few_messages_among_other_work_keeps_its_steps(agent, run, reviewer):
    steps = {}
    draft = [user("Classify this"), reply("Fraud"), user("Why?"), reply("The postcode")]
    for label, value in (("Signals", {"score": 0.93}), ("Model", draft), ("Decide", "block")):
        steps[label] = value
        agent.save(run, {"input": {}, "steps": steps}, label=label)

    in_order(timeline(reviewer, run), "Everything", "Signals", "0.93", "Model", "Fraud", "Decide")


def test_a_link_to_a_turn_opens_it_however_long_the_chat(agent, reviewer):
    def chat_of(exchanges):
        chat = Chat(agent, f"chat-{exchanges}")
        for number in range(1, exchanges + 1):
            chat.messages += [user(f"Question {number}."), call("find", q=number), result("Found")]
            if number % 50 == 0:
                chat.save()
        read(reviewer, page(chat.run))
        return chat.run

    short, long = chat_of(100), chat_of(600)

    assert queries_for(reviewer, page(long)) <= queries_for(reviewer, page(short)) + 1
    in_order(timeline(reviewer, long), "Question 1.", "1,164 messages folded", "Question 600.")
    response = reviewer.client.get(page(long), {"turn": 600})
    assert re.search(r'id="turn-600".{,300}<details class="passages" open', response.text, re.S)
    in_order(words(response), "folded", "Question 300.", "Find: q 300", "folded")
    assert len(re.findall(r"Question \d+", timeline(reviewer, long, whole=1))) == 600


def test_a_very_long_message_is_a_click_away(agent, reviewer):
    chat = Chat(agent).say(user("Read this"), user("word " * 20_000 + "the end"))

    response = reviewer.client.get(page(chat.run))
    assert len(response.content) < 50_000
    assert "?whole=1&amp;turn=2" in response.text
    assert "word the end" in read(reviewer, page(chat.run), whole=1, turn=2)


def test_a_conversation_is_masked_until_it_is_revealed(agent, tenant):
    officer = Person(tenant, "officer", "reviewer", "reveal")
    chat = Chat(agent).say(user(f"My card is {CARD}"), call("log_in", password="hunter22x"))
    chat.say(result({"card": CARD, "note": "hunter22x"}), reply("<b>hunter22x</b>"))

    for query in ({}, {"whole": 1}, {"format": "csv"}, {"show": "checkpoints"}):
        body = officer.client.get(page(chat.run), query).text
        assert "1111" in body
        assert not re.search(f"{CARD}|hunter22x", body)
    assert "&lt;b&gt;" in officer.client.get(page(chat.run)).text
    rows = sheet(officer.client.get(page(chat.run), {"format": "csv"}))
    assert [row["What"] for row in rows] == ["User", "Log in (log_in)", "Agent"]
    officer.client.post(page(chat.run, "reveal/"), {"reason": "A complaint"})
    assert f"My card is {CARD}" in read(officer, page(chat.run))


def test_tabs_filters_and_columns_with_nothing_in_them_are_not_shown(agent, reviewer):
    chat = Chat(agent).say(user("Hello"))

    assert not re.search("Actions|People", timeline(reviewer, chat.run))
    for address in ("/runs/", "/jobs/bulk/"):
        assert not re.search('name="(rule|model|version)"', reviewer.client.get(address).text)
    assert not re.search(">(Case|Customer)</th>", reviewer.client.get("/runs/").text)

    agent.start("tagged", tags={"model": "m-1", "case": "FR-1"})
    for address in ("/runs/", "/jobs/bulk/"):
        found = re.findall('name="(rule|model|version)"', reviewer.client.get(address).text)
        assert found == ["model"]
    assert ">Case</th>" in reviewer.client.get("/runs/").text


def test_an_action_does_not_join_a_call_that_was_answered_before_its_claim(agent, reviewer):
    chat = Chat(agent).say(user("Pay it"), call("pay", amount=5), result("Error: not signed in"))
    agent.report(chat.act(reviewer, "pay", amount=5), result="Paid")
    chat.messages += [reply("Once more"), call("pay", amount=5), result("Paid")]
    chat.save()

    text = timeline(reviewer, chat.run)
    in_order(text, "not signed in", "Once more", "Pay: 5 Done")
    assert "What the agent was told" not in text


def test_parallel_actions_show_once_wherever_a_long_chat_is_folded(agent, reviewer):
    chat = Chat(agent)
    chat.messages += [each for _ in range(40) for each in (user("Hello"), reply("Yes?"))]
    chat.save()
    amounts = range(11, 19)
    made = [call("pay", amount=each)["tool_calls"][0] | {"id": f"c{each}"} for each in amounts]
    chat.say(user("Pay them all"), reply(None, tool_calls=made))
    for each in amounts:
        agent.report(chat.act(reviewer, "pay", f"pay-{each}", amount=each), result="Paid")
    chat.messages += [result("Paid") | {"tool_call_id": each["id"]} for each in made]
    chat.say(reply("All paid"))
    chat.messages += [each for _ in range(40) for each in (user("Thanks"), reply("Welcome"))]
    chat.save()

    def paid(**query):
        return re.findall(r"Pay: (\d+) (?:pay )?Done", timeline(reviewer, chat.run, **query))

    assert paid() == paid(whole=1) == [*map(str, amounts)]
    assert paid(**{"from": 1, "to": 85}) + paid(**{"from": 86, "to": 170}) == paid()


def test_lists_of_checkpoints_call_them_what_the_timeline_does(agent, reviewer):
    chat = Chat(agent).say(user("Cancel it."), call(f"get_{CARD}"), result("Open"), reply("Done."))
    timeline(reviewer, chat.run)
    chat.save(step=5)
    second = agent.checkpoint(chat.run, 2).checkpoint_id

    for address in (
        page(chat.run, "checkpoints/"),
        page(chat.run, f"rollback/?to={second}"),
        f"/checkpoints/{second}/",
        f"/checkpoints/{second}/compare/",
        f"/queue/runs/{chat.run.run_id}/",
    ):
        text = words(reviewer.client.get(address))
        for title in ("The user wrote", "The agent called get_", "Checkpoint 5"):
            assert title in text, address
        assert CARD not in text
    menus = reviewer.client.get(page(chat.run, "pick/")).text
    assert ("· The user wrote<" in menus, ">5<" in menus, CARD in menus) == (True, True, False)
