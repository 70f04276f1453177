import re

import pytest

from checkpoints.control.queries import irreversible_actions
from checkpoints.models import Job
from tests.cast import do_jobs, rule
from tests.pages.counting import queries_for
from tests.pages.saved import CARD, SWAP, damage, link, save, words_of


@pytest.fixture
def act(agent, run, set_policy):
    set_policy(rule("*", 0))

    def act(key, **params):
        claim = agent.claim(run, "send_sms", key=key, summary=f"Text {key}", **params).expect(201)
        agent.report(claim).expect(200)
        return claim.action_id

    return act


@pytest.fixture
def address(agent, run):
    save(agent, run, {"step": 2})
    return f"/runs/{run.run_id}/rollback/?to={run.head_id}"


def boxes(page):
    return re.findall(r'name="acknowledge" value="([^"]+)"', page.text)


def test_the_page_shows_the_change_and_what_stays_done(reviewer, address, act):
    act("sun-shine", card=CARD, password="sun-shine")

    page = reviewer.client.get(address)

    text = words_of(page)
    assert "Step Removed: 2 Added: 1" in text
    assert "restores the agent’s memory, not the world" in text
    assert "I understand that “Text ••••••••” stays done" in text
    assert CARD not in page.text


def test_an_unticked_action_refuses_the_rollback_and_keeps_what_was_typed(reviewer, address, act):
    first, _ = act("one"), act("two")

    page = reviewer.client.post(address, {"reason": "She called", "acknowledge": [first]})

    assert words_of(page, 409).count("Not confirmed yet") == 1
    assert "She called</textarea>" in page.text
    assert f'value="{first}" required checked' in page.text
    assert not Job.objects.filter(kind="rollback").exists()


def test_a_rollback_needs_a_reason(reviewer, address):
    assert "Say why" in words_of(reviewer.client.post(address, {"reason": " "}), 400)


def test_progress_is_live_and_ends_in_the_resume_review(reviewer, run, address, act):
    sent = reviewer.client.post(address, {"reason": "She called", "acknowledge": [act("one")]})
    waiting = reviewer.client.get(sent.url)
    poll = re.search(r'hx-get="([^"]+seen=[^"]+)"', waiting.text)[1]
    logged = len(reviewer.events(run))

    assert "Waiting for a worker" in words_of(waiting)
    assert reviewer.client.get(poll, headers=SWAP).status_code == 204
    assert len(reviewer.events(run)) == logged + 1  # Reading the events is logged, the poll is not.

    do_jobs()

    done = reviewer.client.get(poll, headers=SWAP)
    assert link(done, "resume review") == f"/reviews/{reviewer.pending(run)[0].review_id}/"
    assert "hx-get" not in done.text


def test_a_rollback_that_a_later_one_cancelled_says_so(reviewer, address):
    first = reviewer.client.post(address, {"reason": "One"})
    assert "is under way" in words_of(reviewer.client.get(address))
    reviewer.client.post(address, {"reason": "Two"})

    assert "cancelled before it was carried out" in words_of(reviewer.client.get(first.url))


def test_one_box_stands_for_many_actions_but_not_for_a_later_one(
    reviewer, address, act, monkeypatch
):
    monkeypatch.setattr(irreversible_actions, "MOST_LISTED", 1)
    for key in "abc":
        act(key)
    seen = boxes(reviewer.client.get(address))
    act("later")

    stale = reviewer.client.post(address, {"reason": "Why", "acknowledge": seen})
    fresh = reviewer.client.post(address, {"reason": "Why", "acknowledge": boxes(stale)})

    assert "3 further actions are not undone" in words_of(stale, 409)
    assert (len(seen), fresh.status_code) == (2, 302)
    listed = reviewer.client.get(f"{address}&format=csv").text
    assert listed.count("send_sms") == 4
    assert re.findall(r",Text (\w+)", listed) == ["a", "b", "c", "later"]


def test_an_auditor_sees_the_preview_and_why_they_cannot_go_on(auditor, address):
    assert "It takes the reviewer role to stop or roll back" in words_of(
        auditor.client.get(address)
    )


def test_a_run_can_go_back_from_a_damaged_head(reviewer, run, address):
    damage(reviewer.run(run).head_id)

    assert "The newest state failed its integrity check" in words_of(reviewer.client.get(address))


def test_the_target_is_chosen_first_and_must_be_of_this_run(agent, run, reviewer):
    bare = f"/runs/{run.run_id}/rollback/"

    assert link(reviewer.client.get(bare, follow=True), '"step"') == f"{bare}?to={run.head_id}"
    assert reviewer.client.get(bare, {"to": agent.start("other").head_id}).status_code == 404


def test_the_queries_do_not_grow_with_the_actions(agent, run, reviewer, address):
    def approved(key):
        reviewer.approve(agent.claim(run, key).review).expect(201)
        agent.claim(run, key).expect(201)

    approved("first")
    few = queries_for(reviewer, address)
    for key in "abcde":
        approved(key)

    assert queries_for(reviewer, address) == few
    assert words_of(reviewer.client.get(address)).count("Approved by reviewer-1") == 6
