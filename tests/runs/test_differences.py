"""A save that is sent as its difference from the head."""

import hashlib
import json
import random
import re
from itertools import pairwise

import pytest
from django.db import connection
from django.db.models.functions import Length
from django.test.utils import CaptureQueriesContext

from checkpoints.content.masking.card_flag import holds_card_data
from checkpoints.content.masking.scan_cache import CleanPieceCache
from checkpoints.content.masking.secret_search import scan_json, secrets_in
from checkpoints.content.parsing import json_spans
from checkpoints.content.parsing.copies import Copy, find_copies
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage import deltas, states
from checkpoints.visibility.masking import own_secrets
from tests.cast import do_jobs
from waypost_client.differences import parts_of

WORDS = ["the", "refund", "€12,50", "中文", "a, b", '"so"', "[x]", "{y}", "\\", "\n", "is", "late"]


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def prose(chance, words):
    return " ".join(chance.choices(WORDS, k=words))


def chat(messages, seed=0):
    chance = random.Random(seed)
    turns = [{"role": "user", "content": prose(chance, 200)} for _ in range(messages)]
    return json.dumps({"step": messages, "messages": turns}, ensure_ascii=False).encode()


def save_whole(agent, state, run="chat"):
    return agent.send(
        "POST", "checkpoints", b'{"user_id":"u-17","run":"%s","state":%s}' % (run.encode(), state)
    )


def save_parts(agent, base, parts, run="chat", headers=None, **more):
    made = b"".join(it.encode() if isinstance(it, str) else base[it[0] : sum(it)] for it in parts)
    sent = {"base": sha256(base), "sha256": sha256(made), "parts": parts} | more
    return agent.post(
        "checkpoints", user_id="u-17", run=run, state_difference=sent, headers=headers
    )


def save_difference(agent, base, state, **more):
    return save_parts(agent, base, parts_of(state, base), **more)


def stored(agent, saved):
    return agent.get(f"checkpoints/{saved.checkpoint_id}/state").response.content


def findings(saved):
    run = Run.objects.get(id=saved.run_id)
    return run.holds_card_data, own_secrets(run)


def inserted(base, at, text, replacing=0):
    return [(0, at), text, (at + replacing, len(base) - at - replacing)]


HOSTILE = [*'"\\,:[]{}0-e \n\x00é', '","', '":"', "\\u12", "NaN", "null", "],[", "},{", "1,1,"]
HOSTILE += ["[[[[", "]]]]", ",0" * 200]
SENSITIVE = [
    (" 4111 1111", " 1111 1111 "),
    (" my password is Tr0u", "b4dor-x9 "),
    (" sk_li", "ve_a1B2c3D4e5F6g7H8i9 "),
]


def sample_state(chance):
    kinds = [
        lambda: [{"role": "user", "content": prose(chance, 60)} for _ in range(30)],
        lambda: prose(chance, 2500),
        lambda: [[chance.random(), None, [], {}] for _ in range(200)],
        lambda: {prose(chance, 40) + str(n): {"n": [n]} for n in range(40)},
    ]
    state = {f"part {n}": chance.choice(kinds)() for n in range(3)}
    return json.dumps(state, ensure_ascii=chance.random() < 0.5).encode()


def random_parts(chance, base, halves):
    """Any edit at any byte. `halves` go in side by side, a save apart, so that a seam cuts them."""
    at = chance.randrange(len(base))
    far = chance.randrange(at, len(base))
    kind = chance.randrange(6)
    if kind == 0:
        return inserted(base, at, chance.choice(HOSTILE), replacing=chance.randrange(2))
    if kind == 1:
        return [(0, at), (far, len(base) - far)]
    if kind == 2:
        return [(0, far), (at, len(base) - at)]
    if kind == 3:
        one, other = chance.choice([("[", "]"), ('"', '"'), ('{"a":', "}"), ("[[[", "]]]")])
        at, far = chance.choice([(at, far), (0, len(base))])
        return [(0, at), one, (at, far - at), other, (far, len(base) - far)]
    first, second = halves
    if (found := base.find(first.encode())) >= 0 and second.encode() not in base:
        return inserted(base, found + len(first), second)
    return inserted(base, at, first if found < 0 else "and so on")


