"""The search against scans of the plain data, which share no code with it."""

import json
import random
import re

from checkpoints.content.conversations import turn_store
from checkpoints.models import Run
from checkpoints.search.queries import scanning
from checkpoints.search.services import candidates, indexing
from checkpoints.search.services.searching import Search
from tests.airline import airline_records
from tests.search.indexing import found, index_runs


def said_in(record):
    for message in record["traj"][1:]:
        calls = [each["function"] for each in message.get("tool_calls") or ()]
        texts = [message["content"] or "", *(text for call in calls for text in call.values())]
        yield from ((message["role"], text) for text in texts)


def test_the_airline_runs(agent, reviewer):
    records, chance = airline_records(), random.Random(15)
    for number, record in enumerate(records):
        agent.start(f"run{number}", input={"messages": record["traj"]})
    index_runs()
    said = {f"run{number}": [*said_in(record)] for number, record in enumerate(records)}

    def scan(pattern, role=None):
        holds = re.compile(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", re.IGNORECASE).search
        return [
            name
            for name, texts in reversed(said.items())
            if any(holds(text) for who, text in texts if role in (None, who))
        ]

    everything = " ".join(text for texts in said.values() for _, text in texts)
    codes = set(re.findall(r'"reservation_id": ?"(\w{6})"', everything))
    for listed in re.findall(r'"reservations": (\[.*?\])', everything):
        codes.update(json.loads(listed))
    addresses = set(re.findall(r"[\w.]+@\w+\.com", everything))
    assert len(codes) > 100
    assert len(addresses) > 20
    expected = {each: scan(re.escape(each)) for each in sorted({*codes, *addresses})}
    search = Search(reviewer.tenant, Run.objects.all(), actor=reviewer.row)
    listed = search.lines(expected, most=100)
    assert {line: [each.run.name for each in runs] for line, runs in listed.items()} == expected
    for identifier in ["cancel_reservation", *chance.sample([*expected], 15)]:
        assert found(reviewer, identifier) == scan(re.escape(identifier)) != [], identifier

    spoken = [text for texts in said.values() for who, text in texts if who != "tool"]
    phrases = re.findall(r"\b[a-z]+(?: [a-z]+){1,4}\b", "\n".join(spoken))
    for phrase in ["Gold member", *chance.sample(phrases, 15)]:
        pattern = r"[\W_]+".join(phrase.split())
        for said_by, role in (("user", "user"), ("agent", "assistant")):
            assert found(reviewer, f'"{phrase}"', said_by=said_by) == scan(pattern, role), phrase


SPELLINGS = {
    "muller": ["Müller", "MULLER", "ｍｕｌｌｅｒ"],
    "77": ["77", "0077", "７７"],
    "青": ["青"],
    "葉": ["葉"],
    **{word: [word, word.title()] for word in ("gold", "golden", "old", "fee", "card", "late")},
    **{f"x{number}y": [f"X{number}y"] for number in range(25)},
}


def test_random_text_that_grows_and_is_trimmed(agent, reviewer, monkeypatch):
    """With parts and batches so small that every run and every search has several."""
    monkeypatch.setattr(turn_store, "_CHUNK_TURNS", 3)
    monkeypatch.setattr(indexing, "_PART_BYTES", 150)
    monkeypatch.setattr(scanning, "_FIRST_BATCH", 2)
    monkeypatch.setattr(candidates, "_FEW_RUNS", 3)
    chance, said = random.Random(15), {f"run{number}": [] for number in range(8)}

    def words(most):
        return chance.choices([*SPELLINGS], [8] * 10 + [1] * 25, k=chance.randint(1, most))

    def say(name, who):
        said[name].append((who, plain := words(7)))
        gaps = (" ", ", ", "\n", " - ", "? ")
        return "".join(chance.choice(SPELLINGS[each]) + chance.choice(gaps) for each in plain)

    runs, messages = {name: agent.start(name) for name in said}, {name: [] for name in said}
    for step in range(7):
        for name, run in runs.items():
            role, who = (("user", "user"), ("assistant", "agent"))[step % 2]
            messages[name].append({"role": role, "content": f"m{step} {say(name, who)}"})
            state = {"messages": messages[name][-4:], "_": [say(name, None)]}
            agent.save(run, state).expect(201)
        if step % 2 == 0:
            index_runs()

    sizes = set()
    for _ in range(80):
        terms = [words(3) for _ in range(chance.randint(1, 2))]
        said_by = chance.choice([None, None, "user", "agent"])
        expected = [
            name
            for name, texts in reversed(said.items())
            if all(
                any(
                    f" {' '.join(term)} " in f" {' '.join(text)} " and said_by in (None, who)
                    for who, text in texts
                )
                for term in terms
            )
        ]
        spelled = (" ".join(chance.choice(SPELLINGS[word]) for word in term) for term in terms)
        query = " ".join(f'"{each}"' for each in spelled)
        assert found(reviewer, query, said_by=said_by, limit=3) == expected, query
        sizes.add(len(expected))
    assert {0, 1, 4, 8} <= sizes
