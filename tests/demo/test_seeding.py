from datetime import timedelta

from django.utils import timezone

from audit.models import Entry, Stream
from checkpoints.models import Action, Decision, Job, Replay, Review, Run, RunTag
from checkpoints.runs.queries.filters import STATUSES
from tests.records.chains import chain_faults
from waypost.demo import made_up, prepare


def test_runs_are_in_every_status(bank):
    runs = Run.objects.with_status_flags()

    assert {run.shown_status for run in runs} == {*STATUSES, Run.Status.ERASED}
    assert any(run.ready for run in runs)
    assert any(run.quiet for run in runs)
    assert {run.tenant.slug for run in runs} == {"retail", "lending"}


def test_every_kind_of_thing_needs_a_person(bank):
    pending = Review.objects.pending()
    actions = Action.objects.needing_a_person()

    assert any(review.approvals_needed == 2 and review.approvals for review in pending)
    assert any(review.question for review in pending)
    assert pending.filter(due_at__lt=timezone.now(), escalated_at__isnull=False).count() == 1
    assert pending.filter(assignee__isnull=False).exists()
    assert pending.filter(rollback__result__isnull=False).exists()
    assert {action.shown_status for action in actions} == {"outcome_unknown", "approved", "done"}
    assert Run.objects.failed_not_dismissed().exists()
    assert Job.objects.filter(status=Job.Status.AWAITING_APPROVAL).exists()


def test_the_past_holds_every_kind_of_decision_and_recovery(bank):
    events = set(Entry.objects.values_list("event", flat=True))
    days = Decision.objects.dates("created_at", "day")
    tags = set(RunTag.objects.values_list("name", flat=True))

    assert set(Decision.objects.values_list("kind", flat=True)) == set(Decision.Kind.values)
    assert {"review.withdrawn", "run.retried", "action.dry_run", "run.note_added"} <= events
    assert Job.objects.get(kind=Job.Kind.BULK_ROLLBACK).status == Job.Status.DONE
    assert tags == {"customer", "case", "source", "rule", "decision", "model", "version"}
    assert len(days) > 15
    assert timezone.now().date() - days[0] >= timedelta(days=365)


def test_a_total_a_record_and_a_denial_each_decided_something(bank):
    def statuses(rule):
        return set(
            Action.objects.filter(rule=rule)
            .exclude(ground="unclear")
            .values_list("status", flat=True)
        )

    assert statuses("Small refunds that add up") == {"rejected"}
    assert statuses("Replacing an active card") == {"failed", "done"}
    assert statuses("No second refund of a charge") == {"denied"}
    assert statuses("A limit above 4000.00 EUR") == {"waiting"}


def test_the_open_proposal_would_free_a_refund_that_was_rejected(bank, reviewer):
    job = Job.objects.get(kind=Job.Kind.POLICY, status=Job.Status.AWAITING_APPROVAL)

    assert "These were two bookings" in reviewer.client.get(job.get_absolute_url()).text


def test_the_chains_are_whole_and_time_runs_forward_until_now(bank):
    times = list(Entry.objects.order_by("id").values_list("at", flat=True))

    assert [fault for stream in Stream.objects.all() for fault in chain_faults(stream)] == []
    assert times == sorted(times)
    assert timedelta() < timezone.now() - times[-1] < timedelta(minutes=15)


def test_the_reference_story_was_interrupted_and_repeated_no_step(reviewer):
    run = reviewer.find("FR-88213")
    steps = reviewer.get("checkpoints", run_id=run.run_id).results

    assert reviewer.events(run).count("run.resumed") == 2
    assert [step.label for step in reversed(steps)] == [
        "Alert received",
        "Transactions and device signals pulled",
        "Fraud rules applied",
        "Recommendation drafted",
    ]
    assert [review.summary for review in reviewer.pending(run)] == ["Block the card ending 4417"]


def test_its_card_numbers_and_ibans_are_masked_and_its_data_is_marked(colleague):
    state = colleague.state(colleague.find("FR-88102", agent="complaint-writer"))

    assert "9314" in state.messages[1].content
    assert made_up.card("9314") not in str(state)
    assert made_up.account(22950) not in str(state)
    assert state.notice == "Made-up demo data"


def test_three_agents_worked_on_one_case(auditor):
    assert len({run.agent for run in auditor.get("runs", case="FR-88102").results}) == 3


def test_the_aml_case_is_hidden_from_the_auditor(colleague, auditor):
    assert auditor.get(f"runs/{colleague.find('AM-12077').run_id}").http == 404


def test_a_finished_replay_shows_a_new_version_repeating_one_rejected_action(auditor):
    replay = auditor.get(f"replays/{Replay.objects.get().id}").expect(200)

    assert (replay.status, replay.version, replay.counts.not_run) == ("done", "rule set 43", 0)
    assert replay.readings.repeats_rejected == replay.readings.follows_edit == 1
    assert "Still does what was rejected" in auditor.client.get(replay.url).text


def test_a_second_start_changes_nothing_and_gives_the_logins(bank):
    entries = Entry.objects.count()

    welcome = prepare()

    assert Entry.objects.count() == entries
    assert all(username in welcome for username in bank.people)
