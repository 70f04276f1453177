"""Print, CSV, a pack's report and the access report cut nothing."""

import html
import json
import re

import pytest

from checkpoints.content.display.phrases import cut
from tests.airline import airline_records, replay_airline
from tests.evidence.packs import pack_of, unzipped
from tests.pages.runs import page, read, sheet
from tests.timeline.test_chat_page import Chat, reply, user


def handed_over(person, run):
    report = unzipped(pack_of(person, run))["report.html"].decode()
    rows = sheet(person.client.get(page(run), {"format": "csv"}))
    return {
        "print": read(person, page(run), whole=1),
        "csv": spaced(" ".join(row["Details"] for row in rows).replace("\n'", "\n")),
        "pack": spaced(html.unescape(re.sub(r"<[^>]*>", "", report))),
        "access report": read(person, page(run, "user/access-report/")),
    }


def spaced(text):
    return " ".join(text.split())


def leaves(value):
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            value = json.loads(value, parse_int=str, parse_float=str)
        except ValueError:
            return [value]
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value] if isinstance(value, str) else []


def assert_whole(person, run, messages):
    said = [leaf for each in messages for leaf in leaves(each["content"])]
    calls = [call for each in messages for call in each.get("tool_calls") or ()]
    said += [leaf for call in calls for leaf in leaves(call["function"]["arguments"])]
    assert len(said) >= len(messages) - 1
    for name, text in handed_over(person, run).items():
        assert [each for each in said if spaced(each) not in text] == [], name


def test_every_message_of_an_airline_chat_is_whole(agent, reviewer):
    run = replay_airline(agent, 26, reviewer=reviewer)

    assert_whole(reviewer, run, airline_records()[26]["traj"])


@pytest.mark.parametrize("name", ["function-calling-simple", "pydicom-1458"])
def test_every_message_of_a_coding_run_is_whole(agent, run, reviewer, outside_data, name):
    history = json.loads((outside_data / "swe-agent" / f"{name}.traj").read_bytes())["history"]
    for end in range(2, len(history) + 2, 2):
        agent.save(run, {"history": history[:end]})

    assert_whole(reviewer, run, history)


def test_every_field_that_a_step_returned_is_whole(agent, run, reviewer):
    customer = {f"field_{n}": f"{'long words ' * 30}value {n}" for n in range(9)}
    customer["scores"] = [{"score": 0.93, "of": [f"item {n}." for n in range(60)]}]
    agent.save(run, {"customer": customer, **{f"top_{n}": f"top {n}." for n in range(50)}})
    reviewer.approve(agent.claim(run, "pay", note="why " * 600 + "so").review)
    agent.report(agent.claim(run, "pay", note="why " * 600 + "so"), result=["ok " * 600 + "done"])

    said = [*leaves(json.dumps(customer)), "why " * 600 + "so", "ok " * 600 + "done"]
    said += [f"top {n}." for n in range(50)]
    for name, text in handed_over(reviewer, run).items():
        assert [each for each in said if each not in text] == [], name


def test_a_chats_report_holds_each_message_once_and_its_other_fields(agent, reviewer):
    chat = Chat(agent)
    for number in range(10):
        chat.say(user(f"Question {number}."), reply(f"Answer {number}."), tier="gold")
    chat.save(tier="platinum")

    for name, text in handed_over(reviewer, chat.run).items():
        assert re.findall(r"Question (\d)", text) == [*"0123456789"], name
        assert "Tier: gold became platinum" in text, name


@pytest.mark.parametrize("number", ["0.93", "1,200.50", "-4096"])
def test_a_line_is_never_cut_inside_a_number(number):
    text = f"score {number} of them"

    for limit in range(7, 6 + len(number)):
        assert cut(text, limit) == "score…"
    assert cut(text, 6 + len(number)) == f"score {number}…"
