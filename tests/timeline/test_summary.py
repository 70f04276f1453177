"""A run's summary says what happened, and what holds now."""

from tenants.services.agents import set_suspended
from tests.cast import do_jobs, rule
from tests.pages.runs import in_order, page, read


def summary(person, run):
    return read(person, page(run)).partition("Timeline")[0]


def test_an_edited_amount_is_told_as_it_was_paid(agent, run, reviewer, colleague):
    asked = {"summary": "Refund 1,200.00 EUR", "amount": 1200, "currency": "EUR"}
    reviewer.edit(agent.claim(run, "refund", **asked).review, amount=900.25, currency="EUR")
    for review in colleague.pending(run):
        colleague.approve(review)
    agent.report(agent.claim(run, "refund", **asked))

    in_order(summary(reviewer, run), "“Refund: 900.25 EUR”", "900.25, edited from 1200", "was done")
    assert "1,200.00" not in read(reviewer, page(run))
    assert "“Refund: 900.25 EUR” stays done" in read(
        reviewer, page(run, "rollback/"), to=agent.checkpoint(run, 1).checkpoint_id
    )


def test_failures_and_rejections_are_told_beside_what_was_done(agent, run, reviewer):
    def act(name, key, **report):
        reviewer.approve(agent.claim(run, name, key=key, order_id="W-1042").review)
        agent.report(agent.claim(run, name, key=key, order_id="W-1042"), **report)

    act("cancel", "cancel")
    for key in "abc":
        act("book", key, ok=False, error="No seats")
    reviewer.reject(agent.claim(run, "refund", amount=5).review)

    in_order(
        summary(reviewer, run),
        *("1 action was done, 3 failed and 1 was rejected.", "Done: “Cancel: W-1042”."),
        *("Failed: “Book: W-1042” (3 times).", "Rejected: “Refund: 5”."),
        "reviewer-1 approved 4, rejected 1.",
    )


def test_a_decision_that_was_rolled_back_no_longer_stands(agent, run, reviewer):
    agent.save(run, {"step": 2}, tags={"decision": "wait"})
    agent.save(run, {"step": 3})
    agent.save(run, {"step": 4}, tags={"decision": "refund"})
    reviewer.roll_back(run, 3).expect(202)
    do_jobs()
    in_order(summary(reviewer, run), "rolled back to checkpoint 3", "undid", "What stands is wait")

    reviewer.roll_back(run, 1).expect(202)
    do_jobs()
    assert "No decision stands" in summary(reviewer, run)


def test_a_suspended_agents_run_is_not_ready_for_a_worker(agent, run, reviewer):
    reviewer.approve(agent.claim(run, "pay").review)
    in_order(summary(reviewer, run), "Ready for a worker", "approved, and not yet picked up")

    set_suspended(reviewer.tenant, agent.row.name, True, actor=reviewer.row, reason="It misbehaves")

    in_order(summary(reviewer, run), "Agent suspended", "so the run cannot go on")
    for address in (page(run), "/runs/"):
        assert "Ready for a worker" not in read(reviewer, address)


def test_each_person_is_named_with_the_parameters_that_they_decided_on(
    set_policy, agent, run, reviewer, colleague
):
    set_policy(rule("refund", 2))
    reviewer.edit(agent.claim(run, "refund", amount=1200).review, amount=900).expect(201)
    colleague.edit(*colleague.pending(run), amount=800).expect(201)
    other = agent.start("alert-2")
    review = agent.claim(other, "refund", amount=70, summary="Pay 70 back").review
    reviewer.approve(review).expect(201)
    colleague.edit(review, amount=60).expect(201)

    in_order(
        summary(reviewer, run),
        *("reviewer-1 edited and approved “Refund: 900”", "It was edited afterwards."),
        "reviewer-2 edited and approved “Refund: 800”",
    )
    in_order(summary(reviewer, other), "reviewer-1 approved “Pay 70 back”", "“Refund: 60”")


def test_an_edit_for_another_team_is_not_told_as_an_approval(
    set_policy, admin, agent, run, reviewer, colleague
):
    admin.make_team("Seniors", colleague)
    small, large = ("/amount", "<=", 500), ("/amount", ">", 500)
    set_policy(rule("refund", 1, small), rule("refund", 1, large, team="Seniors"))
    reviewer.edit(agent.claim(run, "refund", amount=5).review, amount=900).expect(201)
    assert "reviewer-1 edited “Refund: 900”" in summary(reviewer, run)

    for key in "ab":
        reviewer.approve(agent.claim(run, "refund", key=key, amount=6).review).expect(201)
    assert "reviewer-1 approved 2, edited 1." in summary(reviewer, run)


def test_a_new_fork_counts_no_actions(agent, run, reviewer):
    fork = reviewer.fork(agent.checkpoint(run, 1)).expect(201)

    told = summary(reviewer, fork)

    assert "This is a fork" in told
    assert "0 actions" not in told
