import json

import pytest
from django.db.models import F

from audit.models import Entry
from audit.refusals import Erased
from checkpoints.models import ContentFilter, PromptFilter, Run, SearchIndex, SearchPassages
from checkpoints.search.services import indexing
from records.erasing.runs import erase_family
from tests import cast
from tests.content.samples import CARD
from tests.records.story import damage
from tests.search.indexing import chat, found, index_runs, search

SECRET = "Qv7-tiger-Lm92xw"
TABLES = (SearchIndex, SearchPassages, ContentFilter, PromptFilter)


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "revealer-1", "reviewer", "reveal")


def with_prompt(agent, name):
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hello"}]
    return agent.start(name, input={"messages": messages})


def test_the_rows_of_runs_with_equal_text_are_as_unlike_as_random_ones(agent):
    text = " ".join(f"word{number}" for number in range(300))
    chat(agent, "same", text, user_id="a"), chat(agent, "same", text, user_id="b")
    index_runs()

    first, second = (bytes(row.encrypted_bits) for row in ContentFilter.objects.all())
    differing = (int.from_bytes(first) ^ int.from_bytes(second)).bit_count()

    assert len(first) == len(second) > 1000
    assert 0.47 < differing / (8 * len(first)) < 0.53


def test_a_masked_value_matches_nothing_until_it_is_revealed(agent, reviewer, revealer):
    run = chat(agent, "chat", f"Use {SECRET} today, and pay with {CARD} now")
    index_runs()
    assert found(reviewer, SECRET) == ["chat"]
    # The run learns only now that this is a secret, and the index is not touched.
    agent.save(run, {"password": SECRET}).expect(201)

    for guess in (SECRET, "tiger", '"use qv7"', '"use today"', CARD, CARD[-4:]):
        assert found(reviewer, guess) == found(revealer, guess) == [], guess
    shown = search(reviewer, "today").response.text
    assert "today" in shown
    assert SECRET not in shown
    assert CARD not in shown
    assert search(reviewer, SECRET, reveal_reason="Leak").refusal == (403, "forbidden")

    assert SECRET in search(revealer, CARD, reveal_reason="Leak").results[0].snippets[0].text
    assert found(revealer, "nothing", reveal_reason="In vain") == []
    reveals = Entry.objects.filter(event="content.revealed").order_by("id")
    assert [each.stream.kind == "run" for each in reveals] == [False, True, False]
    assert [each.content["reason"] == "Leak" for each in reveals] == [False, True, False]
    assert "vain" not in reveals[2].content["reason"]


def test_a_filter_is_no_way_to_guess_a_masked_value(agent, reviewer, revealer):
    chat(agent, "chat", "Hello", user_id=CARD)
    index_runs()

    assert found(reviewer, "hello", user_id=CARD) == found(reviewer, CARD) == []
    assert found(revealer, "hello", user_id=CARD, reveal_reason="Leak") == ["chat"]


def test_a_value_that_its_neighbour_makes_a_secret_stays_masked_when_it_alone_changes(
    agent, run, reviewer, revealer
):
    for pin in ("1111", "4821"):
        agent.save(run, {"field": {"name": "pin", "value": pin}, "pair": ["pin", pin]}).expect(201)
    index_runs()

    assert found(reviewer, "4821") == []
    assert found(revealer, "4821", reveal_reason="Leak") == [run.name]


def test_a_restricted_run_and_another_tenants_leave_no_trace(
    agent, reviewer, colleague, third, outsider
):
    hidden = chat(agent, "hidden", "Hello")
    chat(agent, "open", "Hello")
    colleague.post(f"runs/{hidden.run_id}/grants", people=[third.row.username]).expect(200)
    assert [search(each, "hello").unindexed for each in (colleague, reviewer, outsider)] == [
        2,
        1,
        0,
    ]
    index_runs()

    assert found(colleague, "hello") == ["open", "hidden"]
    assert found(reviewer, "hello") == ["open"]
    assert search(reviewer, "hello", limit=1).cursor is None
    assert found(outsider, "hello") == []


def test_a_search_is_logged_without_what_was_typed(agent, reviewer, caplog):
    run = chat(agent, "chat", "Hello Ingeborg")
    index_runs()

    search(reviewer, "Ingeborg").expect(200)

    assert Entry.objects.latest("id").content == {
        "what": "the results of a search",
        "ids": [run.run_id],
    }
    assert "ngeborg" not in caplog.text + json.dumps([e.content for e in Entry.objects.all()])


def erase(name):
    erase_family([Run.objects.get(name=name)], cause="retention", job=None)


def test_erasure_takes_the_index_along_even_while_it_is_being_made(agent, reviewer, monkeypatch):
    with_prompt(agent, "indexed")
    index_runs()
    assert all(table.objects.exists() for table in TABLES)
    erase("indexed")
    with_prompt(agent, "racing")
    seal = indexing.storage.seal_parts
    monkeypatch.setattr(
        indexing.storage, "seal_parts", lambda *given: (seal(*given), erase("racing"))[0]
    )

    with pytest.raises(Erased):
        indexing.index_run(Run.objects.get(name="racing"))
    index_runs()

    assert not any(table.objects.exists() for table in TABLES)
    assert (found(reviewer, "hello"), search(reviewer, "hello").unindexed) == ([], 0)


TAMPERING = {
    "bits": lambda: ContentFilter.objects.update(encrypted_bits=bytes(64)),
    "start": lambda: ContentFilter.objects.update(started=F("started") + 1),
    "filter": lambda: ContentFilter.objects.all().delete(),
    "prompt": lambda: PromptFilter.objects.all().delete(),
    "passages": lambda: SearchPassages.objects.all().delete(),
    "position": lambda: SearchIndex.objects.update(entry_id=10**9),
    "everything": lambda: [table.objects.all().delete() for table in TABLES],
}


@pytest.mark.parametrize("how", TAMPERING)
def test_verification_notices_an_index_that_could_hide_a_run(agent, how):
    with_prompt(agent, "chat")
    index_runs()
    assert damage() == ""

    TAMPERING[how]()

    assert "the search index" in damage()


def test_verification_notices_an_older_index_put_back(agent, run):
    index_runs()
    older = [row for table in TABLES for row in table.objects.all()]
    agent.save(run, {"said": "more"}).expect(201)
    index_runs()

    for row in older:
        row.save()

    assert "the search index is missing, or lacks some of the run" in damage()


def test_a_search_that_meets_damage_says_so_and_has_it_mended(agent, reviewer):
    agent.start(input={"said": "Hello"})
    index_runs()
    SearchPassages.objects.update(encrypted_passages=b"x")

    assert search(reviewer, "hello").unindexed == 1
    index_runs()
    assert found(reviewer, "hello") == ["alert-1"]
