"""A hold says what it keeps, and its release what retention will then destroy."""

import pytest

from checkpoints.models import Hold
from records.tasks import apply_retention
from tests.cast import do_jobs
from tests.erasure.steps import answers, counts, hold, hold_all, release, said
from tests.erasure.test_retention import ago
from tests.pages.filling import fields, words
from tests.selections.steps import previewed

MIX_UP = "“C-1” is a customer, not a case, with 1 run that this does not hold."


def look(person, typed):
    return person.client.post("/holds/", typed, follow=True)


def place(person, typed, page):
    digest = page.context["description"].digest
    assert f'name="digest" value="{digest}"' in page.text
    return person.client.post("/holds/", typed | {"digest": digest})


def test_a_customer_typed_as_a_case_is_named_before_anything_is_held(agent, reviewer):
    run = agent.start(tags={"customer": "C-1"})
    as_case = {"scope": "case", "reference": "C-1", "reason": "Sued"}
    as_customer = as_case | {"scope": "customer"}

    page = look(reviewer, as_case)
    assert "For the case “C-1”, no run that you can see would be on hold." in words(page)
    assert MIX_UP in words(page)

    changed = place(reviewer, as_customer, page)
    assert "For the customer “C-1”, 1 run would be on hold." in words(changed)
    assert not Hold.objects.exists()
    assert place(reviewer, as_customer, changed).status_code == 302
    assert len(reviewer.get(f"runs/{run.run_id}/holds").results) == 1


def test_a_reference_without_runs_can_be_held_knowingly(agent, reviewer):
    typed = {"scope": "case", "reference": "FR-9", "reason": "Sued"}
    page = look(reviewer, typed)
    assert "It keeps only later or restricted runs of this case," in words(page)
    assert "Place it all the same" in words(page)

    address = place(reviewer, typed, page).url

    agent.start(tags={"case": "FR-9"})
    assert "For the case “FR-9”, 1 run is on hold." in words(reviewer.client.get(address))


def test_the_api_places_it_at_once_and_says_the_same(agent, reviewer):
    agent.start(tags={"customer": "C-1"})
    body = {
        "scope": "case",
        "reference": "C-1",
        "reason": "Sued",
        "headers": {"Idempotency-Key": "k"},
    }

    first, repeated = (reviewer.post("tenants/retail/holds", **body).expect(201) for _ in range(2))

    assert MIX_UP in said(first.description)
    assert (repeated.hold_id, repeated.description) == (first.hold_id, first.description)
    assert MIX_UP in words(reviewer.client.get(first.url))


def test_holding_a_fork_says_that_its_original_is_held(agent, run, reviewer):
    fork = agent.fork(agent.checkpoint(run, 1))

    told = [
        words(reviewer.client.get(f"/runs/{fork.run_id}/hold/")),
        words(reviewer.client.get(previewed(reviewer, "hold", fork))),
        said(reviewer.post("tenants/retail/hold-jobs/previews", run_ids=[fork.run_id])),
    ]

    for text in told:
        assert "2 runs would be on hold." in text
        assert "The original run “alert-1” is held too" in text


@pytest.fixture
def runs(agent, admin, reviewer):
    """Two that are past the retention in force, and one that is not. No sweep has run."""
    with ago(100):
        old = [agent.start(name, tags={"case": "FR-1"}) for name in ("old", "held-twice")]
    reviewer.approve_job(admin.put("tenants/retail/retention", days=30)).expect(200)
    do_jobs()
    return [*old, agent.start("young", tags={"case": "FR-1"})]


def test_a_release_says_what_retention_then_destroys(runs, reviewer):
    held, _ = hold_all(reviewer, "case", "FR-1"), hold(reviewer, runs[1])
    reviewer.post("tenants/retail/exports", case="FR-1").expect(202)
    do_jobs()

    page, told = reviewer.client.get(held.url), reviewer.get(f"holds/{held.hold_id}/release")
    reviewer.client.post(held.url, fields(page) | {"reason": "Settled"})
    apply_retention()

    assert said(told) in words(page)
    assert "Retention would destroy 1 run for good within the hour. “old” is past" in said(told)
    once = dict.fromkeys(["runs", "past_retention", "packs", "not_due", "held"], 1)
    assert counts(told) == once | {"masked": 0}
    assert answers(reviewer, *runs) == [410, 200, 200]


def test_a_release_is_refused_if_more_would_go_than_was_said(runs, reviewer):
    held, other = hold_all(reviewer, "case", "FR-1"), hold(reviewer, runs[1])
    page = reviewer.client.get(held.url)
    release(reviewer, other).expect(200)

    again = reviewer.client.post(held.url, fields(page) | {"reason": "Settled"})

    assert (again.status_code, Hold.objects.in_force().count()) == (409, 1)
    assert "Retention would destroy 2 runs" in words(again)


def test_a_release_of_many_says_it_too_and_counts_for_other_holds_at_once(runs, reviewer):
    ids = [run.run_id for run in runs]
    job = reviewer.post("tenants/retail/hold-jobs", run_ids=ids, reason="Sued")
    do_jobs()
    path, page = f"jobs/{job.job_id}/release", reviewer.client.get(job.url)
    assert said(reviewer.get(path)) in words(page)
    assert "Retention would destroy 2 runs" in words(page)
    other = hold(reviewer, runs[1])

    again = reviewer.client.post(f"/{path}/", fields(page) | {"reason": "Settled"})
    assert (again.status_code, "destroy 1 run" in words(again)) == (409, True)
    reviewer.post(path, reason="Settled", digest=reviewer.get(path).digest).expect(202)

    assert counts(reviewer.get(f"holds/{other.hold_id}/release"))["runs"] == 1
