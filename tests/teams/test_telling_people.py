"""The queue, mail and webhooks follow who can decide, and admins hear when nobody can."""

import re

import pytest
from django.db import connection
from django.db.models import Value
from django.db.models.functions import Concat
from django.test.utils import CaptureQueriesContext

from checkpoints.administration.services.removal import remove_person
from checkpoints.tasks import watch_deadlines, watch_shortages
from tenants.models import Delivery, Person, Topic
from tenants.reading.addresses import read_origins
from tenants.services.webhooks import add_webhook
from tests.pages.desk import CARD, address, queue_rows, read, words
from tests.processes import free_port
from tests.teams.conftest import save_team

pytestmark = pytest.mark.usefixtures("teams")
BANNER = "Nobody is able to approve some reviews"


@pytest.fixture
def mail(settings, mailoutbox, teams):
    """Runs the sweeps, and returns each new mail by its recipient's username."""
    settings.SENDS_MAIL = True

    def mail():
        Person.objects.update(email=Concat("username", Value("@bank.example")))
        mailoutbox.clear()
        watch_deadlines()
        watch_shortages()
        return {each.to[0].partition("@")[0]: each for each in mailoutbox}

    return mail


def listed(person, query=""):
    page = person.client.get(f"/{query}").text
    return set(re.findall(r'class="row-link" href="/reviews/([^/]+)/', page))


def count_in_navigation(person):
    link = re.search(r">Queue(.*?)</a>", person.client.get("/policy/").text, re.S)[1]
    return int(re.search(r">(\d+)<", link)[1])


def test_the_queue_opens_on_what_one_can_decide(refund, reviewer, senior, auditor):
    small, large = refund(100).review_id, refund(9000).review_id

    assert listed(reviewer) == {small}
    assert "Show the 1 that only others can decide" in words(reviewer.client.get("/"))
    assert listed(reviewer, "?show=all") == listed(senior) == listed(auditor) == {small, large}
    assert listed(senior, "?team=Seniors") == {large}
    assert "Waits for Seniors" in words(senior.client.get("/"))
    assert [count_in_navigation(each) for each in (reviewer, senior)] == [1, 2]
    assert all("show=all" in each for each in queue_rows(reviewer, "?show=all").values())


def test_more_routed_reviews_take_no_more_queries_for_routes(refund, senior):
    def queries():
        with CaptureQueriesContext(connection) as made:
            senior.client.get("/")
            senior.get("reviews")
            watch_shortages()
        return sum(bool(re.search("_route|_team|_decision", each["sql"])) for each in made)

    refund(9000, abroad=True)
    for_one = queries()
    for _ in range(3):
        refund(9000, abroad=True)

    assert queries() == for_one


@pytest.mark.production
def test_postgresql_does_not_compile_the_queues_query():
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchall() == [("off",)]


def test_mail_goes_to_the_teams_that_are_awaited(refund, mail, later, screener):
    review = refund(9000, abroad=True)
    assert mail().keys() == {"senior-1", "screener-1"}

    screener.approve(review).expect(201)
    assert mail().keys() == {"senior-1"}

    later(days=2)
    assert mail().keys() == {"senior-1", "manager-1"}


def test_webhooks_say_which_teams_are_awaited(refund, settings, tenant, admin, senior, screener):
    # No worker runs here, so the messages stay in the outbox.
    settings.WEBHOOK_HOSTS = read_origins(receiver := f"http://127.0.0.1:{free_port()}")
    topics = [topic for topic in Topic if topic.startswith("review.")]
    add_webhook(tenant, actor=admin.row, address=receiver, events=topics)

    review = refund(9000, abroad=True)
    senior.approve(review)
    screener.approve(review)

    assert {each.event: each.ids.get("teams") for each in Delivery.objects.all()} == {
        "review.asked": ["Seniors", "Sanctions"],
        "review.rerouted": ["Sanctions"],
        "review.decided": None,
    }


