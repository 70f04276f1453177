"""`GateMiddleware` takes what LangChain's `HumanInTheLoopMiddleware` takes."""

import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.tools import BaseTool, Tool, ToolException, tool
from langgraph.prebuilt import ToolRuntime

from tests.frameworks.graphs.building import CASE
from tests.frameworks.graphs.chatting import Model, calls, results
from waypost_client import ActionFailed
from waypost_client import langgraph as waypost
from waypost_client.langgraph import gated, idempotency_key, work

REFUND = ("refund", {"amount": 240})


@pytest.fixture
def agent(saver):
    def start(tools, interrupt_on, *wanted, **options):
        gate = waypost.GateMiddleware(interrupt_on=interrupt_on, **options)
        model = Model(turns=[calls(*wanted)])
        graph = create_agent(model, tools, middleware=[gate], checkpointer=saver)
        graph.invoke({"messages": [("user", "Refund me")]}, CASE)
        return graph

    return start


def told(graph):
    work(graph, once=True)
    return [(each.status, each.text) for each in results(graph.get_state(CASE).values["messages"])]


@pytest.mark.parametrize("interrupt_on", [{}, {"refund": False}])
def test_a_tool_that_is_not_listed_is_not_claimed(agent, desk, tools, paid, interrupt_on):
    agent(tools, interrupt_on, REFUND)

    assert (desk.actions(), paid) == ([], [240])


def test_the_claim_is_around_the_call_and_has_what_the_tool_will_get(agent, desk, officers):
    seen = []

    @tool
    def refund(amount: float, currency: str = "EUR") -> str:
        """Refund an amount."""
        seen.append((desk.actions()[0].status, idempotency_key()))
        return "Refund sent."

    graph = agent([refund], {"refund": True}, ("refund", {"amount": "240", "stray": 1}))
    officers.decide(desk.pending()[0], "approve")

    assert told(graph) == [("success", "Refund sent.")]
    [action] = desk.actions()
    assert (action.params, action.result) == ({"amount": 240, "currency": "EUR"}, "Refund sent.")
    assert seen == [("in_progress", action.idempotency_key)]


@pytest.mark.parametrize("form", ["subclass", "one string", "injected"])
def test_any_form_of_tool_can_be_gated_and_edited(agent, desk, officers, form):
    class Subclass(BaseTool):
        name: str = "send"
        description: str = "Send."

        def _run(self, text: str) -> str:
            return f"Sent {text}"

    def injected(text: str, runtime: ToolRuntime) -> str:
        return f"Sent {text}"

    send, name = {
        "subclass": (Subclass(), "text"),
        "one string": (Tool("send", lambda text: f"Sent {text}", "Send."), "__arg1"),
        "injected": (tool("send", description="Send.")(injected), "text"),
    }[form]
    graph = agent([send], {"send": True}, ("send", {name: "Hi"}))
    [review] = desk.pending()
    officers.decide(review, "edit", params={name: "Hello"})

    [(status, words)] = told(graph)

    assert (review.action.params, status) == ({name: "Hi"}, "success")
    assert words.endswith("Sent Hello")


@pytest.mark.parametrize(
    ("config", "options", "summary"),
    [
        ({"description": "Check the charge"}, {}, "Check the charge"),
        (
            {
                "description": lambda call, state, runtime: (
                    f"{state['messages'][0].text} {call['args']}"
                )
            },
            {},
            "Refund me {'amount': 240}",
        ),
        ({"args_schema": {}}, {"description_prefix": "Look first"}, "Look first: refund"),
    ],
)
def test_a_description_is_the_reviews_summary(agent, desk, tools, config, options, summary):
    agent(tools, {"refund": {"allowed_decisions": ["approve"], **config}}, REFUND, **options)

    assert desk.pending()[0].summary == summary


def test_when_picks_the_calls_and_cannot_free_one_that_was_claimed(
    agent, desk, officers, tools, paid
):
    limit = 100
    config = {
        "allowed_decisions": ["approve", "reject"],
        "when": lambda request: request.tool_call["args"]["amount"] > limit,
    }
    graph = agent(tools, {"refund": config}, ("refund", {"amount": 5}), REFUND)
    officers.decide(desk.pending()[0], "reject", reason="Refunded last week")
    limit = 1000

    _, (status, words) = told(graph)

    assert (status, "Refunded last week" in words, paid) == ("error", True, [5])


@pytest.mark.parametrize(
    ("allowed", "decision", "why"),
    [
        (["approve", "reject"], {"params": {"amount": 125}}, "with edited parameters"),
        (["edit", "reject"], {}, "on a plain approval"),
        (["edit"], {"params": {"amount": "lots"}}, "valid integer"),
        (["edit"], {"params": {"amount": 1, "amuont": 2}}, "no parameter amuont"),
    ],
)
def test_a_decision_that_the_tool_does_not_take_runs_nothing(
    agent, desk, officers, tools, paid, allowed, decision, why
):
    graph = agent(tools, {"refund": {"allowed_decisions": allowed}}, REFUND)
    officers.decide(desk.pending()[0], "edit" if decision else "approve", **decision)

    [(status, words)] = told(graph)

    assert (status, why in words, desk.actions()[0].status, paid) == ("error", True, "failed", [])


def test_a_tool_that_only_a_person_answers_is_a_question(agent, desk, officers):
    @tool
    def ask_officer(question: str) -> str:
        """Ask a person."""
        raise NotImplementedError

    config = {"ask_officer": {"allowed_decisions": ["respond"]}}
    graph = agent([ask_officer], config, ("ask_officer", {"question": "Which account?"}))
    [review] = desk.pending()
    officers.decide(review, "respond", answer="Savings")

    assert (review.question, told(graph)) == ("Which account?", [("success", "Savings")])


def test_no_officer_is_asked_about_a_call_that_cannot_run(agent, desk, tools):
    graph = agent(tools, {"refund": True}, ("refund", {"amount": "lots"}))

    [(status, words)] = told(graph)

    assert (status, "amount" in words, desk.actions()) == ("error", True, [])


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ActionFailed, "failed"),
        (TimeoutError, "outcome_unknown"),
        (ToolException, "outcome_unknown"),
    ],
)
def test_only_action_failed_says_that_nothing_happened(agent, desk, officers, error, status):
    @tool
    def free_wire() -> str:
        """Wire money."""
        raise error("The bank said no")

    free_wire.handle_tool_error = True

    graph = agent([free_wire], {"free_wire": True}, ("free_wire", {}))

    assert desk.actions()[0].status == status
    assert bool(graph.get_state(CASE).interrupts) == (status == "outcome_unknown")


def test_a_tool_with_a_gate_of_its_own_is_claimed_once(agent, desk, tools, paid):
    agent([gated(tools[1])], {"free_refund": True}, ("free_refund", {"amount": 5}))

    assert (len(desk.actions()), paid) == (1, [5])


def test_a_config_without_decisions_is_refused():
    with pytest.raises(ValueError, match="allowed_decisions"):
        waypost.GateMiddleware({"refund": {"alowed_decisions": ["approve"]}})


def test_the_rest_needs_no_langchain():
    program = "import sys; sys.modules['langchain'] = None; from waypost_client.langgraph import *"

    subprocess.run([sys.executable, "-c", program], check=True)
