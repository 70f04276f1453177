from checkpoints.runs.queries import attempts
from tests.pages.saved import CARD, save, words_of
from tests.runs.test_compare_page import compared


def two_runs(agent, first, second):
    heads = []
    for name, claims in (("monday", first), ("tuesday", second)):
        run = agent.start(name)
        heads.append(run.head_id)
        for number, (action, params) in enumerate(claims):
            agent.claim(run, action, key=f"{name}-{number}", **params).expect(202)
    return heads


def test_two_runs_lead_with_their_actions(agent, auditor):
    base, head = two_runs(
        agent,
        [("refund", {"amount": 100, "to": "A"}), ("notify", {}), ("cancel", {"order_id": "W-17"})],
        [("notify", {}), ("refund", {"to": "A", "amount": "100"})],
    )

    text = words_of(compared(auditor, head, base=base))

    assert text.index("2 actions differ") < text.index("What changed in the state")
    assert "Amount (differs) 100 “100” To A A" in text
    assert "Dropped Cancel: W-17" in text
    assert "1 action that both asked for Notify" in text


def test_a_changed_secret_is_marked_and_stays_masked(agent, auditor):
    base, head = two_runs(
        agent, *([("pay", {"password": each, "card": CARD})] for each in ("tr0ub4dor", "c0rrect9"))
    )

    page = compared(auditor, head, base=base)

    assert "Password (differs)" in words_of(page)
    assert "Card (differs)" not in words_of(page)
    assert not any(secret in page.text for secret in ("tr0ub4dor", "c0rrect9", CARD))


def test_a_fork_has_what_came_before_it_and_what_it_was_given(refunds, agent, run, reviewer):
    def refund(run, amount):
        return agent.claim(run, "refund", key=f"refund-{amount}", amount=amount)

    agent.report(refund(run, 1)).expect(200)
    save(agent, run, {"step": 2})
    for amount in (2, 3):
        agent.report(refund(run, amount)).expect(200)
    last = save(agent, run, {"step": 3})
    reviewer.fork(reviewer.checkpoint(run, 2)).expect(201)
    fork = agent.start("fork")
    refund(fork, 2).expect(200)
    refund(fork, 4).expect(409)

    text = words_of(compared(reviewer, fork.head_id, base=last))
    early = words_of(compared(reviewer, fork.head_id, base=run.head_id))

    assert "1 action differs" in text
    assert "Amount (differs) 3 4" in text
    assert "2 actions that both asked for" in text
    assert "3 actions differ" in early
    assert "asked to do" not in words_of(compared(reviewer, last))


def test_too_many_actions_are_not_compared_in_part(agent, auditor, monkeypatch):
    monkeypatch.setattr(attempts, "MOST_COMPARED", 1)
    base, head = two_runs(agent, [("a", {}), ("b", {})], [("a", {})])

    assert "The actions are not compared" in words_of(compared(auditor, head, base=base))
