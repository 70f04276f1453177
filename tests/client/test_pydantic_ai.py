"""The gate beside Pydantic AI's own features."""

import asyncio
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel
from pydantic_ai import (
    ApprovalRequired,
    BinaryContent,
    DeferredToolRequests,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
    ToolFailed,
    ToolReturn,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls

from tests.client.line import Crash, crash
from tests.client.scripted_agents import PydanticKit, call


class Receipt(BaseModel):
    eur: Decimal
    on: date


@pytest.fixture
def kit(bank):
    return PydanticKit(bank)


@pytest.fixture
def gate_with(kit, gate_for):
    return lambda tool, **settings: gate_for(kit, lambda: kit.agent(tools=[tool]), **settings)


def test_a_tool_that_asks_for_approval_itself_is_gated_with_new_deps(kit, gate_with, officers):
    def refund(context: RunContext[list], eur: int):
        if not context.tool_call_approved:
            raise ApprovalRequired
        context.deps.append(eur)

    paid = []
    kit.script.moves = [call("refund", eur=240)]
    waiting = gate_with(refund, options={"deps": []}).run("Refund me")
    officers.decide(waiting.review, "edit", params={"eur": 125})

    gate_with(refund, options=lambda run: {"deps": paid}).work()

    assert paid == [125]


def test_a_toolsets_approval_is_gated_in_an_agent_with_a_validator(kit, gate_for, officers):
    def agent():
        toolset = FunctionToolset(kit.tools()[0]).approval_required().prefixed("bank")
        made = kit.agent(tools=[], toolsets=[toolset], output_type=[str, DeferredToolRequests])
        made.output_validator(lambda output: output.upper())
        return made

    kit.script.moves = [call("bank_refund", eur=240)]
    officers.decide(gate_for(kit, agent).run("Refund me").review, "approve")

    assert ([each.result for each in gate_for(kit, agent).work()], len(kit.bank.paid)) == (
        ["DONE."],
        1,
    )


def test_an_edit_passes_through_the_tools_own_validator(kit, gate_with, officers):
    def at_most_the_charge(context, eur, to):
        if eur > 240:
            raise ModelRetry("More than was charged.")

    gate = gate_with(
        Tool(kit.tools()[0][0], requires_approval=True, args_validator=at_most_the_charge)
    )
    kit.script.moves = [call("refund", eur=240)]
    officers.decide(gate.run("Refund me").review, "edit", params={"eur": 900})

    gate.work()

    assert ("More than was charged." in kit.script.said_by("tool")[0], kit.bank.keys) == (True, [])


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ToolFailed("No such invoice"), "failed"),
        (ModelRetry("Again"), "outcome_unknown"),
        (None, "outcome_unknown"),
    ],
)
def test_only_a_definite_failure_is_recorded_as_one(waypost, kit, gate_with, error, status):
    async def free_refund():
        if error:
            raise error
        await asyncio.Event().wait()

    kit.script.moves = [call("free_refund")]

    outcome = gate_with(Tool(free_refund, requires_approval=True, timeout=0.05)).run("Refund me")

    assert [each.status for each in waypost.actions(outcome.run.run_id)] == [status]


def test_a_tool_return_comes_back_whole_on_a_replay(waypost, kit, gate_with, line):
    def free_refund():
        receipt = Receipt(eur=Decimal("1.50"), on=date(2026, 1, 2))
        return ToolReturn(receipt, content="The receipt is attached.", metadata={"id": 7})

    gate = gate_with(Tool(free_refund, requires_approval=True))
    kit.script.moves = [call("free_refund")]
    line.after("/result", crash)
    with pytest.raises(Crash):
        gate.run("Refund me")

    state = waypost.checkpoint(gate.run().run.head_id).state

    assert kit.script.said_by("tool") == ['{"eur": "1.50", "on": "2026-01-02"}']
    assert "The receipt is attached." in str(kit.script.heard[-1])
    assert state["messages"][2]["parts"][0]["metadata"] == {"id": 7}


def test_a_structured_output_is_kept_as_json(kit, gate_for):
    gate = gate_for(kit, lambda: kit.agent(output_type=Receipt))
    receipt = {"eur": "5", "on": "2026-01-02"}
    kit.script.moves = [call("free_refund", eur=5), call("final_result", **receipt)]

    assert (gate.run("Refund me").result, gate.run().result) == (Receipt(**receipt), receipt)


def test_the_agents_own_approval_runs_nothing(kit, gate_for):
    approve = HandleDeferredToolCalls(lambda context, asked: asked.build_results(approve_all=True))
    kit.script.moves = [call("refund", eur=5)]

    outcome = gate_for(kit, lambda: kit.agent(capabilities=[approve])).run("Refund me")

    assert ("Leave approvals to Waypost" in outcome.reason, kit.bank.keys) == (True, [])


def test_an_image_in_a_message_reaches_the_model_on_every_turn(kit, gate_for):
    gate = gate_for(kit)
    gate.send(["The receipt:", BinaryContent(b"\x89PNG\xff", media_type="image/png")])

    gate.send("Is it readable?")

    assert kit.script.said_by("user")[0][1].data == b"\x89PNG\xff"


def test_an_agent_needs_a_name(kit, gate_for):
    with pytest.raises(ValueError, match="Give the agent a `name`"):
        gate_for(kit, lambda: kit.agent(name=None)).run("Hi")
