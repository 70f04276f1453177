import html
import re
from datetime import timedelta

from django.utils import timezone

from checkpoints.models import Replay
from checkpoints.replays.pages import preview
from tests.cast import do_jobs
from tests.pages.saved import link, words_of
from tests.replays.steps import Candidate, refunded, says, user
from tests.selections.steps import match, previewed


def start(person, address, **typed):
    """Send the preview's form, and take the key from the page that answers."""
    page = person.client.post(address, {"reason": "A new prompt", **typed})
    assert page.status_code == 200, words_of(page, page.status_code)
    do_jobs()
    key = re.search(r"WAYPOST_REPLAY_KEY=(\S+)", page.text)[1]
    return Candidate(link(page, "Go to the replay").split("/")[2], key), page


def press(person, address, words):
    target = re.search(rf'formaction="([^"]*)">{words}', person.client.get(address).text)[1]
    return person.client.post(html.unescape(target), {"act": "replay"}).url


def test_one_review_leads_to_a_key_that_is_shown_once(agent, revealer):
    claim = refunded(agent)
    address = link(revealer.client.get(f"/reviews/{claim.review.review_id}/"), "Replay this")

    said = words_of(revealer.client.get(address))
    unreasoned = revealer.client.post(address, {"reason": " "})
    assert (unreasoned.status_code, Replay.objects.count()) == (400, 0)
    candidate, page = start(revealer, address)

    assert "1 case A case starts" in said
    assert "reads this run unmasked. That is logged in the run as a reveal by you" in said
    assert "before the step" not in said
    assert "waypost-replay my_agent:graph --version v2" in page.text
    assert "no-store" in page.headers["Cache-Control"]
    assert candidate.decide(100).verdict == "same"
    assert candidate.key not in revealer.client.get(f"/{candidate.path}/").text
    assert "content.revealed" in revealer.events(claim.run)


def test_what_was_rejected_or_edited_last_month_is_one_choice(agent, revealer, later):
    rejected, edited, approved = (refunded(agent, name) for name in "abc")
    revealer.reject(rejected.review).expect(201)
    revealer.edit(edited.review, amount=50).expect(201)
    revealer.approve(approved.review).expect(201)
    too_early = press(revealer, "/actions/", "Last month")
    assert "nothing to replay" in revealer.client.get(too_early).text
    first = timezone.localdate().replace(day=1)
    later(days=((first + timedelta(days=40)) - timezone.localdate()).days)
    revealer.client.force_login(revealer.row)
    revealer.reject(refunded(agent, "d").review).expect(201)

    candidate, _ = start(revealer, press(revealer, "/oversight/replays/", "Last month"))

    replayed = {action for case in candidate.cases() for action in case.action_ids}
    assert replayed == {rejected.action_id, edited.action_id}


def test_of_several_agents_one_is_picked_and_forks_are_left_out(agent, other_agent, revealer):
    ours, theirs = refunded(agent), refunded(other_agent)
    revealer.fork(revealer.checkpoint(ours.run, 1)).expect(201)
    address = revealer.client.post("/runs/", {"act": "replay"}).url

    asking = revealer.client.get(address)
    revealer.client.post(address, {"reason": "Too soon"})
    assert not Replay.objects.exists()
    candidate, _ = start(revealer, address + link(asking, "dispute-resolver"))

    assert "1 fork is left out" in words_of(asking)
    assert "Start the replay" not in asking.text
    assert [case.action_ids for case in candidate.cases()] == [[theirs.action_id]]


def test_a_driven_run_offers_its_steps_by_name(agent, revealer):
    run = agent.start()
    for number, label in enumerate(["Pull signals", "Decide"], 2):
        agent.save(run, {"step": number}, label=label).expect(201)
    address = previewed(revealer, "replay", match(run, action=agent.claim(run, "block")))

    offered = re.findall(r'<option value="([^"]*)"( selected)?', revealer.client.get(address).text)
    candidate, _ = start(revealer, address, step="Decide")

    assert offered == [("", ""), ("Pull signals", ""), ("Decide", " selected")]
    assert candidate.take().state == {"step": 2}


def test_the_preview_counts_turns_and_a_large_one_gives_a_bound(agent, revealer, monkeypatch):
    first, second = refunded(agent, "a"), refunded(agent, "b")
    agent.claim(first.run, "notify").expect(202)
    address = previewed(revealer, "replay", first.run, second.run)

    exact = words_of(revealer.client.get(address))
    monkeypatch.setattr(preview, "MOST_PLANNED", 1)

    assert "2 cases A case starts" in exact
    assert "Up to 3 cases" in words_of(revealer.client.get(address))


def test_runs_without_an_action_are_replayed_only_on_request(agent, revealer):
    run = agent.start(input={"messages": [user("Hello")]})
    agent.save(run, {"messages": [user("Hello"), says("Good day")]}).expect(201)
    address = previewed(revealer, "replay", run)

    refused = revealer.client.post(address, {"reason": "My own words"})
    candidate, _ = start(revealer, address, every_turn="on")

    assert "My own words" in words_of(refused, 409)
    assert candidate.decide(5).verdict == "added"


def test_without_the_right_to_reveal_the_page_says_why_not(agent, reviewer):
    claim = refunded(agent)

    assert "takes the reveal role" in words_of(reviewer.client.get("/oversight/replays/"))
    assert 'value="replay"' not in reviewer.client.get("/actions/").text
    assert reviewer.client.get(f"/actions/{claim.action_id}/replay/").status_code == 403
    assert reviewer.client.get(previewed(reviewer, "replay", claim.run)).status_code == 403