def test_a_review_is_handed_over_with_a_note(refund, mail, agent, reviewer, colleague):
    review = refund(100)
    mail()

    form = {"to": "reviewer-2", "note": f"You know the card {CARD}"}
    assert reviewer.client.post(f"{address(review)}hand-over/", form).status_code == 302

    [(told, message)] = mail().items()
    assert told == "reviewer-2"
    assert "Handed to you: " in message.body
    assert "You know" not in message.body
    assert "Handed to you" in words(colleague.client.get("/"))
    page, note = read(colleague, review), colleague.review(review).handover.note
    assert "Handed to you by reviewer-1" in page
    for shown in (page, note, words(colleague.client.get(f"/runs/{review.run_id}/"))):
        assert "You know the card" in shown
        assert CARD not in shown
    assert agent.review(review).handover is None
    assert reviewer.approve(review).refusal == (409, "assigned_elsewhere")

    reviewer.post(f"reviews/{review.review_id}/assignment").expect(200)
    assert reviewer.review(review).handover is None


def test_it_goes_only_to_someone_who_could_approve_it(
    refund, teams, admin, senior, reviewer, colleague, third, auditor
):
    save_team(admin, teams["Seniors"], senior, colleague, third, auditor)
    review = refund(9000)
    senior.post(f"runs/{review.run_id}/grants", people=["reviewer-1", "reviewer-2"]).expect(200)
    route = f"reviews/{review.review_id}/handover"

    for name in ("reviewer-1", "reviewer-3", "auditor-1", "senior-1", "nobody"):
        assert senior.post(route, to=name).refusal == (400, "invalid")
    assert reviewer.post(route, to="reviewer-2").refusal == (403, "not_in_team")
    offered = re.findall(
        r'<option value="([^"]+)"', senior.client.get(f"{address(review)}hand-over/").text
    )
    assert offered == ["reviewer-2"]
    assert senior.post(route, to=" Reviewer-2 ").assignee == "reviewer-2"


def flagged(admin):
    watch_shortages()
    has_banner = BANNER in words(admin.client.get("/admin/people/"))
    teams = re.findall(f"{BANNER} that wait for ([^.]+)", words(admin.client.get("/admin/teams/")))
    assert has_banner == bool(teams)
    return teams


def test_admins_are_told_once_when_the_last_member_leaves(
    refund, mail, tenant, teams, admin, senior, reviewer
):
    review = refund(9000, abroad=True)
    assert "admin-1" not in mail()

    remove_person(senior.row, tenant, actor=admin.row)

    assert mail().keys() == {"admin-1"}
    assert not mail()
    assert flagged(admin) == ["Seniors"]
    assert "Nobody is able to approve this" in read(reviewer, review)
    save_team(admin, teams["Seniors"], reviewer)
    assert flagged(admin) == []


def test_four_eyes_with_too_few_members_is_flagged(refund, teams, admin, senior, colleague):
    review = refund(90000)
    assert flagged(admin) == ["Seniors"]
    senior.approve(review).expect(201)
    assert flagged(admin) == ["Seniors"]

    save_team(admin, teams["Seniors"], colleague)
    assert flagged(admin) == []


def test_a_restricted_run_is_flagged_like_any_other_and_not_named(
    refund, admin, reviewer, colleague, senior
):
    def teams_page():
        assert flagged(admin) == ["Seniors"]
        return words(admin.client.get("/admin/teams/"))

    too_few = refund(90000)
    for_an_open_run = teams_page()
    senior.reject(too_few).expect(201)
    secret = refund(9000)
    assert flagged(admin) == []

    reviewer.post(f"runs/{secret.run_id}/grants", people=["reviewer-2"]).expect(200)

    assert teams_page() == for_an_open_run


def test_a_review_without_a_team_is_flagged_too(tenant, admin, run, reviewer, colleague):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)
    reviewer.stop(run).expect(200)
    reviewer.ask(run).expect(201)
    assert flagged(admin) == []

    remove_person(colleague.row, tenant, actor=admin.row)

    assert flagged(admin) == ["any reviewer"]
