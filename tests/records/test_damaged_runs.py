"""A run in which verification found damage carries a warning wherever it is shown."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from audit.actors import SYSTEM
from audit.database import drop_triggers
from checkpoints.models import Decision, Run
from checkpoints.web.damage_warnings import HEADER
from records.checks import schedule
from records.models import Verification
from records.services import verification
from tests import cast
from tests.access.world import MARKER, make_callers, make_world
from tests.workbench.crawl import api_addresses, crawl, page_addresses

WARNING = "differs from its log"


def verify(tenant, **more):
    return verification.verify(Verification(log=tenant.log, **more), actor=SYSTEM)


def is_warned(person, run):
    return WARNING in person.client.get(f"/runs/{run.run_id}/").text


@pytest.fixture
def forged(tenant, agent, reviewer, colleague, run):
    """An approval by `reviewer`, which the table says was `colleague`'s."""
    claim = agent.claim(run, "refund", amount=900)
    reviewer.approve(claim.review).expect(201)
    drop_triggers()
    Decision.objects.update(person=colleague.row)
    verify(tenant)
    return claim


def test_whatever_shows_a_damaged_run_warns_of_it(tenant, other_tenant):
    callers = make_callers(tenant, other_tenant)
    world = make_world(tenant, callers)
    officer = cast.Person(tenant, "officer-1", "reviewer", "auditor", "admin", "reveal")
    officer.row.is_operator = True
    officer.row.save()
    tenant.runs.update(damaged_at=timezone.now())
    reviewer = callers["reviewer"].client
    # A selection is open only to whoever made it.
    starts = page_addresses(world)
    own = [each for each in starts if world["selection_id"] in each]
    starts = [each for each in starts if "/selections/" not in each]
    signs = [MARKER, *map(str, tenant.runs.values_list("id", flat=True))]

    visits = [*crawl(officer.client, starts), *crawl(reviewer, own, follow=False)]
    # A pack was checked against the log when it was made, and a population is nothing but ids.
    showing = [
        each
        for each in visits
        if "#" not in each.address
        and "/population/" not in each.address
        and any(sign in each.body for sign in signs)
    ]
    unwarned = [
        each.address
        for each in showing
        if "that Waypost did not make" not in each.body
        and "WARNING: the run" not in each.body
        and (each.kind in ("text/html", "text/csv") or not _is_marked(officer.client, each.address))
    ]
    for address in api_addresses(world):
        answer = reviewer.get(address)
        if MARKER.encode() in answer.getvalue() and HEADER not in answer:
            unwarned.append(address)

    assert not unwarned, "\n".join(unwarned)
    assert {"text/html", "text/csv", "application/json"} <= {each.kind for each in showing}
    assert len({urlsplit(each.address).path for each in showing}) > 40


def _is_marked(client, address):
    answer = client.get(address)
    return HEADER in answer and "DAMAGED-" in answer.get("Content-Disposition", "DAMAGED-")


def test_a_forged_approver_comes_with_a_warning_and_other_runs_with_none(
    forged, agent, reviewer, run
):
    other, page = agent.start("alert-2", "u-18"), f"/runs/{run.run_id}/"

    for address in (
        *(page, f"{page}?whole=1", f"{page}?format=csv", f"{page}user/access-report/"),
        *(f"/reviews/{forged.review.review_id}/", f"/actions/{forged.action_id}/"),
        *("/runs/", "/oversight/", "/oversight/?format=csv"),
    ):
        assert WARNING in reviewer.client.get(address).text, address
    assert (reviewer.run(run).damaged, reviewer.review(forged.review).run_damaged) == (True, True)
    assert reviewer.get(f"actions/{forged.action_id}").run_damaged
    assert (is_warned(reviewer, other), reviewer.run(other).damaged) == (False, False)

    export = reviewer.post(f"runs/{run.run_id}/exports").expect(202)
    cast.do_jobs()
    assert reviewer.get(f"jobs/{export.job_id}").status == "failed"


def test_no_approval_is_given_or_used_until_the_run_passes_again(
    forged, tenant, agent, reviewer, run
):
    waiting, unwanted = (agent.claim(run, name).review for name in ("block", "close"))

    assert agent.claim(run, "refund", amount=900).refusal == (409, "run_damaged")
    assert reviewer.approve(waiting).refusal == (409, "run_damaged")
    assert reviewer.edit(waiting, amount=1).refusal == (409, "run_damaged")
    reviewer.reject(unwanted).expect(201)

    Decision.objects.filter(kind="approve").update(person=reviewer.row)
    assert is_warned(reviewer, run)
    assert verify(tenant).damage == []
    assert not is_warned(reviewer, run)
    assert agent.claim(run, "refund", amount=900).status == "go"
    reviewer.approve(waiting).expect(201)


def test_a_check_that_breaks_off_clears_nothing(forged, tenant, reviewer, run, monkeypatch):
    def breaking(*arguments, **options):
        raise ValueError

    monkeypatch.setattr(verification, "log_findings", breaking)
    verify(tenant)

    assert is_warned(reviewer, run)


def test_removing_the_warning_is_noticed_even_with_the_change_undone(forged, tenant, reviewer):
    Decision.objects.update(person=reviewer.row)
    Run.objects.update(damaged_at=None)
    Verification.objects.all().delete()

    [(finding, _)] = verify(tenant, is_full=False).damage

    assert "warning of damage was removed" in finding
    assert verify(tenant).damage == []


def test_the_daily_check_cannot_be_steered_past_a_run_that_was_found_damaged(
    story, tenant, reviewer, colleague, monkeypatch
):
    monkeypatch.setattr(schedule, "FEW_ENTRIES", 0)
    verify(tenant)
    assert not verify(tenant, is_full=False).is_full
    Decision.objects.update(created_at=timezone.now() - timedelta(days=9))
    verify(tenant).delete()
    marked = set(Run.objects.damaged())
    Run.objects.update(damaged_at=None)

    assert verify(tenant, is_full=False).is_full
    assert set(Run.objects.damaged()) == marked != set()


def test_it_tells_nothing_to_those_who_may_not_see_the_run(
    forged, reviewer, colleague, third, outsider, run
):
    reviewer.post(f"runs/{run.run_id}/grants", people=["reviewer-2"]).expect(200)

    assert is_warned(colleague, run)
    for person in (third, outsider):
        for address in ("/", "/runs/", "/log/", "/oversight/", f"/runs/{run.run_id}/"):
            text = person.client.get(address).text
            assert WARNING not in text, address
            assert "that you may see, so" not in text, address
        assert HEADER not in person.get("runs").response
