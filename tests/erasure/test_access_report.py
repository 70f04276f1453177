"""The access report, checked against all that was sent. The check uses no code of the report's."""

import json
import random
import re
from contextlib import suppress
from html import unescape
from html.parser import HTMLParser
from itertools import count

import pytest
from django.utils import timezone

from checkpoints.content.parsing.values import dump
from checkpoints.models import Checkpoint
from checkpoints.timeline.queries import parts, step_rows, timeline
from records.pages import access_report
from records.queries import report_limits
from tests.airline import airline_records, replay_airline
from tests.cast import do_jobs, rule
from tests.content.conversations.test_recorded_libraries import RECORDED
from tests.evidence.packs import pack_of, report_in
from tests.frameworks.graphs.test_what_people_see import SERDE, THREAD, task
from tests.pages.runs import CARD, page
from waypost_client.langgraph.states import pack

# The report has its own words for who speaks, and for the kinds of a message's parts.
FORMAT_WORDS = {
    "system",
    "user",
    "human",
    "assistant",
    "ai",
    "tool",
    "text",
    "function",
    "tool_call",
}


class Printed(HTMLParser):
    """The words that reach the paper: none that are only for a screen, or folded away."""

    def __init__(self, markup):
        super().__init__()
        self.open, self.texts = [], []
        self.feed(markup.partition("<main")[2].partition(">")[2])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        is_hidden = {"screen-only", "visually-hidden"} & set(attrs.get("class", "").split())
        self.open.append((tag, is_hidden or (tag == "details" and "open" not in attrs)))
        self.texts.append(" ")

    def handle_endtag(self, tag):
        while self.open and self.open.pop()[0] != tag:
            pass
        self.texts.append(" ")

    def handle_data(self, data):
        if not any(is_hidden for _, is_hidden in self.open):
            self.texts.append(data)


def printed(person, run, address="access-report/"):
    response = person.client.get(page(run, address))
    assert response.status_code == 200
    return " ".join("".join(Printed(response.text).texts).split())


def leaves(value):
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value, parse_int=str, parse_float=str)
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [] if value is None or isinstance(value, bool) else [" ".join(str(value).split())]


class Values:
    """Makes values of which no two are alike, and remembers them."""

    def __init__(self):
        self.made, self.numbers = [], count(70_001)

    def __call__(self, what="value"):
        self.made.append(f"{what}{next(self.numbers)}x")
        return self.made[-1]

    def number(self):
        self.made.append(str(number := next(self.numbers)))
        return number

    def missing_from(self, text):
        assert self.made
        words = set(re.findall(r"\w+", text))
        return [each for each in self.made if each not in words]


@pytest.fixture
def new():
    return Values()


def start(agent, name="alert-1", customer="C-1", **more):
    return agent.start(name, **{"tags": {"customer": customer}, **more})


def test_what_was_overwritten_removed_or_rolled_back_is_in_it(agent, reviewer, colleague, new):
    run = start(agent, new("name"), user_id=new("user"), input={"asked": new("input")})
    for _ in range(3):
        state = {"score": new.number(), "note": "long words " * 20 + new(), new("key"): [new()]}
        tags = {"model": new("model"), "own": [new("tag"), new("tag")]}
        plan = [{"step": new("plan"), "status": "active"}]
        agent.save(run, state, label=new("label"), tags=tags, plan=plan).expect(201)
    fork = reviewer.fork(reviewer.checkpoint(run, 2), new("fork")).expect(201)
    forked = agent.start(new.made[-1], user_id=run.user_id, input=None)
    assert forked.run_id == fork.run_id
    agent.save(forked, {"in_fork": new("forked")}).expect(201)
    agent.claim(forked, "pay", key=new("key"), summary=new("summary"), to=new("dry"))
    reviewer.rewind(run, colleague)
    agent.resume(run).expect(200)
    asked = agent.ask(run, new("summary"), question=new("question"), key=new(), lease=run.lease)
    reviewer.decide(asked.expect(201), "respond", answer=new("answer")).expect(201)
    agent.resume(run).expect(200)
    agent.finish(run, "failed", error=new("error"), lease=run.lease).expect(200)

    assert new.missing_from(printed(reviewer, run)) == []


