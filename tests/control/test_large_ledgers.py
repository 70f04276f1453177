import json

import pytest

from audit.refusals import Erased
from checkpoints.control.queries import resume
from checkpoints.models import Run
from checkpoints.web import keyset
from checkpoints.web.api import streaming
from tests.cast import rule
from tests.decrypting import decrypted

LARGE = "Nothing of note on this page. " * 1000


@pytest.fixture
def results(agent, run, set_policy, monkeypatch):
    monkeypatch.setattr(keyset, "PAGE_BYTES", len(LARGE))
    monkeypatch.setattr(streaming, "_CHUNK_BYTES", 1000)
    set_policy(rule("fetch", 0))
    results = [{"page": 0}, *({"page": page, "text": LARGE} for page in range(1, 5))]
    for page, result in enumerate(results):
        claim = agent.claim(run, "fetch", key=f"page-{page}", page=page).expect(201)
        agent.report(claim, result=result).expect(200)
    return results


def begin_resume(agent, run):
    body = {"user_id": run.user_id, "run": run.name}
    return iter(agent.client.post("/api/v1/runs/resume", body, "application/json"))


def test_the_whole_ledger_is_read_as_it_is_sent(agent, run, results):
    with decrypted() as sizes:
        chunks = begin_resume(agent, run)
        first = next(chunks)
    ledger = json.loads(first + b"".join(chunks))["actions"]

    assert sum(size > len(LARGE) for size in sizes.values()) <= 1
    assert [action["result"] for action in ledger] == results
    assert not any("left_out" in action for action in ledger)


@pytest.mark.parametrize("at_once", [200, 2])
def test_a_brief_ledger_leaves_large_results_for_the_caller_to_fetch(
    agent, run, results, monkeypatch, at_once
):
    # The query is built once, and must be built with the real limit.
    agent.resume(run, brief_ledger=True)
    monkeypatch.setattr(resume, "_AT_ONCE", at_once)
    for _ in ("first", "repeated"):
        with decrypted() as sizes:
            ledger = agent.resume(run, brief_ledger=True, headers={"Idempotency-Key": "a"}).actions

        assert max(sizes.values()) < 2000
        assert [action.result for action in ledger] == [results[0], *[None] * 4]
    outline = {"page": 4, "text": "[30,000 characters]"}
    assert ledger[4].left_out == {
        "result": {"size": len(json.dumps(results[4])), "outline": outline}
    }
    assert agent.get(f"actions/{ledger[4].action_id}").result == results[4]


def test_an_erasure_meanwhile_breaks_the_answer_off(agent, run, results):
    chunks = begin_resume(agent, run)
    next(chunks)
    Run.objects.update(status=Run.Status.ERASED)

    with pytest.raises(Erased):
        list(chunks)


def test_a_claim_reads_no_earlier_result(agent, run, results):
    with decrypted() as sizes:
        agent.claim(run, "fetch", key="next", page=9).expect(201)

    assert max(sizes.values()) < 2000
