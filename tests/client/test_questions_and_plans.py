from waypost_client import ActionFailed


def asking(run):
    return [run.ask(" Is the customer travelling?\n"), run.ask("Is the customer travelling?")]


def test_each_question_gets_its_own_answer(waypost, drive, work, officers):
    first = drive(asking)
    assert (first.status, first.review.question) == ("waiting", "Is the customer travelling?")
    assert drive(asking).review.review_id == first.review.review_id
    officers.decide(first.review, "respond", answer="No")
    [second] = work(asking)
    officers.decide(second.review, "approve")

    assert [each.result for each in work(asking)] == [["No", None]]


def test_a_question_is_asked_again_after_a_rollback(drive, work, officers):
    def agent(run):
        return run.ask("Travelling?")

    officers.decide(drive(agent).review, "respond", answer="No")
    [done] = work(agent)
    officers.decide(officers.roll_back(done.run, 1), "approve")
    [again] = work(agent)
    officers.decide(again.review, "respond", answer="Yes")

    assert [done.result, *(each.result for each in work(agent))] == ["No", "Yes"]


def test_an_answer_is_never_given_to_another_question(drive, work, officers):
    officers.decide(drive(lambda run: run.ask("Refund 10?")).review, "respond", answer="Yes")

    [outcome] = work(lambda run: run.ask("Refund 9,000?"))

    assert (outcome.status, outcome.review.question) == ("waiting", "Refund 9,000?")


def test_a_long_pasted_question_gets_its_answer(drive, work, officers):
    def agent(run):
        return run.ask("The customer wrote:\r\n" + "Help \ud83d " * 100)

    officers.decide(drive(agent).review, "respond", answer="Call them")

    assert [each.result for each in work(agent)] == ["Call them"]


def test_a_rejected_question_stops_the_run(drive, officers):
    officers.decide(drive(asking).review, "reject")

    assert drive(asking).status == "stopped"


def statuses(outcome):
    return [item.status for item in outcome.run.plan]


def test_steps_tick_the_plan_off_and_replays_add_nothing(waypost, drive, work, officers, bank):
    def agent(run):
        run.plan(["Checked", "Paid"])
        run.step("Checked", int)
        run.plan(["Checked", "Paid", "Checked", {"step": "Escalated", "status": "skipped"}])
        run.act("pay", bank.pay, label="Paid")
        run.step("Checked", int)

    waiting = drive(agent)
    assert statuses(waiting) == ["done", "pending", "pending", "skipped"]
    assert drive(agent).run.head_id == waiting.run.head_id
    officers.decide(waiting.review, "approve")

    assert statuses(*work(agent)) == ["done", "done", "done", "skipped"]


def test_a_failed_action_shows_on_the_plan_until_a_retry_succeeds(waypost, drive, work, bank):
    def agent(run):
        run.plan(["Paid"])
        run.act("free", bank.pay, label="Paid")

    bank.faults = [ActionFailed("Busy")]
    failed = drive(agent)
    waypost.retry(failed.run.run_id)

    assert (statuses(failed), statuses(*work(agent))) == (["failed"], ["done"])
