"""Pages cost the same with much in them as with little."""

import json
from datetime import timedelta
from uuid import uuid4

import pytest
from django.conf import settings

from checkpoints.conversations.services.transcripts import transcripts_of
from checkpoints.models import Action, Job, Policy, Review, Run, Sample
from tests.access.page_routes import PAGES
from tests.access.world import make_callers, make_world
from tests.cast import do_jobs
from tests.pages.counting import queries_for
from tests.workbench.copies import add_runs, add_steps, analyse, like, log_like, saved
from tests.workbench.crawl import addresses

FIRST_PAGE_BYTES = 300_000


class Rows:
    """One of each thing that an officer's page lists, to be multiplied."""

    def __init__(self, callers, world):
        agent, reviewer = callers["agent"], callers["reviewer"]
        self.world, self.count = world, 1
        tags = {"customer": "C-1", "case": "FR-1"}
        self.filed = agent.post("checkpoints", user_id="u-1", run="filed", state={}, tags=tags)
        self.long, self.busy = agent.start("long", "u-2"), agent.start("busy", "u-3")
        self.decided = agent.claim(self.busy, "pay").review
        reviewer.approve(self.decided).expect(201)
        agent.save(self.busy, {"step": 2}).expect(201)
        agent.report(agent.claim(self.busy, "pay").expect(201)).expect(200)
        self.asked = agent.claim(self.busy, "refund").review
        sampled = Sample.objects.get().drawn.get()
        mark = {"run": sampled.id, "mark": "pass", "reason": "Sound"}
        reviewer.client.post(sampled.sample.get_absolute_url(), mark)

    def grow_to(self, total):
        numbers, self.count = range(self.count + 1, total + 1), total
        runs = add_runs(self.filed.run_id, len(numbers))
        add_steps(self.long.run_id, total)
        self._add_reviews(self.decided, numbers)
        self._add_reviews(self.asked, numbers)

        job = Job.objects.get(id=self.world["job_id"])
        item, policy = job.items.first(), Policy.objects.earliest("version")
        saved(like(job, own_stream_id=None, status=Job.Status.DONE) for _ in numbers)
        saved(like(item, run=run) for run in runs)
        saved(like(policy, version=number, job=None) for number in numbers)

        sample = Sample.objects.get(id=self.world["sample_id"])
        sampled = sample.drawn.earliest("position")
        saved(like(sample) for _ in numbers)
        drawn = saved(like(sampled, run=r, position=n) for n, r in zip(numbers, runs, strict=True))
        mark = sampled.marks.get()
        saved(like(mark, sampled=each) for each in drawn)

    def _add_reviews(self, original, numbers):
        review = Review.objects.get(id=original.review_id)
        action, last = review.action, Action.objects.latest("position").position
        actions = saved(
            like(action, key=f"{action.key}-{n}", idempotency_key=uuid4(), position=last + n)
            for n in numbers
        )
        log_like(action, actions)
        # At the queue's end, so that the items whose pages are opened keep their neighbours.
        due = review.due_at + timedelta(days=2)
        reviews = saved(like(review, action=each, due_at=due) for each in actions)
        for decision in review.decisions.all():
            saved(like(decision, review=each) for each in reviews)

    def addresses(self):
        pages = addresses(PAGES, self.world, {"reviewer"})
        yield from (address for address in pages if not address.endswith(".csv"))
        yield from (f"/runs/{self.filed.run_id}/{end}" for end in ("case/", "customer/", "user/"))
        for run in (self.long, self.busy):
            ends = ("", "checkpoints/", "pick/", f"rollback/?to={run.head_id}")
            yield from (f"/runs/{run.run_id}/{end}" for end in ends)
            yield from (f"/checkpoints/{run.head_id}/", f"/log/?run={run.run_id}")
        yield f"/reviews/{self.asked.review_id}/"
        yield "/runs/?q=FR-1"
        yield f"/jobs/bulk/?operation=stop&agent={self.world['agent_id']}"


def test_every_page_takes_as_many_queries_for_a_thousand_rows_as_for_ten(tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world, reviewer = make_world(tenant, callers), callers["reviewer"]
    reviewer.post(f"jobs/{world['policy_job_id']}/approval").expect(200)
    do_jobs()
    rows = Rows(callers, world)
    counts = []

    for total in (10, 1000):
        rows.grow_to(total)
        analyse()
        # Its first reader would otherwise bring each transcript up to date, as beat does.
        transcripts_of(Run.objects.exclude(user_id="u-1"))
        # It would also examine each action.
        for address in rows.addresses():
            if address == "/" or address.startswith(("/actions/", "/reviews/")):
                reviewer.client.get(address)
        counts.append({address: queries_for(reviewer, address) for address in rows.addresses()})

    few, many = counts
    # Content is not searched for a page that is full of exact references.
    assert many.pop("/runs/?q=FR-1") <= few.pop("/runs/?q=FR-1")
    # The states of the rows that a timeline shows come in batches, however many rows are folded.
    long = f"/runs/{rows.long.run_id}/"
    assert many.pop(long) <= few.pop(long) + 1
    assert {each: (few[each], many[each]) for each in few if few[each] != many[each]} == {}
    assert "10 of 1,000" in reviewer.client.get(f"/runs/{rows.filed.run_id}/case/").text


def largest_state(agent, run):
    def state(mark):
        turn = {"role": "user", "content": f"{mark} payment was queried. " * 500}
        number = settings.MAX_STATE_BYTES // (len(json.dumps(turn)) + 2) - 1
        return {"messages": [turn] * number}

    agent.save(run, state("One")).expect(201)
    assert agent.save(run, state("Our")).expect(201).size > 16_700_000


def longest_run(agent, run):
    add_steps(run.run_id, 10_000)


@pytest.mark.parametrize("fill", [largest_state, longest_run])
def test_the_largest_runs_send_little_at_first(agent, run, reviewer, fill):
    fill(agent, run)
    analyse()
    review, head = agent.claim(run, "refund").review, agent.run(run).head_id

    for address in (
        f"/runs/{run.run_id}/",
        f"/checkpoints/{head}/",
        f"/checkpoints/{head}/compare/",
        f"/runs/{run.run_id}/rollback/?to={run.head_id}",
        f"/reviews/{review.review_id}/",
    ):
        page = reviewer.client.get(address)
        assert page.status_code == 200
        assert "damaged" not in page.text
        assert len(page.content) < FIRST_PAGE_BYTES, address