@pytest.mark.parametrize("seed", range(6))
def test_differences_equal_whole_saves_in_bytes_refusals_and_findings(
    agent, settings, monkeypatch, seed
):
    settings.MAX_DEPTH, settings.MAX_STATE_BYTES = 8, 70_000
    monkeypatch.setattr(deltas, "_SMALLEST_SPLICED", 0)
    chance = random.Random(seed)
    base, accepted, refused = sample_state(chance), [], 0
    flagged, secrets = holds_card_data(base), secrets_in(base)
    for run in ("whole", "parts"):
        save_whole(agent, base, run).expect(201)

    while len(accepted) < 40:
        if chance.random() < 0.03:
            states.clear_head_cache()
        parts = random_parts(chance, base, SENSITIVE[seed % 3])
        state = b"".join(p.encode() if isinstance(p, str) else base[p[0] : sum(p)] for p in parts)
        whole, saved = save_whole(agent, state, "whole"), save_parts(agent, base, parts, "parts")

        assert saved.refusal == whole.refusal
        if saved.http == 201:
            assert (saved.sha256, saved.size) == (whole.sha256, whole.size)
            flagged, secrets = flagged or holds_card_data(state), secrets | secrets_in(state)
            assert findings(saved) == findings(whole) == (flagged, secrets)
            base = state
            accepted += (saved, state), (whole, state)
        else:
            refused += 1

    assert all(stored(agent, saved) == state for saved, state in accepted)
    assert refused
    assert any(findings(accepted[-1][0]))


def is_acceptable(text, depth, values):
    def measure(value):
        if not isinstance(value, list | tuple):
            return 0, 0
        inner = [measure(it) for it in value]
        return 1 + max((it[0] for it in inner), default=0), sum(1 + it[1] for it in inner)

    try:
        value = json.loads(
            text.decode(),
            parse_constant=int,
            object_pairs_hook=lambda pairs: tuple(item for _, item in pairs),
        )
    except ValueError:
        return False
    deepest, count = measure(value)
    return text == text.strip() and deepest <= depth and count <= values


def test_checking_only_near_the_seams_agrees_with_a_parser_that_reads_all(monkeypatch):
    # With spans this short and hardly a margin, most edits fall on the places between them.
    monkeypatch.setattr(json_spans, "_SPAN_BYTES", 6)
    monkeypatch.setattr(json_spans, "_MARGIN", 1)
    chance, limits, verdicts = random.Random(1), json_spans.Limits(6, 40), []
    value = {"a,b": [1, [], {"c": prose(chance, 12)}, [[2.5, 10], {}]], "d": prose(chance, 9)}
    for number in range(150):
        base = json.dumps(value, ensure_ascii=number % 2, indent=number % 3 or None).encode()
        spans = json_spans.check(base, limits).spans
        for _ in range(60):
            text, copies = b"", []
            for part in random_parts(chance, base, ("0,", "1,")):
                if not isinstance(part, str):
                    copies.append(Copy(len(text), *part))
                text += part.encode() if isinstance(part, str) else base[part[0] : sum(part)]
            try:
                spans, base = json_spans.check(text, limits, spans, copies).spans, text
            except json_spans.Unacceptable:
                verdicts.append(False)
            else:
                verdicts.append(True)
            assert verdicts[-1] == is_acceptable(text, *limits), text

    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize("shape", ["messages", "one string", "numbers"])
def test_only_the_text_near_a_change_is_parsed(agent, monkeypatch, shape):
    def state(size):
        if shape == "numbers":
            return json.dumps([size, *range(size * 200)]).encode()
        return chat(size) if shape == "messages" else json.dumps(chat(size).decode()).encode()

    save_whole(agent, state(199))
    save_difference(agent, state(199), state(200)).expect(201)
    save_difference(agent, state(200), state(201)).expect(201)
    parsed, parse = [], json_spans._parse
    monkeypatch.setattr(json_spans, "_parse", lambda text: parsed.append(len(text)) or parse(text))

    save_difference(agent, state(201), state(202)).expect(201)

    assert 0 < sum(parsed) < 16_000 < len(state(202)) / 10


