"""What the asker and the approver of an erasure or a retention are told is what then goes."""

from datetime import date

from django.utils import timezone

from checkpoints.models import Hold, Job, QualityMark, ReplayCase, Run, RunTag, SampledRun
from checkpoints.oversight.services import draw_sample, mark_run
from records.models import Pack
from records.tasks import apply_retention, finish_erasures
from tenants.models import AgentKey
from tests import cast
from tests.cast import do_jobs
from tests.erasure.steps import (
    answers,
    ask_for,
    ask_for_run,
    counts,
    hold,
    hold_all,
    preview,
    release,
    said,
)
from tests.erasure.test_retention import ago
from tests.pages.editing import edit
from tests.pages.filling import fields, words
from tests.records.story import damage
from tests.replays.steps import refunded, start_replay

SECRET = "Qv7-tiger-Lm92xw"


def stock():
    """How much there is of everything that an erasure destroys."""
    runs = Run.objects.exclude(status="erased")
    return {
        "runs": runs.count(),
        "packs": Pack.objects.filter(removed="").count(),
        "replay_cases": ReplayCase.objects.count(),
        "sampled_runs": SampledRun.objects.filter(run__in=runs).count(),
        "quality_marks": QualityMark.objects.count(),
        "released_holds": Hold.objects.exclude(released_at=None).count(),
        "shared_reasons": Job.objects.exclude(own_stream=None).exclude(kind="erasure").count(),
        "pinned_keys": AgentKey.objects.filter(user_id="u-17").count(),
    }


def gone_since(before):
    return {kind: before[kind] - left for kind, left in stock().items()}


def export(person, **body):
    person.post("tenants/retail/exports", reason="For the regulator", **body).expect(202)
    do_jobs()


def sample_all(person):
    days = {"first_day": date(2020, 1, 1), "last_day": timezone.localdate()}
    for drawn in draw_sample(person.tenant, actor=person.row, size=50, **days).drawn.all():
        mark_run(drawn, actor=person.row, passed=True, reason="Sound")


def test_all_that_goes_was_said_in_the_same_words_to_both_people(
    agent, reviewer, colleague, revealer
):
    claim = refunded(agent, "paid", user_id="u-17", tags={"customer": "C-1", "case": "FR-1"})
    agent.start("joint", tags={"customer": ["C-1", "C-2"]})
    stays = agent.start("stays", "u-2", tags={"customer": "C-3", "case": "FR-1"})
    cast.Agent(agent.row, "u-17")
    sample_all(reviewer)
    start_replay(revealer, claim).take()
    for held in (
        hold(reviewer, claim.run),
        *(
            hold_all(reviewer, *on)
            for on in [
                ("case", "FR-1"),
                ("customer", "C-2"),
                ("user_id", "u-17"),
                ("customer", "C-3"),
            ]
        ),
    ):
        release(reviewer, held).expect(200)
    export(reviewer, case="FR-1")
    export(reviewer, customer="C-3")
    before, told = stock(), preview(reviewer, "user_id", "u-17").description

    page = reviewer.client.post(
        "/erasures/new/", {"scope": "user_id", "reference": "u-17"}, follow=True
    )
    job = reviewer.client.post("/erasures/new/", fields(page) | {"reason": "Art. 17"}).url
    second = colleague.client.get(job)
    assert said(told) in words(page)
    assert said(told) in words(second)
    assert colleague.get(f"{job.strip('/')}/description").points == told.points
    colleague.client.post(job, fields(second) | {"answer": "approve"})
    do_jobs()
    finish_erasures()

    promised, gone = counts(told), gone_since(before)
    promised["packs"] += promised["quoting_packs"]
    assert gone == {kind: promised[kind] for kind in gone}
    assert (gone["runs"], gone["packs"], gone["released_holds"]) == (3, 2, 4)
    assert "The record of the customers “C-1” and “C-2”" in said(told)
    assert set(RunTag.objects.filter(name="customer").values_list("value", flat=True)) == {"C-3"}
    assert answers(reviewer, stays) == [200]
    assert colleague.get(f"{job.strip('/')}/description").http == 404
    assert damage() == ""


def test_erasing_one_of_two_customers_says_that_the_others_record_goes(agent, reviewer, colleague):
    joint = agent.start(tags={"customer": ["C-1", "C-2"]})
    job = ask_for(reviewer, "customer", "C-1")

    asked = reviewer.client.get(f"/runs/{joint.run_id}/erase/?what=customer-1")
    for page in (asked, colleague.client.get(job.url)):
        assert "The record of the customer “C-2” in 1 run goes too" in words(page)
        assert "The record of the customer “C-1”" not in words(page)