@pytest.mark.parametrize("is_chat", [False, True])
def test_every_version_of_an_action_is_in_it_and_in_a_pack(
    agent, reviewer, colleague, set_policy, new, is_chat
):
    set_policy(rule("pay", 2), {"name": "No", "action": "sell", "deny": True, "message": "No."})
    run = start(agent)
    if is_chat:
        agent.save(run, {"messages": [{"role": "user", "content": new("said")}]}).expect(201)
    agent.claim(run, "sell", what=new("denied")).expect(403)
    agent.claim(run, "pay", key=(key := new("key")), to=new("changed")).expect(202)
    asked = {"to": new("claimed"), "amount": new.number(), "dropped": new("dropped")}
    claim = agent.claim(run, "pay", key=key, summary=f"Pay {asked['amount']} {new()}", **asked)
    reviewer.edit(claim.review, to=new("edit"), amount=new.number()).expect(201)
    colleague.edit(reviewer.review(claim.review), to=new("edit"), amount=new.number()).expect(201)
    reviewer.approve(reviewer.review(claim.review)).expect(201)
    released = agent.claim(run, "pay", key=key, **asked).expect(201)
    agent.report(released, result={"receipt": new("first")}).expect(200)
    agent.report(released, ok=False, error=new("second")).expect(409)
    reviewer.settle(released, True, result=new("third")).expect(200)

    assert new.missing_from(printed(reviewer, run)) == []
    assert new.missing_from(report_in(pack_of(reviewer, run))) == []


def test_all_of_a_graph_is_in_it_and_in_a_pack(agent, reviewer, new):
    def save(number, values, metadata=None, **more):
        packed = {name: pack(SERDE, value) for name, value in values.items()}
        state = {"values": packed, "metadata": pack(SERDE, metadata or {})}
        ids = {"framework_id": str(number), "parent_id": str(number - 1)}
        return agent.post("langgraph/steps", **THREAD, **ids, state=state, **more).expect(201)

    delta = {"counters_since_delta_snapshot": {"log": [1, 1]}}
    save(1, {"__start__": {"asked": new("input")}}, {"locale": new("config")})
    # A reducer has added up two writes, so that neither is in a state.
    added = [task("1", node, total=new.number(), log=[new("delta")]) for node in "ab"]
    sent = [{"node": "check", "input": new("sent")}]
    save(2, {"total": new.number(), "__pregel_tasks": sent}, delta, writes=added)
    save(7, {"inner": new("subgraph")}, namespace="check:1")
    message = {"type": "ai", "content": new("said"), "id": new("id")}
    message["usage_metadata"] = {"input_tokens": new.number()}
    saved = save(3, {"messages": [message]}, delta, label=new("label"))
    paused = task("3", "ask", __interrupt__=[{"value": new("pause")}], __resume__=new("resume"))
    unfinished = [task("3", "pay", draft=new("partial"), card=CARD), paused]
    agent.post("langgraph/steps", **THREAD, writes=unfinished).expect(200, 201)

    packed = report_in(pack_of(reviewer, saved))
    for report in (printed(reviewer, saved, "user/access-report/"), packed):
        assert new.missing_from(report) == []
        assert (CARD in report, "•••• 1111" in report) == (False, True)


def some_value(chance, new, depth=0):
    kind = chance.randrange(8 if depth < 3 else 4)
    if kind < 4:
        return [new, new.number, lambda: "words " * 400 + new(), lambda: f"{new()}\n\n{new()}"][
            kind
        ]()
    items = [some_value(chance, new, depth + 1) for _ in range(chance.randint(1, 3))]
    fields = dict(zip(chance.sample("abcd", len(items)), items, strict=True))
    return [items, fields, fields, json.dumps(fields)][kind - 4]


def some_messages(chance, new):
    call = {"name": "look_up", "arguments": json.dumps({"of": some_value(chance, new, 2)})}
    call = {"id": new("call"), "type": "function", "function": call}
    blocks = [{"type": "text", "text": new("block")} for _ in range(2)]
    return [
        {"role": "user", "content": blocks, "id": new("id"), "created_at": new.number()},
        {"role": "assistant", "tool_calls": [call], "usage": {"total_tokens": new.number()}},
        {"role": "tool", "tool_call_id": call["id"], "content": json.dumps([new("result")])},
        {"role": "assistant", "content": new("said"), "own": some_value(chance, new, 2)},
    ]