@pytest.mark.parametrize("form", ["whole", "difference"])
def test_growing_reads_no_state_scans_little_and_is_stored_compactly(agent, monkeypatch, form):
    history = [chat(size) for size in range(70, 105)]
    save_whole(agent, history[0])
    save_difference(agent, *history[:2])
    scanned, pieces = [], CleanPieceCache.pieces_to_scan
    monkeypatch.setattr(
        CleanPieceCache, "pieces_to_scan", lambda it, raw: scanned.append(raw) or pieces(it, raw)
    )

    with CaptureQueriesContext(connection) as queries:
        saved = [
            save_whole(agent, state) if form == "whole" else save_difference(agent, base, state)
            for base, state in pairwise(history[1:])
        ]

    assert not [it for it in queries if 'FROM "checkpoints_checkpoint"' in it["sql"]]
    assert sum(map(len, scanned)) < sum(map(len, history)) / 5
    assert [stored(agent, each) for each in saved] == history[2:]
    sizes = Checkpoint.objects.filter(seq__gt=1).values_list(Length("encrypted_state"), flat=True)
    frames = [
        deltas.compress(history[n - 1], history[deltas.base_seq(n) - 1]) for n in range(2, 36)
    ]
    assert sum(sizes) < 1.5 * sum(map(len, frames))


FIELDS = [
    '"credentials"', '"password"', '"name"', '"value"', '"token"', '"logprob"', '"-p"', '"mysql"',
    '"Tr0ub4dor-x9"', '"my pin is 4829"', '"plain"', '"text"', '"more"', '"so, "', "7", "[]", "{}",
]  # fmt: skip


def test_a_scan_of_only_the_change_misses_no_secret_whatever_stands_beside_it():
    chance, finds, local = random.Random(1), 0, 0

    def value(depth):
        items = range(chance.randrange(1, 5))
        if depth == 0 or chance.random() < 0.3:
            return chance.choice(FIELDS[8:] if chance.random() < 0.9 else FIELDS)
        if chance.random() < 0.5:
            return "[" + ",".join(value(depth - 1) for _ in items) + "]"
        keys = FIELDS[:6] if chance.random() < 0.2 else FIELDS[10:13]
        return "{" + ",".join(f"{chance.choice(keys)}:{value(depth - 1)}" for _ in items) + "}"

    for _ in range(1500):
        base = value(3).encode()
        known, is_local = scan_json(base)
        edges = [0, *(found.end() for found in re.finditer(rb'[,:\[\]{}"]', base))]
        for _ in range(20 if is_local else 0):
            start, end = sorted(chance.choices(edges, k=2))
            end = chance.choice([start, end])
            new = "".join(chance.choices([*FIELDS, *",:" * 8], k=chance.randrange(4))).encode()
            new = chance.choice([new, new, b',"password":"Tr0ub4dor-x9"', b',"Tr0ub4dor-x9"'])
            state = base[:start] + new + base[end:]
            if is_acceptable(state, 10, 1000):
                copies = [Copy(0, 0, start), Copy(start + len(new), end, len(base) - end)]
                partly, wholly = scan_json(state, copies), scan_json(state)
                assert known | partly.secrets == known | wholly.secrets, (base, state)
                finds, local = finds + bool(wholly.secrets - known), local + partly.is_local

    assert finds > 100
    assert local > 500


def test_a_secret_far_down_a_list_that_has_a_secrets_name_is_found(agent):
    def state(*more):
        return json.dumps({"step": "one", "credentials": [*["none"] * 5000, *more]}).encode()

    save_whole(agent, state())
    assert findings(save_difference(agent, state(), state("Tr0ub4dor-x9")))[1] == {"Tr0ub4dor-x9"}


