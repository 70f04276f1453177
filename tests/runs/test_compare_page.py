import io
import json
import zipfile

import pytest

from tests import cast
from tests.pages.saved import CARD, SWAP, link, pad_with_steps, reveal, save, words_of

SUMMARY = "Four payments were made in 18 minutes from a new device. I recommend that we {} it."


def compared(person, checkpoint_id, **query):
    return person.client.get(f"/checkpoints/{checkpoint_id}/compare/", query)


def draft(decision, rules):
    return {"alert": "A-1", "decision": decision, "rules": rules, "why": SUMMARY.format(decision)}


def test_changes_come_in_words_then_side_by_side_with_the_rest_folded(agent, run, auditor):
    base = save(agent, run, draft("monitor", ["R-3"]))
    save(agent, run, {})
    page = compared(auditor, save(agent, run, draft("block", ["R-14", "R-3"])), base=base)

    text = words_of(page)

    assert "Compare checkpoints 2 and 4" in text
    assert text.index("Decision monitor became block") < text.index("Side by side")
    assert "Rules 1 added at the front" in text
    assert "that we <del>monitor</del> it" in page.text
    assert "that we <ins>block</ins> it" in page.text
    assert "Show 1 unchanged field" in text
    assert "checkpoint.compared" in auditor.events(run)


def test_without_a_base_it_is_the_step_before_or_nothing(agent, run, auditor):
    assert "Step 1 became 2" in words_of(compared(auditor, save(agent, run, {"step": 2})))
    assert "Step set to 1" in words_of(compared(auditor, run.head_id))


def test_many_changes_come_in_parts(agent, run, auditor):
    step = save(agent, run, {f"f{n}.": n for n in range(400)})

    for query in ({}, {"view": "raw"}):
        page = compared(auditor, step, **query)
        below = page.text.partition("Side by side")[2]
        page.text, words = below, link(page, "more changes")
        rows = auditor.client.get(link(page, "more changes"), headers=SWAP)

        assert "f40." in auditor.client.get(words, headers=SWAP).text
        assert "f200." not in below
        assert "f200." in rows.text


def test_a_fork_is_compared_with_its_source_masked_even_when_one_is_revealed(tenant, agent, run):
    person = cast.Person(tenant, "lead-1", "reviewer", "reveal")
    fork = person.fork(person.checkpoint(run, 1)).expect(201)
    step = save(agent, run, {"step": 1, "card": CARD})
    reveal(person, run)

    across = compared(person, step, base=fork.head_id)

    assert "across runs" in words_of(across)
    assert CARD not in across.text
    assert CARD in compared(person, step).text
    assert "checkpoint.compared" in person.events(fork)


def test_both_states_download_masked_together(agent, run, auditor):
    save(agent, run, {"password": "sun-shine"})
    step = save(agent, run, {"said": "sun-shine", "sent": "moon-beam"}, tags={"token": "moon-beam"})

    packed = auditor.client.get(link(compared(auditor, step), "Download both")).content

    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        states = [json.loads(archive.read(name)) for name in archive.namelist()]
    assert states == [{"password": "••••••••"}, {"said": "••••••••", "sent": "••••••••"}]


def test_a_base_must_be_a_checkpoint_of_this_tenant(run, auditor, other_tenant):
    theirs = cast.Agent.create(other_tenant, "adviser").start()
    cast.grant_roles(auditor.row, other_tenant, [cast.Role.AUDITOR], actor=cast.COMMAND_LINE)

    assert compared(auditor, run.head_id, base=theirs.head_id).status_code == 404
    assert "not a checkpoint's id" in words_of(compared(auditor, run.head_id, base="12"), 400)


@pytest.fixture
def choose(run, auditor):
    pad_with_steps(run, 2, 1200)

    def choose(typed, headers=None):
        query = {"for": "to", "other": run.head_id, "q": typed}
        return auditor.client.get(f"/runs/{run.run_id}/checkpoints/", query, headers=headers)

    return choose


def test_a_step_is_chosen_by_its_number_or_a_pasted_link(run, auditor, choose):
    address = choose("1104").url
    pasted = f" https://waypost.example{address} "

    assert address.endswith(f"/compare/?base={run.head_id}")
    assert {choose(typed).url for typed in (" #1,104 ", "1 104", pasted)} == {address}
    assert "Step 1104" in choose("1104", SWAP).text
    assert "No checkpoint has that number" in words_of(choose("5000"))


def test_steps_are_found_by_label_and_listed_a_page_at_a_time(run, auditor, choose):
    first = choose("")
    older = auditor.client.get(f"/runs/{run.run_id}/checkpoints/{link(first, 'Older')}")

    assert ("Step 1151" in first.text, "Step 1150" in first.text) == (True, False)
    assert "Step 1150" in older.text
    assert choose("STEP  777").text.count('class="step"') == 1
    assert choose("a\0b").status_code == 400