@pytest.mark.parametrize("seed", range(6))
def test_every_value_of_a_random_run_is_in_it(agent, reviewer, new, monkeypatch, seed):
    monkeypatch.setattr(parts, "_MOST_PLACES", 5)
    chance, run, state = random.Random(seed), start(agent), {}
    for step in range(30):
        name, move = chance.choice("abcd"), chance.randrange(7)
        if move == 0:
            state.pop(name, None)
        elif move == 1 and isinstance(state.get(name), list):
            state[name].insert(chance.randint(0, 1), some_value(chance, new))
        elif move == 2 and step:
            agent.restore(run, reviewer.checkpoint(run, chance.randint(1, step))).expect(200)
        elif move in (3, 4) and seed % 3:
            # Some chats are trimmed, and some move to another field.
            name = chance.choice(["messages", "history"][: seed % 3])
            kept = state.get(name, [])[chance.choice([1, 1, 5]) :]
            system = {"role": "system", "content": new("prompt")}
            state[name] = [system, *kept, *some_messages(chance, new)]
        else:
            state[name] = some_value(chance, new)
        agent.save(run, state, label=new("label") if chance.random() < 0.3 else "").expect(201)

    assert new.missing_from(printed(reviewer, run)) == []


def test_every_value_of_the_airline_runs_is_in_it(agent, reviewer):
    numbers = (0, 13, 26, 39)
    for number in numbers:
        run = replay_airline(agent, number, reviewer=reviewer, user_id="u-1", every_message=False)

    report = printed(reviewer, run, "user/access-report/")

    sent = [message for number in numbers for message in airline_records()[number]["traj"]]
    values = set(leaves(sent)) - FORMAT_WORDS
    assert len(values) > 300
    assert [each for each in values if each not in report] == []
    assert report.count("As an airline agent") == len(numbers)


def test_every_value_of_the_libraries_messages_is_in_it(agent, reviewer):
    missing = {}
    for form, messages in RECORDED.items():
        run, sent = start(agent, form, form), json.loads(dump(messages))
        agent.save(run, {"messages": sent}).expect(201)
        report = printed(reviewer, run)
        missing[form] = {each for each in leaves(sent) if each not in report} - FORMAT_WORDS
        # A picture is described, and the halves of a streamed call's arguments are joined.
        assert ("PNG image" in report, "Order ID: A-7" in report) == (True, True), form
        missing[form] -= {each for each in missing[form] if "iVBORw0KGg" in each}
        missing[form] -= {'{"order_i', 'd": "A-7"}'}

    assert {form: values for form, values in missing.items() if values} == {}


def test_a_long_run_is_whole_with_nothing_to_unfold(agent, reviewer, new, monkeypatch):
    # Other reports stop summarising steps when they have read this much.
    monkeypatch.setattr(timeline, "_STATE_BYTES_IN_FULL", 1_000)
    run = start(agent)
    for _ in range(2_149):
        agent.save(run, {"seen": new()})

    report = printed(reviewer, run)

    assert new.missing_from(report) == []
    assert "in another part" not in report


def test_the_parts_hold_every_run_and_say_which(agent, reviewer, new, monkeypatch):
    monkeypatch.setattr(access_report, "RUNS_IN_A_PART", 2)
    *_, run = (start(agent, new("name"), input={"asked": new()}) for _ in range(3))

    first, second = (printed(reviewer, run, f"access-report/?from={at}") for at in (0, 2))

    assert new.missing_from(first + second) == []
    assert "covers 3 runs" in second
    assert "This part covers runs 3 to 3" in second
    assert reviewer.client.get(page(run, "access-report/?from=4")).status_code == 404


def test_going_back_skips_no_part_that_was_cut_short(agent, reviewer, monkeypatch):
    monkeypatch.setitem(report_limits.MOST, "steps and actions", 1)
    *_, run = (start(agent, name) for name in "abc")
    address, covered = page(run, "access-report/"), []

    for way in ("next", "next", "prev", "prev"):
        link = re.search(f'rel="{way}" href="([^"]+)"', reviewer.client.get(address).text)[1]
        address = page(run, f"access-report/{unescape(link)}")
        covered += re.findall(r"This part covers runs (\d)", reviewer.client.get(address).text)

    assert covered == ["2", "3", "2", "1"]


