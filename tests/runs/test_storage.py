import json
import random
import string

from django.db import connection

from checkpoints.models import Checkpoint, Run
from checkpoints.runs.storage import deltas
from checkpoints.runs.storage.states import read_states

_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
    "postgresql": """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                     WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace""",
}


def database_bytes():
    with connection.cursor() as cursor:
        cursor.execute(_SIZE[connection.vendor])
        return cursor.fetchone()[0]


def test_a_run_that_grows_by_500_bytes_for_1000_steps_adds_under_4_mb(transactional_db, agent):
    chance, messages, before = random.Random(1), [], database_bytes()

    for step in range(1000):
        # Random characters, which no compressor can shorten much.
        messages.append("".join(chance.choices(string.ascii_letters + string.digits, k=496)))
        saved = agent.post("checkpoints", user_id="u-17", state=messages, label=f"Step {step}")

    assert (saved.seq, saved.size) == (1000, 500_000)
    assert 370_000 < database_bytes() - before < 4_000_000
    assert (
        json.loads(agent.get(f"checkpoints/{saved.checkpoint_id}/state").response.text) == messages
    )


def test_any_state_is_a_short_chain_of_deltas_away():
    assert max(len(deltas.chain(seq)) for seq in range(1, 4097)) == 46


def test_a_large_delta_is_fetched_only_when_its_turn_comes(agent, django_assert_num_queries):
    chance = random.Random(1)
    sent = [chance.randbytes(size).hex() for size in (300_000, 10, 300_000, *[10] * 70)]
    for state in sent:
        saved = agent.post("checkpoints", user_id="u-17", state=state)
    run = Run.objects.select_related("stream").get(id=saved.run_id)
    assert run.stream.key

    states = (json.loads(state) for _, state in read_states(run, range(1, len(sent) + 1)))

    with django_assert_num_queries(2):
        assert [next(states), next(states)] == sent[:2]
    with django_assert_num_queries(2):
        assert list(states) == sent[2:]


def test_content_is_not_in_the_database_in_the_clear(agent, reviewer, run):
    marker = "quite-confidential"
    saved = agent.save(run, marker, plan=[{"step": marker, "status": "done"}]).expect(201)
    claim = agent.claim(run, "refund", summary=marker, to=marker)
    reviewer.approve(claim.review, reason=marker).expect(201)
    agent.report(agent.claim(run, "refund", to=marker), result=marker).expect(200)
    agent.finish(run, "failed", error=marker).expect(200)

    with connection.cursor() as cursor:
        cells = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            cells += [cell for row in cursor.fetchall() for cell in row]
    everything = b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)

    assert b"fraud-triage" in everything
    for secret in (b"alert-1", marker.encode(), saved.sha256.encode(), agent.key.encode()):
        assert secret not in everything


def test_swapped_states_are_an_integrity_error_and_not_each_others(agent):
    ids = [agent.post("checkpoints", user_id=n, state=n).checkpoint_id for n in (1, 2)]
    rows = [Checkpoint.objects.filter(id=each) for each in ids]
    blobs = [row.values_list("encrypted_state", flat=True).get() for row in rows]
    for row, blob in zip(rows, reversed(blobs), strict=True):
        row.update(encrypted_state=blob)

    assert [agent.get(f"checkpoints/{each}").code for each in ids] == ["integrity_error"] * 2