def test_the_text_to_search_for_cards_reaches_well_past_a_seam_wherever_it_falls():
    base, limits = json.dumps(",".join(map(str, range(3000)))).encode(), json_spans.Limits(1, 1)
    spans = json_spans.check(base, limits).spans

    for at in range(1000, len(base) - 1000, 97):
        text = base[:at] + base[at + 1 :]
        copies = [Copy(0, 0, at), Copy(at, at + 1, len(text) - at)]
        changed = json_spans.check(text, limits, spans, copies).changed

        assert any(text[at - 1000 : at + 1000] in each for each in changed)
        assert all(each.startswith(b'"') for each in changed)


def test_looking_for_copies_gives_up_on_an_unrelated_state():
    assert find_copies(chat(100, seed=1), chat(100)) is None


def test_a_base_that_is_not_this_runs_head_is_refused(agent, other_agent):
    first, second = chat(10), chat(11)
    save_whole(agent, first)
    head = save_whole(agent, second)

    answers = [
        save_difference(agent, first, chat(12)),
        save_difference(agent, second, chat(12), run="another"),
        save_difference(other_agent, second, chat(12)),
    ]

    assert [each.refusal for each in answers] == [(409, "stale_base")] * 3
    assert [str(run.head_id) for run in Run.objects.all()] == [head.checkpoint_id]


def test_a_state_that_a_rollback_superseded_is_no_base(agent, reviewer, colleague, run):
    for size in (10, 11):
        save_whole(agent, chat(size), run.name)
    reviewer.roll_back(run, to=2).expect(202)
    do_jobs()
    colleague.approve(colleague.get("reviews").results[0]).expect(201)
    agent.resume(run).expect(200)

    assert save_difference(agent, chat(11), chat(12), run=run.name).refusal == (409, "stale_base")
    assert stored(agent, save_difference(agent, chat(10), chat(12), run=run.name)) == chat(12)


def test_a_hidden_head_is_no_base(agent):
    state = {"values": {"text": ["json", "x" * 100]}}
    thread = {"user_id": "u-17", "run": "chat"}
    agent.post("langgraph/steps", framework_id="a", state=state, **thread).expect(201)
    agent.post("langgraph/deletions", **thread).expect(200, 201)
    base = json.dumps(state).encode()

    assert save_parts(agent, base, [(0, len(base))]).refusal == (409, "stale_base")


def test_a_repeat_gets_the_first_answer_though_the_head_has_moved(agent):
    save_whole(agent, chat(10))
    key = {"Idempotency-Key": "k-1"}

    first, again = (save_difference(agent, chat(10), chat(11), headers=key) for _ in range(2))

    assert (again.checkpoint_id, again.seq) == (first.checkpoint_id, 2)


@pytest.mark.parametrize(
    ("parts", "more", "status", "said"),
    [
        ([(0, 5)], {"sha256": "0" * 64}, 400, "do not make a state with this sha256"),
        ([(0, 6)], {}, 400, "past the end"),
        ([(-1, 2)], {}, 400, "[start, length]"),
        ([(0, 5)], {"more": 1}, 400, "[start, length]"),
        (["1"] * 1001, {}, 400, "up to 1,000"),
        ([], {}, 400, "is empty"),
        ([(0, 5), " "], {}, 400, "space around it"),
        ([(0, 5), ',"label":1'], {}, 400, "not valid JSON"),
        ([(0, 3), '"'], {}, 400, "not valid JSON in UTF-8"),
        (["[", "0," * 100, "0]"], {}, 400, "more than 100 values"),
        ([(0, 2**40)], {}, 413, "over the limit"),
    ],
)
def test_a_faulty_difference_is_refused_with_its_cause(agent, settings, parts, more, status, said):
    settings.MAX_VALUES = 100 if "values" in said else 10_000
    base = '"€"'.encode()
    save_whole(agent, base)

    assert said in save_parts(agent, base, parts, **more).expect(status).detail
    assert Checkpoint.objects.count() == 1


def test_a_save_takes_a_state_or_a_difference_and_null_is_a_state(agent):
    both = agent.post("checkpoints", user_id=1, state=None, state_difference={})

    assert "not both" in both.expect(400).detail
    assert agent.post("checkpoints", user_id=1).expect(400).errors.keys() == {"state"}
    assert stored(agent, agent.post("checkpoints", user_id=1, state=None)) == b"null"