@pytest.mark.parametrize(
    ("limit", "most", "beside"),
    [
        ("steps and actions", 12, {}),
        ("values", 30, {}),
        ("characters of text", 700, {}),
        ("bytes of states", 700, {}),
        ("bytes of states", 700, {"messages": [{"role": "user", "content": "Hello"}]}),
    ],
)
def test_a_run_over_a_limit_is_named_and_its_pack_has_all_of_it(
    agent, reviewer, new, monkeypatch, limit, most, beside
):
    monkeypatch.setitem(report_limits.MOST, limit, most)
    monkeypatch.setattr(timeline, "_STATE_BYTES_IN_FULL", 200)
    before, large, after = (start(agent, name) for name in ("before", "large", "after"))
    for run in (before, after):
        agent.save(run, {"seen": f"all of {run.name}"}).expect(201)
    for _ in range(15):
        agent.save(large, {"seen": new(), "long": f"{new()} " * 5, **beside}).expect(201)

    shown = [printed(reviewer, large, f"access-report/?from={at}") for at in range(3)]

    assert ("all of before" in shown[0], "covers runs 1 to 1" in shown[0]) == (True, True)
    assert f"too large to show here. It has over {most} {limit}." in shown[1]
    assert ("all of after" in shown[2], "too large" in shown[0] + shown[2]) == (True, False)
    assert new.missing_from(report_in(pack_of(reviewer, large))) == []


def test_a_state_with_too_many_values_is_refused_before_it_is_parsed(agent, reviewer, monkeypatch):
    run = start(agent)
    agent.save(run, {"scores": [*range(100)]}).expect(201)
    monkeypatch.setitem(report_limits.MOST, "values", 50)
    monkeypatch.delattr(step_rows, "readable_states")

    assert "It has over 50 values" in printed(reviewer, run)


def test_a_masked_pack_gives_each_message_and_its_id_once(agent, reviewer, new):
    run, messages = start(agent), []
    for number in range(12):
        role = ("user", "assistant")[number % 2]
        messages.append({"role": role, "content": f"{new()} {'word ' * 80}", "id": new("id")})
        agent.save(run, {"messages": messages}).expect(201)

    report = report_in(pack_of(reviewer, run))

    assert {report.count(each) for each in new.made[2:]} == {1}


def test_secrets_are_shown_as_masked_wherever_they_were_saved(agent, reviewer):
    secret = "Qv7zkTm2-xw94Lpr"
    run = start(agent, tags={"customer": "C-1", "pin": "48213"})
    chunks = [
        {"type": "AIMessageChunk", "id": "m-2", "content": text}
        for text in ("It is 4111 1111 ", "1111 1111.")
    ]
    for half in ('{"card": "4111 1111 ', '1111 1111"}'):
        call = {"name": "pay", "args": half, "index": 0, "type": "tool_call_chunk"}
        chunks.append({**chunks[0], "content": "", "tool_call_chunks": [call]})
    messages = [{"role": "user", "content": "Hello", "id": secret}, *chunks]
    plan = [{"step": f"Charge {CARD}", "status": "done"}]
    agent.save(run, {"messages": messages, "password": secret}, plan=plan).expect(201)

    report = printed(reviewer, run)

    assert [each for each in (secret, "48213", "4111") if each in report] == []
    for masked in ("pin ••••", "Password: ••••", "ID: ••••", "•••• 1111 (done)"):
        assert masked in report


def test_it_holds_no_more_of_another_customer_than_it_must(agent, reviewer, colleague):
    theirs = start(agent, "their-run", "Other-1")
    fork = reviewer.fork(reviewer.checkpoint(theirs, 1), "our-fork").expect(201)
    agent.save(theirs, {"later": "Their salary"}).expect(201)
    agent.save(agent.start("our-fork", input=None), {}, tags={"customer": "C-1"}).expect(201)
    run = start(agent, "our-run")
    reviewer.post(f"runs/{run.run_id}/references", customer="Other-2").expect(200, 201)
    bulk = {"operation": "stop", "agent": "fraud-triage", "reason": "As with Mrs Other"}
    job = reviewer.post("tenants/retail/bulk-jobs", **bulk, previewed_at=timezone.now().isoformat())
    colleague.approve_job(job.expect(202)).expect(200)
    do_jobs()

    report = printed(reviewer, run)

    assert "covers 2 runs" in report
    assert str(fork.run_id) in (screen := reviewer.client.get(page(run, "access-report/")).text)
    assert [each for each in ("Other", "Their salary", "their-run") if each in report] == []
    assert "stopped this run" in report
    assert "/runs/" not in report
    assert "left out, as it may concern someone else" in report
    assert "are also filed under another customer" in screen


def test_damage_is_said_and_the_rest_is_shown(agent, reviewer):
    run = start(agent)
    agent.save(run, {"seen": "The address"}, plan=[{"step": "Call", "status": "done"}])
    Checkpoint.objects.filter(seq=2).update(encrypted_plan=b"x" * 40)

    report = printed(reviewer, run)

    assert "The address" in report
    assert "Some stored content cannot be read" in report
