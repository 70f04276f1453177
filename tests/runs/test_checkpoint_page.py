import json

import pytest

from checkpoints.models import Checkpoint
from tests import cast
from tests.pages.counting import queries_for
from tests.pages.saved import CARD, SWAP, damage, link, pad_with_steps, reveal, save, words_of


def opened(person, checkpoint_id, **query):
    return person.client.get(f"/checkpoints/{checkpoint_id}/", query)


def test_a_state_reads_as_a_conversation_with_each_result_beside_its_call(agent, run, auditor):
    call = {"id": "c1", "function": {"name": "find_order", "arguments": '{"order_id": "A-7"}'}}
    messages = [
        {"role": "user", "content": "Where is <b>my</b> order?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": '{"status": "shipped"}'},
    ]

    text = words_of(opened(auditor, save(agent, run, {"messages": messages})))

    assert "Where is <b>my</b> order?" in text
    assert "Called find_order Order ID A-7 Result Status shipped" in text
    assert auditor.events(run).count("checkpoint.read") == 1


def test_the_page_shows_the_label_the_tags_and_the_plan_as_it_then_stood(agent, run, auditor):
    save(agent, run, {}, plan=[{"step": "Check the rules", "status": "active"}])
    step = save(agent, run, {"score": 9}, label="Rules applied", tags={"rule": ["R-3", "R-7"]})
    save(agent, run, {}, plan=[{"step": "Check the rules", "status": "done"}])

    text = words_of(opened(auditor, step))

    for said in ("Rules applied", "Rule R-3 R-7", "Check the rulesActive", "Score: set to 9"):
        assert said in text


def test_back_and_forward_lead_to_the_neighbours(agent, run, auditor):
    second, third = save(agent, run, 2), save(agent, run, 3)

    page = opened(auditor, second)

    assert link(page, "Back") == f"/checkpoints/{run.head_id}/"
    assert link(page, "Forward") == f"/checkpoints/{third}/"
    assert "Forward" not in words_of(opened(auditor, third))


def test_the_rest_of_a_long_table_comes_with_or_without_scripts(agent, run, auditor):
    rows = [{"id": f"T-{n}.", "amount": n} for n in range(300)]
    first = opened(auditor, save(agent, run, {"payments": rows}))
    address = link(first, "Show 250 more rows")

    part, page = auditor.client.get(address, headers=SWAP), auditor.client.get(address)

    assert "T-50." not in first.text
    assert "T-50." in part.text
    assert "<html" not in part.text
    assert "The whole state Payments Continued" in words_of(page)


def test_raw_json_comes_in_parts_that_join_up(agent, run, auditor):
    state = {"rows": [f"line {n}" for n in range(2500)]}
    first = opened(auditor, save(agent, run, state), view="raw")
    rest = auditor.client.get(link(first, "Show more"), headers=SWAP)

    shown = [page.text.partition('"is-string">')[2].partition("<")[0] for page in (first, rest)]

    assert json.loads("".join(shown).replace("&quot;", '"')) == state


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"at": "/nowhere"}, 404),
        ({"at": "step"}, 404),
        ({"at": "/~n7"}, 404),
        ({"from": "-1"}, 400),
    ],
)
def test_a_part_that_is_not_there_is_refused(run, auditor, query, status):
    assert opened(auditor, run.head_id, **query).status_code == status
    assert opened(auditor, run.head_id, view="raw", **query).status_code == status


def test_superseded_restored_and_forked_steps_say_so(agent, run, reviewer):
    second = save(agent, run, {"step": 2})
    fork = reviewer.fork(reviewer.checkpoint(run, 2)).expect(201)
    reviewer.roll_back(run, to=1).expect(202)
    cast.do_jobs()

    assert "superseded. reviewer-1 rolled the run back to checkpoint 1" in words_of(
        opened(reviewer, second)
    )
    assert "restored from checkpoint 1, in a rollback by reviewer-1" in words_of(
        opened(reviewer, reviewer.run(run).head_id)
    )
    assert "copy of checkpoint 2 of alert-1" in words_of(opened(reviewer, fork.head_id))


