from datetime import timedelta

import pytest
from django.utils import timezone

from audit.models import Entry
from checkpoints.control.services.finish import wake_run
from checkpoints.gate.services.reviews import ask_to_resume
from checkpoints.models import Action, Checkpoint, Review, Run, RunTag
from tenants.models import AgentRole
from tenants.services.agents import set_suspended
from tenants.services.keys import revoke_key
from tests.cast import Fields, do_jobs
from waypost.demo import chats
from waypost.demo.live import take_a_turn


def test_an_edit_is_what_the_agent_does(reviewer):
    run = reviewer.find("DS-40152")
    [review] = reviewer.pending(run)
    reviewer.edit(review, **{**review.action.params, "amount_eur": 600}).expect(201)

    take_a_turn()

    assert reviewer.run(run).status == "finished"
    assert reviewer.state(run).refund_eur == 600


def test_after_a_rejection_the_card_stays_active_and_no_sms_goes_out(reviewer):
    run = reviewer.find("FR-88213")
    reviewer.reject(*reviewer.pending(run)).expect(201)

    take_a_turn()

    assert reviewer.state(run).card_status == "active"
    assert [step.status for step in reviewer.run(run).plan][-2:] == ["done", "skipped"]
    assert not Action.objects.filter(run=run.run_id, released_at__isnull=False).exists()


def test_an_answer_reaches_the_state(reviewer):
    run = reviewer.find("LN-7240")
    reviewer.decide(*reviewer.pending(run), "respond", answer="The form").expect(201)

    take_a_turn()

    assert reviewer.state(run).officer_on_income == "The form"
    assert reviewer.run(run).status == "finished"


@pytest.mark.parametrize("happened", [True, False])
def test_a_refund_of_unknown_outcome_is_tried_again_only_if_it_did_not_happen(reviewer, happened):
    run = reviewer.find("DS-40147")
    refunds = Action.objects.filter(run=run.run_id)
    reviewer.report(Fields(action_id=refunds.get().id), ok=happened).expect(200)

    take_a_turn()

    assert reviewer.run(run).status == "finished"
    assert refunds.count() == (1 if happened else 2)


@pytest.mark.parametrize("case", ["FR-61507", "DS-39920", "DS-40066", "LN-7188"])
def test_a_finished_case_goes_on_after_a_rollback_and_repeats_no_action(reviewer, colleague, case):
    run = reviewer.find(case)
    released = Action.objects.filter(run=run.run_id, released_at__isnull=False)
    before = [Fields(action_id=str(action.id)) for action in released]
    colleague.roll_back(run, to=1, acknowledge=before).expect(202)
    do_jobs()

    while pending := reviewer.pending(run):
        reviewer.approve(*pending).expect(201)
        take_a_turn()

    assert reviewer.run(run).status == "finished"
    assert released.all().count() == max(len(before), 1)


def test_every_open_case_finishes_once_people_have_done_their_part(bank, reviewer, colleague):
    set_suspended(bank.lending, "loan-servicer-pilot", False, actor=bank.admin, reason="Checked")
    for run in Run.objects.filter(status=Run.Status.FAILED):
        reviewer.retry(Fields(run_id=run.id)).expect(200)
    for run in Run.objects.filter(status=Run.Status.STOPPED):
        ask_to_resume(run, actor=bank.second, summary="Go on")
    for action in Action.objects.filter(status=Action.Status.RELEASED):
        reviewer.report(Fields(action_id=action.id)).expect(200)
    for run in Run.objects.filter(status=Run.Status.RUNNING):
        wake_run(run, actor=bank.first)
    seeded = Run.objects.filter(id__in=list(Run.objects.values_list("id", flat=True)))

    for _ in range(3):
        for review in Review.objects.pending():
            person = colleague if review.assignee or bank.first.id in review.involved else reviewer
            person.approve(Fields(review_id=review.id, digest=review.digest)).expect(201)
        take_a_turn()

    ended = (Run.Status.FINISHED, Run.Status.ERASED)
    assert [run.name for run in seeded.exclude(status__in=ended)] == []


