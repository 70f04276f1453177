"""What identifies a run is stored encrypted, comes back as it was sent, and still identifies it."""

import uuid

import pytest
from django.core.exceptions import FieldError
from django.db import connection

from checkpoints.models import Run
from tests import cast
from tests.erasure.steps import answers, ask_for, carry_out, hold_all, release
from tests.records.story import damage, seal
from tests.visibility.steps import CARD, columns_holding, finds, page

OTHER_CARD = "4111111111111111"


@pytest.fixture
def run(agent):
    return agent.start(CARD, CARD, tags={"customer": CARD, "case": f"FR {CARD}", CARD: int(CARD)})


@pytest.fixture
def revealer(tenant):
    return cast.Person(tenant, "lead-1", "reviewer", "reveal")


def test_a_card_number_as_a_reference_is_not_stored_plain_and_comes_back(
    agent, run, reviewer, revealer
):
    pinned = cast.Agent(agent.row, user_id=CARD)
    hold_all(revealer, "customer", CARD)
    reviewer.approve(pinned.claim(run, CARD).expect(202).review).expect(201)
    go = pinned.claim(run, CARD).expect(201)
    pinned.report(go, result="paid").expect(200)
    assert pinned.claim(run, CARD).result == "paid"
    asked = pinned.ask(run, key=CARD).expect(201)

    # The idempotency key is a bare hash of the action's key.
    derived = uuid.uuid5(uuid.UUID(run.run_id), CARD)
    assert columns_holding(CARD[:12], derived.hex, str(derived)) == set()
    assert columns_holding("fraud-triage") >= {"tenants_agent.name"}
    again, action = pinned.run(run), pinned.get(f"actions/{go.action_id}")
    assert {again.name, again.user_id, again.customer, action.key, action.name, asked.key} == {CARD}
    assert pinned.checkpoint(run, 1).tags[CARD] == int(CARD)
    assert go.idempotency_key == action.idempotency_key == str(derived)
    seal()
    assert damage() == ""


def test_it_still_tells_runs_apart_for_agents_pinned_keys_and_a_reveal(
    agent, run, reviewer, revealer
):
    other = agent.start(OTHER_CARD, OTHER_CARD, tags={"customer": OTHER_CARD})

    assert agent.resume(run).run.run_id == run.run_id
    assert answers(cast.Agent(agent.row, user_id=CARD), run, other) == [200, 404]
    for name in ("user_id", "run", "customer"):
        assert [each.run_id for each in agent.get("runs", **{name: CARD}).results] == [run.run_id]
        assert reviewer.get("runs", **{name: CARD}).results == []
    assert (finds(reviewer, run, CARD), finds(reviewer, other, CARD)) == (False, False)
    found = revealer.client.post("/runs/", {"q": CARD, "reason": "A complaint"}, follow=True).text
    assert (run.run_id in found, other.run_id in found) == (True, False)
    assert (finds(reviewer, run, CARD[-4:]), finds(reviewer, run, CARD[:8])) == (False, False)


@pytest.mark.parametrize("scope", ["customer", "user_id"])
def test_it_is_held_and_erased_by_that_number(scope, agent, run, revealer, colleague):
    other = agent.start(OTHER_CARD, OTHER_CARD, tags={"customer": OTHER_CARD})
    held = hold_all(revealer, "customer", CARD)
    assert ask_for(revealer, scope, CARD, reveal_reason="Her request").http == 409

    release(revealer, held).expect(200)
    carry_out(colleague, ask_for(revealer, scope, CARD, reveal_reason="Her request"))

    assert answers(revealer, run, other) == [410, 200]


def test_people_cannot_work_a_masked_key_out_from_its_idempotency_key(tenant, agent, run, reviewer):
    claims = []
    for key in (CARD, "refund"):
        reviewer.approve(agent.claim(run, "refund", key=key, of=key).review).expect(201)
        claims.append(agent.claim(run, "refund", key=key, of=key).expect(201))

    def sees(person, claim):
        addresses = f"/actions/{claim.action_id}/", f"/api/v1/actions/{claim.action_id}"
        return [claim.idempotency_key in page(person, address) for address in addresses]

    assert [sees(reviewer, claim) for claim in claims] == [[False, False], [True, True]]


def test_the_longest_references_fit_their_indexes(agent, reviewer, settings):
    def longest(seed):
        size = settings.MAX_REFERENCE_LENGTH
        return "".join(chr(0x20000 + (seed + 7919 * at) % 40_000) for at in range(size))

    run = agent.start(longest(1), longest(2), tags={longest(3): longest(4), "case": longest(5)})

    assert agent.claim(run, longest(6)).expect(202).review.action.key == longest(6)
    assert finds(reviewer, run, longest(5)[:100])


def test_verification_names_a_reference_that_was_swapped_for_its_plain_text(agent, run):
    """The agent would no longer find the run, and would start it again."""
    seal()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE checkpoints_run SET name = %s", [CARD])

    assert "differs from the log in: name" in damage()


def test_a_lookup_that_cannot_work_on_ciphertext_is_an_error():
    with pytest.raises(FieldError):
        Run.objects.filter(name__contains="alert")
