import re
from uuid import UUID

import pytest

from audit.refusals import Invalid
from checkpoints.models import Job, JobItem, Sample, SavedSelection
from checkpoints.oversight.random_draw import draw
from checkpoints.search.queries.selections import Match, Source, select
from checkpoints.search.services.selections import forget_old_selections
from tests.cast import do_jobs
from tests.evidence.packs import erase, pack_of, report_in, runs_in
from tests.pages.counting import queries_for
from tests.pages.filling import words
from tests.records.story import damage
from tests.selections.steps import match, outcomes, previewed, restrict, send

ACTS = ("hold", "export", "sample", "stop", "rollback")


@pytest.fixture
def runs(agent):
    return [agent.start(f"chat-{letter}") for letter in "abcd"]


def ids(*runs):
    return [run.run_id for run in runs]


@pytest.mark.parametrize("act", ACTS)
def test_a_run_that_is_erased_or_restricted_since_the_preview_is_left_out_without_a_sign(
    runs, reviewer, colleague, third, act
):
    address = previewed(reviewer, act, *(match(run, 2) for run in runs))
    seen = reviewer.client.get(address)
    erase(runs[0])
    restrict(third, runs[1])

    again = words(reviewer.client.get(address))
    result = words(reviewer.client.get(send(reviewer, address, seen, size=4)))

    assert "You selected 4 runs" in words(seen)
    assert "You selected 2 runs" in again
    for text in (again, result):
        assert [run.name in text for run in runs] == [False, False, True, True]
        assert "4 runs" not in text
    taken = Sample.objects.get().drawn if act == "sample" else JobItem.objects
    assert {str(each.run_id) for each in taken.all()} == set(ids(*runs[2:]))
    assert damage() == ""


@pytest.mark.parametrize("act", ACTS)
def test_a_selection_with_no_run_left_does_nothing(run, reviewer, act):
    address = previewed(reviewer, act, match(run, 2))
    erase(run)

    typed = {"reason": "Asked", "size": 1, "previewed_at": run.created_at}
    assert "No run is selected" in words(reviewer.client.post(address, typed))
    assert not Job.objects.exists()
    assert not Sample.objects.exists()


@pytest.mark.parametrize("act", ACTS)
def test_a_preview_takes_no_more_queries_for_more_runs(runs, reviewer, act):
    few, many = (
        previewed(reviewer, act, *(match(run, 2) for run in some)) for some in (runs[:1], runs)
    )

    assert queries_for(reviewer, few) == queries_for(reviewer, many)


def test_a_selection_opens_only_for_its_maker_and_for_a_day(run, reviewer, colleague, later):
    address = previewed(reviewer, "hold", run)
    assert [each.client.get(address).status_code for each in (reviewer, colleague)] == [200, 404]
    forget_old_selections()
    assert SavedSelection.objects.exists()

    later(hours=25)
    reviewer.client.force_login(reviewer.row)

    assert reviewer.client.get(address).status_code == 404
    forget_old_selections()
    assert not SavedSelection.objects.exists()


def test_a_list_is_read_no_further_than_the_limit(tenant, reviewer):
    results = (Match(UUID(int=number)) for number in range(100))

    with pytest.raises(Invalid, match="up to 3 runs"):
        select(tenant, reviewer.row, Source.SEARCH, results, limit=3)

    assert next(results).run_id.int == 4


def test_a_pack_names_a_reference_as_missing_once_its_run_is_hidden(
    runs, auditor, colleague, third
):
    references = {"R-1": ids(runs[0]), "R-2": ids(runs[1]), "R-404": []}
    address = previewed(auditor, "export", *runs[:2], source=Source.LIST, references=references)
    restrict(third, runs[1])

    report = report_in(auditor.client.get(f"{send(auditor, address)}pack/").getvalue())

    assert "References found:</b> R-1<" in report
    assert "References not found:</b> R-2, R-404<" in report


