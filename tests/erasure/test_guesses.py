"""A hold or an erasure tells whoever typed its reference nothing of a run that masks it."""

import re

import pytest

from records.tasks import apply_retention
from tests.erasure.steps import (
    answers,
    ask_for,
    carry_out,
    counts,
    hold_all,
    preview,
    release,
    said,
)
from tests.erasure.test_retention import ago, retain
from tests.pages.desk import words
from tests.records.story import damage

__all__ = ["retain"]

SECRET, WRONG = "Qv7-tiger-Lm92xw", "Qv7-tiger-Lm92xx"


@pytest.fixture
def masking(agent):
    with ago(100):
        run = agent.start("hidden-1", user_id=SECRET, tags={"customer": SECRET})
        agent.save(run, {"password": SECRET}).expect(201)
    return run


def alike(told, guess):
    return re.sub(r"\d\d:\d\d(:\d\d)?", "", str(told).replace(guess, ""))


@pytest.mark.parametrize(
    ("scope", "right"), [("customer", SECRET), ("customer", SECRET.lower()), ("user_id", SECRET)]
)
def test_a_hold_reads_the_same_for_a_right_and_a_wrong_guess(masking, reviewer, scope, right):
    def learned(guess):
        held = hold_all(reviewer, scope, guess, reason=f"It may be {guess}")
        address = f"/holds/{held.hold_id}/"
        told = [
            *(held.reference, held.reason, said(held.description)),
            words(reviewer.client.get(address)),
            reviewer.client.get(f"{address}?format=csv").getvalue(),
            guess in words(reviewer.client.get("/holds/")),
            guess in words(reviewer.client.get("/log/")),
            reviewer.get("tenants/retail/holds").results[0].reference,
            said(reviewer.get(f"holds/{held.hold_id}/release")),
            ask_for(reviewer, scope, guess).refusal,
        ]
        release(reviewer, held).expect(200)
        return alike([*told, said(preview(reviewer, scope, guess).description)], guess)

    assert learned(right) == learned(WRONG)


def test_it_keeps_the_run_and_colleagues_see_that_masked(
    masking, agent, reviewer, colleague, retain
):
    held = hold_all(reviewer, "customer", SECRET)
    retain(30)
    address, releasing = f"/holds/{held.hold_id}/", f"holds/{held.hold_id}/release"

    assert answers(agent, masking) == [200]
    theirs = words(colleague.client.get(address))
    assert ("hidden-1" in theirs, SECRET in theirs) == (True, False)
    assert SECRET not in words(colleague.client.get("/log/"))
    assert [counts(each.get(releasing))["runs"] for each in (reviewer, colleague)] == [0, 1]
    assert "counted only for your colleagues" in said(reviewer.get(releasing))
    for page in ("", "customer/", "erase/"):
        own = words(reviewer.client.get(f"/runs/{masking.run_id}/{page}"))
        assert ("n the customer" in own, SECRET in own) == (True, False), page
    assert SECRET not in reviewer.get(f"runs/{masking.run_id}/holds").response.text
    assert damage() == ""
    release(colleague, held).expect(200)
    apply_retention()
    assert answers(agent, masking) == [410]


def test_an_erasure_lists_the_run_as_left_out_only_for_others(
    masking, reviewer, colleague, auditor
):
    job = ask_for(reviewer, "customer", SECRET)
    assert carry_out(colleague, job) == {}

    for address in (f"/jobs/{job.job_id}/", "/erasures/"):
        pages = [words(each.client.get(address)) for each in (reviewer, colleague, auditor)]
        assert ["hidden-1" in each for each in pages] == [False, False, True]
    assert damage() == ""