def test_a_note_is_added_to_the_step_and_a_refused_one_is_kept(agent, run, reviewer):
    address, other = f"/checkpoints/{run.head_id}/", save(agent, run, 2)

    added = reviewer.client.post(address, {"text": f"She read out {CARD}"}, follow=True)
    too_long = reviewer.client.post(address, {"text": "word " * 3000})

    assert "She read out •••• •••• •••• 6467" in words_of(added)
    assert "She read out" not in opened(reviewer, other).text
    assert "word " * 2999 in words_of(too_long, 400)


def test_everything_is_masked_by_value_until_a_reason_is_given(tenant, agent, run):
    person = cast.Person(tenant, "lead-1", "reviewer", "reveal")
    state = {CARD: {"said": "sun-shine"}, "password": "sun-shine", "also": "moon-beam"}
    plan = [{"step": "Use sun-shine", "status": "done"}]
    step = save(agent, run, state, label="Got sun-shine", plan=plan, tags={"token": "moon-beam"})
    ends = ("", "?view=raw", "?at=/~n0", "?at=/~n0/said&view=raw", "compare/", "download/")
    addresses = [f"/checkpoints/{step}/{end}" for end in ends]

    masked = "".join(person.client.get(address).text for address in addresses)
    reveal(person, run)
    revealed = [person.client.get(address).text for address in addresses]

    assert not [secret for secret in (CARD, "sun-shine", "moon-beam") if secret in masked]
    assert all("sun-shine" in page for page in revealed)
    assert revealed[-1] == json.dumps(state)
    assert person.events(run).count("content.revealed") == 1 + len(addresses)


def test_a_masked_key_cannot_be_guessed_by_its_address(agent, run, auditor):
    assert opened(auditor, save(agent, run, {CARD: 1}), at=f"/{CARD}").status_code == 404


@pytest.mark.parametrize("end", ["", "download/", "compare/"])
def test_a_damaged_state_gives_a_page_that_says_so(agent, run, auditor, end):
    step = save(agent, run, {"step": 2})
    damage(step)

    text = words_of(auditor.client.get(f"/checkpoints/{step}/{end}"), 500)

    assert "failed its integrity check" in text
    assert "verify_log" in text


@pytest.mark.parametrize("end", ["", "compare/", "fork/"])
def test_the_queries_do_not_grow_with_the_run(agent, run, reviewer, end):
    address = f"/checkpoints/{save(agent, run, {'step': 2})}/{end}"
    pad_with_steps(run, 3, 10)
    few = queries_for(reviewer, address)
    pad_with_steps(run, 11, 1000)

    assert queries_for(reviewer, address) == few


def test_a_subgraphs_step_offers_no_rollback_and_is_passed_over_in_changes(agent, run, reviewer):
    inner, outer = save(agent, run, {"inner": True}), save(agent, run, {"step": 2})
    Checkpoint.objects.filter(id=inner).update(namespace="checks:1")

    inside = words_of(opened(reviewer, inner))

    assert "inside a subgraph" in inside
    assert "Roll back to here" not in inside
    assert "Since checkpoint 1" in words_of(opened(reviewer, outer))
    assert "checkpoints 1 and 3" in words_of(reviewer.client.get(f"/checkpoints/{outer}/compare/"))


def test_all_that_a_message_holds_is_on_the_page_and_masked(agent, run, auditor):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 20480}}
    call = {"id": "c1", "name": "find_order", "args": {}}
    messages = [
        {"role": "user", "content": [image], "channel": f"Card {CARD}"},
        {"role": "assistant", "reasoning_content": "The postcode is risky", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "Sent", "artifact": "<b>Row 7</b>"},
    ]

    page = opened(auditor, save(agent, run, {"messages": messages}))

    text = words_of(page)
    assert "Attached PNG image, 60 KB Also saved: Channel Channel Card •••• •••• •••• 6467" in text
    assert "Reasoning The postcode is risky" in text
    assert "Sent Also saved: Artifact Artifact <b>Row 7</b>" in text
    assert CARD not in page.text
    assert "Tool call ID c1" in words_of(auditor.client.get(link(page, "Item 3")))
