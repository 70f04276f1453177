import pytest

from checkpoints.models import Run
from checkpoints.search.services import searching
from checkpoints.search.services.searching import Search
from tests.search.indexing import chat, found, index_runs, search


def places(person, text, **more):
    return [
        (snippet.where, snippet.said_by)
        for result in search(person, text, **more).expect(200).results
        for snippet in result.snippets
    ]


def test_each_speaker_is_told_apart_and_the_prompt_is_left_out(agent, reviewer):
    call = {"id": "c", "function": {"name": "get_user", "arguments": '{"id": "mango"}'}}
    messages = [
        {"role": "system", "content": "Never offer a papaya at all."},
        {"role": "user", "content": "I want a kiwi."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": '{"likes": "Cr\\u00e8me\\nlime"}'},
    ]
    run = agent.start(input={"messages": messages, "system": "Nor a guava."})
    index_runs()

    assert places(reviewer, "kiwi") == [("Message 2", "user")]
    assert places(reviewer, "mango") == [("Message 3", "agent")]
    assert places(reviewer, '"creme lime"', said_by="tool") == [("Message 3", "tool")]
    assert places(reviewer, "kiwi", said_by="agent") == []
    assert places(reviewer, "papaya") == places(reviewer, "guava") == []
    assert places(reviewer, '"offer a papaya"', said_by="system") == [("Message 1", "system")]
    assert places(reviewer, "guava", said_by="system") == [("Checkpoint 1", "system")]
    [snippet] = search(reviewer, "KIWI").results[0].snippets
    assert (snippet.text, snippet.marks) == ("I want a kiwi.", [[9, 13]])
    assert snippet.checkpoint_id == run.head_id
    assert 'id="turn-2"' in reviewer.client.get(snippet.url).text


def test_what_was_rewritten_replaced_or_undone_is_still_found(agent, reviewer, colleague):
    run = chat(agent, "chat", "No thanks", "Noted")
    agent.save(run, {"messages": run.messages, "draft": {"to": "Alder", "n": 1}}).expect(201)
    index_runs()
    rewritten = [{"role": "user", "content": "Yes please"}, run.messages[1]]
    agent.save(run, {"messages": rewritten, "draft": {"to": "Birch", "n": 1}}).expect(201)
    reviewer.rewind(run, colleague, to=1)
    index_runs()

    assert places(reviewer, "thanks") == [("Message 1", "user")]
    assert places(reviewer, "please") == [("Message 1", "agent")]
    assert places(reviewer, "alder birch") == [("Checkpoint 2", None), ("Checkpoint 3", None)]
    assert ("Timeline", None) in places(reviewer, '"do it again"')


def test_actions_decisions_and_notes(agent, run, reviewer):
    claim = agent.claim(run, "block_card", summary="Seen in Oslo", merchant="Fjord Ltd")
    index_runs()
    reviewer.decide(claim.review, "edit", params={"merchant": "Tarn"}, reason="Wrong shop")
    agent.claim(run, "block_card", summary="Seen in Oslo", merchant="Fjord Ltd").expect(200, 201)
    agent.report(claim, result={"receipt": "RC-0042"}).expect(200, 201)
    reviewer.post(f"runs/{run.run_id}/notes", text="Rang the daughter").expect(201)
    agent.finish(run, "failed", error="Ledger offline").expect(200)
    index_runs()

    assert places(reviewer, "block_card") == places(reviewer, "fjord") == [("Action", "agent")]
    assert places(reviewer, "oslo") == [("Action", "agent")]
    assert places(reviewer, "rc-42") == [("Action", "tool")]
    assert places(reviewer, "tarn") == places(reviewer, "shop") == [("Review", None)]
    assert places(reviewer, "daughter") == [("Note", None)]
    assert places(reviewer, "offline") == [("Timeline", None)]
    assert search(reviewer, "fjord").results[0].snippets[0].action_id == claim.action_id


def test_references_are_found_by_their_beginnings_unless_one_is_whole(agent, reviewer):
    agent.start("first", tags={"case": "FR-1"}, label="Signals pulled")
    agent.start("tenth", tags={"case": "FR-10"}, input={"text": "Signals"})
    index_runs()

    assert found(reviewer, "fr-1") == found(reviewer, "sig") == ["first"]
    assert found(reviewer, "fr") == ["tenth", "first"]
    assert found(reviewer, '"sig"') == []


def test_filters_and_pages(agent, other_agent, reviewer, monkeypatch):
    for number in range(4):
        chat(agent, f"run{number}", "Hello", tags={"model": f"m{number % 2}"})
    chat(other_agent, "other", "Hello")
    index_runs()

    assert search(reviewer, "hello", limit=5).cursor is None
    assert found(reviewer, "hello", model="m1", limit=1) == ["run3", "run1"]
    assert found(reviewer, "hello", agent="dispute-resolver", ready=False) == ["other"]
    assert found(reviewer, "hello", until="2020-01-01T00:00:00Z") == []
    monkeypatch.setattr(searching, "_PAGE_SECONDS", -1)
    assert len(search(reviewer, "hello").results) == 1
    assert found(reviewer, "hello") == ["other", "run3", "run2", "run1", "run0"]


@pytest.mark.parametrize(
    "bad",
    [
        {"text": "?!"},
        {"text": " ".join(map(str, range(13)))},
        {"text": "a" * 2001},
        {"text": "a", "cursor": "é"},
        {"text": "a", "said_by": "nobody"},
    ],
)
def test_a_search_that_cannot_be_made_is_refused(reviewer, bad):
    assert search(reviewer, **bad).http in (400, 422)


def test_many_lines_are_found_in_one_pass(agent, reviewer, tenant):
    chat(agent, "one", "For Müller, Jürgen: ZFA04Y")
    chat(agent, "two", "Jürgen has ZFA04Y too")
    index_runs()
    lines = ["Muller, Jurgen", "", *(f"NO{number}" for number in range(40)), "zfa04y"]

    by_line = Search(tenant, Run.objects.all(), actor=reviewer.row).lines(lines, most=10)

    assert {line: [each.run.name for each in runs] for line, runs in by_line.items()} == {
        "Muller, Jurgen": ["one"],
        "zfa04y": ["two", "one"],
    }
