from datetime import timedelta

import time_machine
from django.utils import timezone

from checkpoints.models import Checkpoint, Job, Run
from records.models import Verification
from records.tasks import verify_logs

PAGE = "/log/verification/"
BANNER = "The record is damaged."


def test_each_log_is_verified_once_a_day_and_an_abandoned_check_is_taken_up(tenant):
    ours = Verification.objects.filter(log=tenant.log).ended()
    verify_logs()
    verify_logs()
    assert ours.count() == 1

    Verification.objects.create(log=tenant.log, touched_at=timezone.now())
    verify_logs()
    assert ours.count() == 1
    for hours, count in ((1, 2), (26, 3)):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            verify_logs()
        assert ours.count() == count
    assert tenant.stream.entries.filter(event="log.verified").count() == 3


def test_the_log_page_shows_the_last_seal_and_verifies_on_request(story, auditor):
    before = auditor.client.get("/log/").text
    assert "entries sealed" in before
    assert "Not verified yet" in before

    assert "Waiting for a worker" in auditor.client.post(PAGE, follow=True).text
    assert auditor.post("tenants/retail/verification").expect(202).under_way
    verify_logs()

    assert "The record is whole" in auditor.client.get("/log/").text
    assert auditor.get("tenants/retail/verification").whole is True


def test_damage_is_a_banner_for_auditors_and_admins_until_it_is_put_right(
    story, auditor, admin, reviewer, outsider
):
    def warned():
        people = (auditor, admin, reviewer, outsider)
        return [BANNER in each.client.get("/accounts/profile/").text for each in people]

    changed = Checkpoint.objects.filter(id=story.checkpoint)
    changed.update(label="Nothing applied")
    verify_logs()
    assert warned() == [True, True, False, False]
    assert story.checkpoint in auditor.client.get(PAGE).text
    assert story.checkpoint not in admin.client.get(PAGE).text

    changed.update(label="Rules applied")
    admin.client.post(PAGE)
    verify_logs()
    assert warned() == [False] * 4


def test_damage_to_a_restricted_run_is_named_only_to_those_with_a_grant(story, auditor, reviewer):
    Checkpoint.objects.filter(run=story.secret).update(label="Nothing to see")
    Job.objects.filter(id=story.job).update(resumes_approved=True)
    verify_logs()
    # The job stays visible, with its damage, for as long as one of its runs does.
    [named] = auditor.get("tenants/retail/verification").damage
    assert (story.job in named.text, story.secret in named.text) == (True, False)
    for run in Run.objects.filter(job_items__job=story.job, restricted=False):
        reviewer.post(f"runs/{run.id}/grants", people=["reviewer-2"]).expect(200)

    told = auditor.get("tenants/retail/verification")
    assert (told.whole, told.damage) == (False, [])
    page = auditor.client.get(PAGE).text
    assert "Not all of it can be shown here" in page
    assert not any(name in page for name in (story.secret, story.job, "sar-1"))
    assert all(name in reviewer.client.get(PAGE).text for name in (story.job, "sar-1"))