def test_erasing_a_run_erases_the_pasted_list_that_found_it(runs, reviewer):
    for run in runs[:2]:
        previewed(reviewer, "export", run, source=Source.LIST, references={run.name: ids(run)})

    erase(runs[0])

    kept = b"".join(saved.references for saved in SavedSelection.objects.all())
    assert (b"chat-a" in kept, b"chat-b" in kept) == (False, True)


def test_a_sample_of_a_selection_can_be_drawn_again(runs, reviewer, auditor):
    address = send(reviewer, previewed(reviewer, "sample", *runs[:3]), size=2)

    page, sample = words(auditor.client.get(address)), Sample.objects.get()
    population = auditor.client.get(f"{address}population/").text.split()
    assert population == sorted(ids(*runs[:3]))
    drawn = [str(each.run_id) for each in sample.drawn.order_by("position")]
    assert drawn == draw(sample.seed, population, 2)
    assert "Drawn from 3 runs, selected from a search’s results" in page
    assert "give these same runs" in page
    Sample.objects.update(source="")
    assert "source" in damage()


def test_the_api_takes_a_list_of_ids_and_passes_over_those_it_may_not_see(
    runs, agent, reviewer, colleague, third
):
    restrict(third, runs[0])
    agent.finish(runs[3])
    given, seen = [*ids(*runs, runs[1]), str(UUID(int=1))], ids(*runs[1:])

    assert runs_in(pack_of(reviewer, run_ids=given)) == set(seen)
    sample = reviewer.post("tenants/retail/samples", run_ids=given, size=2).expect(201)
    assert sample.run_ids == draw(sample.seed, seen, 2)
    body = {"operation": "stop", "run_ids": given}
    preview = reviewer.post("tenants/retail/bulk-jobs/previews", **body).expect(200)
    assert preview.left_out == [{"run_id": runs[3].run_id, "why": "It has finished."}]
    body |= {"previewed_at": preview.previewed_at, "reason": "Bad"}
    third.approve_job(reviewer.post("tenants/retail/bulk-jobs", **body).expect(202)).expect(200)
    do_jobs()
    assert [third.run(run).status for run in runs] == ["running", "stopped", "stopped", "finished"]


def test_the_api_refuses_ids_that_are_too_many_or_mixed_with_filters(runs, reviewer, settings):
    def preview(**body):
        return reviewer.post("tenants/retail/bulk-jobs/previews", **body)

    given = ids(*runs)
    assert preview(operation="stop", run_ids=[]).runs == []
    assert preview(operation="stop", run_ids=given, agent="fraud-triage").http == 400
    assert preview(operation="stop", before=given).http == 400
    assert preview(operation="rollback", run_ids=given).http == 400
    assert reviewer.post("tenants/retail/exports", run_ids=given, case="FR-1").http == 400
    assert reviewer.post("tenants/retail/exports", run_ids=[]).refusal == (409, "nothing_selected")
    settings.MAX_BULK_RUNS = 3
    assert "up to 3 runs" in preview(operation="stop", run_ids=given).expect(400).detail


def test_a_list_hands_over_its_ticked_rows_or_all_and_no_later_run(runs, agent, reviewer):
    first, *_ = re.findall(r'name="ticked" value="([^"]+)"', reviewer.client.get("/runs/").text)
    ticked = reviewer.client.post("/runs/", {"act": "hold", "ticked": first}).url
    everything = reviewer.client.post("/runs/", {"act": "stop"}).url

    agent.start("later")

    assert list(outcomes(reviewer, send(reviewer, ticked))) == ids(runs[-1])
    assert list(outcomes(reviewer, send(reviewer, everything))) == ids(*runs)


def test_a_list_refuses_too_many_runs_a_broken_tick_and_an_auditors_stop(
    runs, reviewer, auditor, settings
):
    settings.MAX_PACK_RUNS = 3

    too_many = reviewer.client.post("/runs/", {"act": "export"})

    assert (too_many.status_code, "up to 3 runs" in too_many.text) == (400, True)
    assert reviewer.client.post("/runs/", {"act": "hold", "ticked": "x"}).status_code == 400
    assert auditor.client.post("/runs/", {"act": "stop"}).status_code == 403
    assert not SavedSelection.objects.exists()