def test_erasing_a_fork_says_that_its_original_goes(agent, run, reviewer, colleague):
    fork, _ = (agent.fork(agent.checkpoint(run, 1), name) for name in ("what-if", "other"))
    job = ask_for_run(reviewer, fork)

    asked = words(reviewer.client.get(f"/runs/{fork.run_id}/erase/"))
    by_api = said(reviewer.get(f"runs/{fork.run_id}/erasure").description)
    for text in (asked, words(colleague.client.get(job.url)), by_api):
        assert "For the fork “what-if”, 3 runs would be erased." in text
        assert "The original run “alert-1” is erased too" in text
        assert "The fork “other” is erased too" in text
    assert "This fork, with the run that it was made from" in asked


def test_a_reference_of_another_kind_or_spelling_is_named(agent, reviewer, colleague):
    run = agent.start(tags={"customer": "C-1", "case": "FR-1"})
    agent.start("other", "U-17x")
    agent.start("alike", "u-17X")

    for scope, typed, hint in [
        ("case", "c-1", "“C-1” is a customer, not a case, with 1 run that this does not erase."),
        ("customer", "u-17", "“u-17” is a user, not a customer"),
        ("user_id", "FR-1", "“FR-1” is a case, not a user"),
        ("case", "FR - 1", "“FR-1” is another case"),
        ("user_id", "U-17x", "“u-17X” is another user"),
        ("user_id", "U-17", "No user is spelled “U-17”, so this is for “u-17”."),
        ("case", "fr-1", "Runs spell it “FR-1”. That is the same case."),
        ("case", "alert-1", "This is the name or id of 1 run"),
        ("case", run.run_id, "This is the name or id of 1 run"),
        ("case", "FR-2", "For the case “FR-2”, no run that you can see would be erased."),
    ]:
        assert hint in said(preview(reviewer, scope, typed).description)
    job = ask_for(reviewer, "case", "C-1")
    assert "is a customer, not a case" in words(colleague.client.get(job.url))


def test_no_preview_confirms_a_guess_at_a_masked_reference(agent, reviewer, revealer):
    run = agent.start(user_id=SECRET, tags={"customer": ["C-1", SECRET]})
    agent.save(run, {"password": SECRET}).expect(201)
    cast.Agent(agent.row, SECRET)
    assert SECRET not in said(preview(reviewer, "customer", "C-1").description)
    hold_all(revealer, "user_id", SECRET)

    def learned(guess):
        told = []
        for scope in ("user_id", "customer", "case"):
            erasure = preview(reviewer, scope, guess)
            held = reviewer.post("tenants/retail/holds/previews", scope=scope, reference=guess)
            early = ask_for(reviewer, scope, guess, previewed_at="2001-01-01T00:00:00Z")
            page = reviewer.client.get(early.expect(202).url)
            told += [
                said(erasure.description),
                erasure.pinned_keys,
                said(held),
                page.text.count("<"),
            ]
        return str(told).replace(guess, "")

    assert learned(SECRET) == learned("Qv7-tiger-Lm92xx")


def test_no_description_hints_at_a_restricted_run(agent, reviewer, colleague, auditor):
    seen = agent.start(tags={"customer": "C-1", "case": "FR-1"})

    def told():
        subjects = [
            {"scope": scope, "reference": each}
            for scope in ("case", "customer")
            for each in ("C-1", "C-2")
        ]
        return [
            *(preview(reviewer, **each).description for each in subjects),
            *(reviewer.post("tenants/retail/holds/previews", **each).points for each in subjects),
            reviewer.get(f"runs/{seen.run_id}/erasure").description,
        ]

    before = told()
    secret = agent.start("sar-1", tags={"customer": ["C-1", "C-2"], "case": "FR-1"})
    colleague.post(f"runs/{secret.run_id}/grants", people=["auditor-1"]).expect(200, 201)
    export(colleague, case="FR-1")

    assert told() == before


def test_a_retention_destroys_what_both_people_were_told(agent, admin, reviewer, revealer):
    with ago(100):
        claim, held = refunded(agent), agent.start("held")
    young = agent.start("young")
    hold(reviewer, held)
    start_replay(revealer, claim)
    export(reviewer, user_id="u-17")
    told = admin.post("tenants/retail/retention/previews", days=30).description
    page = edit(admin.client, "/admin/retention/", {"days": 30}, follow=True)
    job = admin.put("tenants/retail/retention", days=30, digest=told.digest).expect(202)
    assert said(told) in words(page)
    assert said(told) in words(reviewer.client.get(job.url))
    before = stock()

    reviewer.approve_job(job, digest=told.digest).expect(200)
    do_jobs()
    apply_retention()

    gone = gone_since(before)
    for kind in ("packs", "replay_cases"):
        assert gone[kind] == counts(told)[kind] == 1
    assert gone["runs"] == counts(told)["runs"] + counts(told)["replay_forks"]
    assert answers(reviewer, claim.run, held, young) == [410, 200, 200]