def test_a_new_alert_comes_only_when_the_queue_runs_low_and_not_at_once_again(reviewer):
    new = Run.objects.filter(created_at__gt=timezone.now() - timedelta(seconds=30))
    take_a_turn()
    assert not new.exists()

    for review in Review.objects.pending():
        reviewer.stop(Fields(run_id=review.run_id)).expect(200)
    take_a_turn()
    take_a_turn()

    assert Review.objects.pending().get().run == new.get()


def test_an_agent_that_may_not_work_does_not_fill_the_log_with_refusals(bank):
    AgentRole.objects.filter(tenant=bank.retail).update(tools=[])
    entries = Entry.objects.count()

    take_a_turn()

    assert Entry.objects.count() == entries


def test_a_revoked_key_does_no_more_work(bank, reviewer):
    run = reviewer.find("DS-40152")
    reviewer.approve(*reviewer.pending(run)).expect(201)
    revoke_key(bank.retail, bank.keys["dispute-resolver"].id, actor=bank.admin)

    take_a_turn()

    assert reviewer.run(run).ready


def chat(reviewer, name):
    [run] = reviewer.get("runs", run=name).expect(200).results
    return run


def last_words(reviewer, run):
    assert reviewer.run(run).status == "finished"
    return reviewer.state(run).messages[-1].content


def test_the_chat_agent_sends_nothing_but_messages_and_claims(reviewer):
    runs = Run.objects.filter(agent__name=chats.AGENT)
    actions = Action.objects.filter(run__in=runs)
    labels = {each.label for each in Checkpoint.objects.filter(run__in=runs, seq__gt=1)}

    assert not RunTag.objects.filter(run__in=runs).exists()
    assert labels == {action.summary for action in actions} == {""}
    assert {action.status for action in actions} == {"done", "failed", "waiting", "denied"}
    assert list(reviewer.state(chat(reviewer, chats.WRONG_CHAT))) == ["messages"]


def correct_the_account(person, review):
    return person.edit(review, **{**review.action.params, "account_id": "AC-731904"})


@pytest.mark.parametrize(
    ("decide", "words"),
    [
        (lambda person, review: person.approve(review), "468.00 EUR is on its way"),
        (correct_the_account, "on its way to account AC-731904"),
        (lambda person, review: person.reject(review), "I could not do that"),
    ],
)
def test_the_agent_tells_the_user_what_came_of_a_decision(reviewer, decide, words):
    run = chat(reviewer, chats.WRONG_CHAT)
    decide(reviewer, *reviewer.pending(run)).expect(201)

    take_a_turn()

    assert words in last_words(reviewer, run)


@pytest.mark.parametrize("to", [1, 12])
def test_a_summarised_chat_goes_on_after_a_rollback_and_repeats_nothing(reviewer, colleague, to):
    run = chat(reviewer, "chat-6820")
    before, actions = reviewer.state(run), Action.objects.filter(run=run.run_id)
    colleague.roll_back(run, to=to, acknowledge=[Fields(action_id=str(actions.get().id))])
    do_jobs()
    reviewer.approve(*reviewer.pending(run)).expect(201)

    take_a_turn()

    assert before.messages[1].content.startswith("Summary")
    assert last_words(reviewer, run) == "Your daily limit is now 2000 EUR."
    assert (reviewer.state(run), actions.count()) == (before, 1)


def test_of_the_waiting_chats_only_the_wrong_one_has_a_warning(reviewer):
    warnings = {}
    for action in Action.objects.filter(run__agent__name=chats.AGENT, status="waiting"):
        grounds = reviewer.get(f"actions/{action.id}/grounds").expect(200)
        warnings[action.run.name] = [(each.code, each.path) for each in grounds.warnings]

    assert warnings.pop(chats.WRONG_CHAT) == [("no_source", "/account_id")]
    assert list(warnings.values()) == [[], [], []]
