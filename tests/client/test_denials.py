"""A rule's denial reaches each kind of agent, and lasts no longer than its cause."""

from contextlib import suppress

import pytest

from tests.client.line import Crash, crash
from tests.client.scripted_agents import OpenAIKit, PydanticKit, call
from waypost_client import ActionRejected
from waypost_client.mcp import answers

CARD = {"card": "c-7"}


def test_a_function_can_claim_again_once_the_cause_is_gone(drive, bank):
    refusals = []

    def agent(run):
        for blocked in (True, False):
            run.lookup("get_card", lambda card, blocked=blocked: {"blocked": blocked}, **CARD)
            try:
                return run.act("free_payout", bank.pay, CARD, key="payout")
            except ActionRejected as refusal:
                refusals.append(refusal)
        return None

    assert (drive(agent).result, bank.paid) == ({"receipt": 1}, [CARD])
    [refusal] = refusals
    assert (refusal.rule, refusal.reason) == ("Forbidden", "The card is blocked.")
    told = answers.refused(refusal)
    assert (told["rule"], "Claim it again only once" in told["next"]) == ("Forbidden", True)


def test_a_resume_does_not_pay_both_the_denied_action_and_its_fallback(drive, bank):
    def agent(run):
        run.lookup("get_card", lambda card: {"blocked": True}, **CARD)
        for _ in range(2):
            with suppress(ActionRejected):
                return run.act("free_payout", bank.pay, CARD)
        run.act("free_voucher", bank.pay, {"eur": 5})
        run.lookup("get_card", lambda card: {"blocked": False}, **CARD)
        return then()

    then = crash
    with pytest.raises(Crash):
        drive(agent)
    then = str

    assert (drive(agent).status, bank.paid) == ("finished", [{"eur": 5}])


@pytest.mark.parametrize("kind", [OpenAIKit, PydanticKit])
def test_a_model_is_told_why_and_a_new_look_up_lifts_it(gate_for, bank, kind):
    blocked = [True, False]

    class Cards(kind):
        def tools(self):
            def free_payout(card: str):
                return bank.pay({"card": card}, self.module.idempotency_key())

            def get_card(card: str):
                return {"card": card, "blocked": blocked.pop(0)}

            return [free_payout], get_card

    kit = Cards(bank)
    kit.script.moves = [call("get_card", **CARD), call("free_payout", **CARD)] * 2

    assert (gate_for(kit).run("Pay me").status, bank.paid) == ("finished", [CARD])
    assert kit.script.said_by("tool")[1].endswith(
        "because the policy denies it. The reason: The card is blocked."
    )
