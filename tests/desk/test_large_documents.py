"""Lists cost the same whatever their actions hold, and hide what the whole would."""

import html
import json
import re

import pytest

from checkpoints.content.display.outlines import outline_of
from checkpoints.content.parsing.values import dump, load
from checkpoints.grounds.services.warning_bits import sweep
from checkpoints.models import Action
from checkpoints.web import keyset
from tests.cast import rule
from tests.decrypting import decrypted

LARGE = "Nothing of note on this page. " * 6000
POLL = {"HX-Request": "true"}


def refund(agent, run, number=1, **more):
    params = {"order_id": f"W-10{number}7", "amount": 840, "scan": LARGE, **more}
    return agent.claim(run, "refund", key=f"refund-{number}", **params)


def poll(person, page):
    seen = re.search(r'name="seen" value="(\w+)"', page.text)[1]
    return person.client.get(f"/?seen={seen}", headers=POLL)


@pytest.mark.parametrize("page", ["/", "/actions/", "/runs/{run_id}/"])
def test_a_list_names_a_large_action_without_reading_it(agent, reviewer, run, set_policy, page):
    set_policy(rule("fetch", 0), rule("refund", 1))
    agent.report(agent.claim(run, "fetch").expect(201), result={"scan": LARGE}).expect(200)
    for number in range(5):
        refund(agent, run, number).expect(202)
    sweep()

    with decrypted() as sizes:
        shown = reviewer.client.get(page.format(run_id=run.run_id)).text

    assert "Refund: W-1047, 840" in shown
    assert max(sizes.values()) < 2000


def test_the_queue_still_warns_of_a_large_action(agent, reviewer, run):
    agent.claim(run, "refund", order_id="W-1017", amount=840).expect(202)
    labels = re.findall(r'badge warning">([^<]+)', reviewer.client.get("/").text)
    refund(agent, agent.start("other", user_id="u-18")).expect(202)
    sweep()

    assert labels
    assert re.findall(r'badge warning">([^<]+)', reviewer.client.get("/").text) == labels * 2


def test_an_unchanged_poll_reads_no_content_and_keeps_the_times_current(agent, reviewer, run):
    review = refund(agent, run).review
    page = reviewer.client.get("/")

    with decrypted() as sizes:
        again = poll(reviewer, page).text

    assert [name for name in sizes if not name.endswith(" key")] == []
    assert f'data-item="{review.review_id}"' in again
    assert f'id="due-{review.review_id}"' in again


def test_a_poll_shows_what_changed_in_the_run_or_beside_it(agent, reviewer, colleague, run):
    review = agent.claim(run, "refund", order_id="W-1017").review
    twin = agent.start("twin")
    later = agent.claim(twin, "refund", order_id="W-1017").review
    colleague.approve(later).expect(201)
    page = reviewer.client.get("/")

    colleague.post(f"reviews/{review.review_id}/assignment").expect(200)
    page = poll(reviewer, page)
    assert "Taken by reviewer-2" in page.text

    agent.claim(twin, "refund", order_id="W-1017").expect(201)
    assert poll(reviewer, page).text.count("badge warning") == page.text.count("badge warning") + 1


def test_a_secret_that_the_run_learns_later_is_masked_in_an_outline(agent, reviewer, run):
    agent.claim(run, "send", code_word="Tr0ub4dor-xkcd", scan=LARGE).expect(202)
    page = reviewer.client.get("/")
    assert "Tr0ub4dor-xkcd" in page.text

    agent.save(run, {"password": "Tr0ub4dor-xkcd"}).expect(201)

    polled = poll(reviewer, page).text
    assert 'id="detail-' in polled
    pages = [reviewer.client.get(url).text for url in ("/", "/actions/", f"/runs/{run.run_id}/")]
    assert not any("Tr0ub4dor" in each for each in (polled, *pages))


def test_a_secret_named_only_in_the_part_left_out_is_masked(agent, reviewer, run):
    rows = [{"note": LARGE}, {"password": "Tr0ub4dor-xkcd"}]
    agent.claim(run, "send", summary="Use Tr0ub4dor-xkcd", word="Tr0ub4dor-xkcd", rows=rows)

    shown = reviewer.client.get("/").text

    assert "Use •" in html.unescape(shown)
    assert "Tr0ub4dor" not in shown


def test_an_edit_shows_though_the_outline_from_before_it_is_put_back(
    agent, reviewer, colleague, run, set_policy, django_capture_on_commit_callbacks
):
    set_policy(rule("refund", 2))
    review = refund(agent, run).review
    reviewer.edit(review, order_id="W-1017", amount=500, scan=LARGE).expect(201)
    before = Action.objects.get().encrypted_outlines
    reviewer.edit(reviewer.review(review), order_id="W-1017", amount=90, scan=LARGE).expect(201)

    for stored in (before, b"", b"damaged"):
        Action.objects.update(encrypted_outlines=stored)
        with django_capture_on_commit_callbacks(execute=True):
            assert "Refund: W-1017, 90" in colleague.client.get("/").text
        assert bytes(Action.objects.get().encrypted_outlines) != bytes(stored)


@pytest.mark.parametrize("path", ["reviews", "runs/{run_id}/actions", "tenants/retail/actions"])
def test_pages_of_large_rows_are_shorter_and_still_give_each_row_whole(
    agent, reviewer, run, monkeypatch, path
):
    monkeypatch.setattr(keyset, "PAGE_BYTES", len(LARGE) * 3 // 2)
    for number in range(5):
        refund(agent, run, number).expect(202)

    pages, url = [], "/api/v1/" + path.format(run_id=run.run_id)
    while url:
        page = reviewer.client.get(url).json()
        pages.append([row.get("action", row)["params"] for row in page["results"]])
        url = page["next"] and page["next"][page["next"].index("/api/") :]

    assert [*map(len, pages)] == [2, 2, 1]
    listed = {(each["order_id"], each["scan"]) for page in pages for each in page}
    assert listed == {(f"W-10{number}7", LARGE) for number in range(5)}


@pytest.mark.parametrize(
    ("document", "outline"),
    [
        ({"a": 1.50, "b": {"c": "x" * 2000}}, {"a": 1.50, "b": {"c": "[2,000 characters]"}}),
        ({"name": "pin", "value": [1] * 500}, {"name": "pin", "value": "[500 items]"}),
        ({str(key): key for key in range(500)}, "[500 fields]"),
        ({"k" * 9000: 1}, "[1 field]"),
    ],
)
def test_an_outline_keeps_a_value_whole_or_gives_its_size(document, outline):
    assert json.loads(dump(outline_of(load(json.dumps(document))))) == outline
