"""The gate beside the OpenAI Agents SDK's own features."""

import asyncio
import json

import agents
import pytest
from agents import function_tool

from tests.client.scripted_agents import OpenAIKit, Script, call
from tests.event_loops import run_apart
from waypost_client import model_messages
from waypost_client.openai_agents import gated


@pytest.fixture
def kit(bank):
    return OpenAIKit(bank)


@pytest.mark.parametrize("how", ["handoff", "tool"])
def test_a_tool_of_another_agent_is_gated_and_no_context_is_saved(
    waypost, kit, gate_for, officers, user, how
):
    seen, front = (
        [],
        Script(call("transfer_to_refunds") if how == "handoff" else call("ask", input="Refund")),
    )

    @gated
    @function_tool
    def refund(context: agents.RunContextWrapper, eur: int):
        seen.append((context.context["token"], eur))
        return "Sent."

    def agent():
        refunds = kit.agent("refunds", tools=[refund])
        if how == "handoff":
            return kit.agent("Front", front, tools=[], handoffs=[agents.handoff(refunds)])
        return kit.agent("Front", front, tools=[refunds.as_tool("ask", "Ask about refunds.")])

    kit.script.moves = [call("refund", eur=240)]
    waiting = gate_for(kit, agent, options={"context": {"token": "first-s3cret"}}).run("Refund me")
    officers.decide(waiting.review, "edit", params={"eur": 125})
    worker = gate_for(kit, agent, options=lambda run: {"context": {"token": run.name}})

    assert [each.status for each in worker.work()] == ["finished"]
    assert (seen, "125 instead of 240" in kit.script.said_by("tool")[-1]) == ([("case", 125)], True)
    for checkpoint in waypost.checkpoints(user):
        assert b"s3cret" not in waypost.state_bytes(checkpoint.checkpoint_id)


def test_a_gated_tool_does_not_run_on_the_sdks_own_approval(kit):
    async def approve_it_all():
        agent = kit.agent()
        state = (await agents.Runner.run(agent, "Refund me")).to_state()
        state.approve(*state.get_interruptions())
        await agents.Runner.run(agent, state)

    kit.script.moves = [call("refund", eur=5)]
    with pytest.raises(agents.UserError, match="is gated"):
        run_apart(approve_it_all())
    assert kit.bank.keys == []


def test_a_tool_that_needs_approval_and_is_not_gated_says_so(kit, gate_for):
    tool = function_tool(kit.tools()[1], needs_approval=True)
    kit.script.moves = [call("look_up")]

    outcome = gate_for(kit, lambda: kit.agent(tools=[tool])).run("Look")

    assert ("Put @gated above" in outcome.reason, kit.lookups) == (True, 0)


def test_a_timeout_is_an_unknown_outcome(waypost, kit, gate_for):
    @gated
    @function_tool(timeout=0.01)
    async def free_slow():
        await asyncio.Event().wait()

    kit.script.moves = [call("free_slow")]

    outcome = gate_for(kit, lambda: kit.agent(tools=[free_slow])).run("Go")

    assert [each.status for each in waypost.actions(outcome.run.run_id)] == ["outcome_unknown"]


@pytest.mark.parametrize(("eur", "ran"), [(125, [{"eur": 125}]), ("lots", [])])
def test_a_tool_built_by_hand_is_checked_against_its_schema(kit, gate_for, officers, eur, ran):
    calls = []

    async def invoke(context, arguments):
        assert context.tool_arguments == arguments
        calls.append(json.loads(arguments))

    schema = {"type": "object", "properties": {"eur": {"type": "number"}}}
    tool = gated(agents.FunctionTool("refund", "Refund.", schema, invoke))
    gate = gate_for(kit, lambda: kit.agent(tools=[tool]))
    kit.script.moves = [call("refund", eur=240)]
    officers.decide(gate.run("Refund me").review, "edit", params={"eur": eur})

    assert ([each.status for each in gate.work()], calls) == (["finished"], ran)


def test_a_go_that_a_guardrail_stops_is_recorded_as_failed(waypost, kit, gate_for):
    @agents.tool_input_guardrail
    def never(data):
        return agents.ToolGuardrailFunctionOutput.reject_content("Not today.")

    tool = gated(function_tool(kit.tools()[0][1], tool_input_guardrails=[never]))
    kit.script.moves = [call("free_refund", eur=5)]

    outcome = gate_for(kit, lambda: kit.agent(tools=[tool])).run("Refund me")

    assert [each.status for each in waypost.actions(outcome.run.run_id)] == ["failed"]
    assert (kit.script.said_by("tool"), kit.bank.keys) == (["Not today."], [])


@pytest.mark.parametrize("first", ["Hello.", call("refund", eur=5)])
def test_a_message_that_trips_a_guardrail_does_not_end_the_chat(kit, gate_for, first):
    @agents.input_guardrail(run_in_parallel=False)
    def polite(context, agent, given):
        return agents.GuardrailFunctionOutput(None, tripwire_triggered="Idiot" in str(given))

    gate = gate_for(kit, lambda: kit.agent(input_guardrails=[polite]))
    kit.script.moves = [first]
    gate.send("Hi")
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        gate.send("Idiot")

    assert (gate.send("Sorry").result, kit.script.said_by("user")) == ("Done.", ["Hi", "Sorry"])


def test_a_message_reaches_an_agent_that_stops_on_its_first_tool(kit, gate_for):
    gate = gate_for(kit, lambda: kit.agent(tool_use_behavior="stop_on_first_tool"))
    kit.script.moves = [call("refund", eur=5)]
    gate.send("Refund me")

    assert gate.send("Stop").result == "Done."
    assert ("tool", model_messages.CANCELLED) in kit.script.heard
    assert kit.script.heard[-1] == ("user", "Stop")


def test_a_forced_tool_is_not_forced_again_on_a_retry(waypost, kit, gate_for):
    choices = []

    class Hooks(agents.RunHooks):
        async def on_llm_start(self, context, agent, system_prompt, input_items):
            choices.append(agent.model_settings.tool_choice)

        async def on_tool_end(self, context, agent, tool, result):
            choices.append(tool.name)

    forced = agents.ModelSettings(tool_choice="free_refund")
    gate = gate_for(kit, lambda: kit.agent(model_settings=forced), options={"hooks": Hooks()})
    kit.script.moves = [call("free_refund", eur=5), OSError()]
    waypost.retry(gate.run("Refund me").run.run_id)

    assert [each.status for each in gate.work()] == ["finished"]
    assert (choices[:2], choices[-1]) == (["free_refund"] * 2, "auto")


def test_a_session_is_refused_since_waypost_keeps_the_history(kit, gate_for):
    with pytest.raises(ValueError, match="cannot have session"):
        gate_for(kit, options={"session": object()}).send("Hi")
