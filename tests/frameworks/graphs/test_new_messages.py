"""A chat goes on while a review waits."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from langchain.agents import AgentState, create_agent
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

from tests.frameworks.graphs.building import CASE, chain, says, start
from tests.frameworks.graphs.chatting import Chat, Model, calls, require_valid, results
from tests.pages.desk import words
from tests.processes import wait_until
from waypost_client.langgraph import ask, gated, work

REFUND, FEE = ("refund", {"amount": 240}), ("free_refund", {"amount": 5})
KINDS = ["create_agent", "async middleware", "by hand"]
ALL_KINDS = [*KINDS, "async create_agent", "middleware", "async by hand", "subgraph", "delta"]


def statuses(desk):
    return [action.status for action in desk.actions()]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("approved", [False, True], ids=["before approval", "just after"])
def test_a_message_calls_off_a_waiting_tool_call(
    saver, desk, officers, tools, paid, kind, approved
):
    chat = Chat(kind, saver, tools, calls(REFUND))
    chat.say("Refund me")
    [review] = desk.pending()
    if approved:
        officers.decide(review, "approve")

    reply = chat.say("Stop, I want to keep it")

    assert reply["messages"][-1].text == "Re: Stop, I want to keep it"
    assert "did not run" in results(chat.messages)[0].text
    assert (statuses(desk), desk.run.ready, chat.work(), paid) == (["void"], False, [], [])
    assert "a new message reached the agent first" in desk.person.get(review.url).text.lower()


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_a_done_call_keeps_its_result_and_the_officer_sees_the_message(
    saver, desk, officers, tools, paid, kind
):
    chat = Chat(kind, saver, tools, calls(REFUND, FEE), calls(REFUND))
    chat.say("Refund me")

    assert "__interrupt__" in chat.say("Any news?")

    [review] = desk.pending()
    page = words(desk.person.get(review.url))
    assert "Any news?" in page.partition("The user wrote while this was waiting.")[2]
    officers.decide(review, "approve")
    assert (chat.work(), chat.work(), paid) == (["Re: Refund sent."], [], [5, 240])
    overtaken, fee, _ = results(chat.messages)
    assert (overtaken.status, fee.status, fee.text) == ("error", "success", "Receipt 1")
    assert [each.text for each in chat.messages if each.type == "human"] == [
        "Refund me",
        "Any news?",
    ]
    require_valid(chat.messages)


@pytest.mark.parametrize("kind", ["create_agent", "by hand"])
def test_a_message_keeps_what_reviewers_decided_on_the_other_calls(
    saver, desk, officers, tools, paid, kind
):
    chat = Chat(kind, saver, tools, calls(*(("refund", {"amount": n}) for n in (1, 2, 3))))
    chat.say("Refund me")
    reviews = {review.action.params["amount"]: review for review in desk.pending()}
    officers.decide(reviews[1], "edit", params={"amount": 77})
    assert chat.work() == []
    officers.decide(reviews[2], "reject", reason="Refunded last week")

    chat.say("Any news?")

    edited, rejected, overtaken = (each.text for each in results(chat.messages))
    assert ("77 instead of 1" in edited, edited.endswith("Refund sent.")) == (True, True)
    assert ("Refunded last week" in rejected, "new message" in overtaken) == (True, True)
    assert (paid, desk.run.ready) == ([77], False)


class Account(AgentState):
    balance: int


@pytest.mark.parametrize("kind", ["middleware", "by hand"])
def test_a_done_calls_update_of_the_state_outlives_the_message(saver, tools, kind):
    @tool
    def free_credit(runtime: ToolRuntime) -> Command:
        """Credit the account."""
        done = ToolMessage("Credited", tool_call_id=runtime.tool_call_id)
        return Command(update={"balance": 12, "messages": [done]})

    turn = calls(("free_credit", {}), REFUND)
    chat = Chat(kind, saver, [free_credit, *tools], turn, state_schema=Account)
    chat.say("Refund me")

    chat.say("Any news?")

    assert chat.graph.get_state(CASE).values["balance"] == 12
    assert results(chat.messages)[0].text == "Credited"


def test_a_message_waits_for_the_result_of_a_call_that_a_worker_is_making(
    new_saver, desk, officers, paid
):
    began, overtaken = threading.Event(), threading.Event()

    @tool
    def refund(amount: int) -> str:
        """Refund an amount."""
        began.set()
        overtaken.wait(60)
        paid.append(amount)
        return "Refund sent."

    app = Chat("create_agent", new_saver(), [refund], calls(REFUND))
    worker = Chat("create_agent", new_saver(), [refund])
    app.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    with ThreadPoolExecutor() as pool:
        working = pool.submit(worker.work)
        began.wait(60)
        saying = pool.submit(app.say, "Any news?")
        wait_until(lambda: saying.done() or "action.read" in desk.events(), "the app to look")
        overtaken.set()

    assert [each.text for each in saying.result()["messages"][2:]] == [
        *("Refund sent.", "Any news?", "Re: Any news?")
    ]
    assert (working.result(), worker.work(), paid) == ([], [], [240])


def test_a_call_whose_outcome_is_unknown_is_not_made_again_blindly(
    saver, desk, officers, paid, monkeypatch
):
    monkeypatch.setattr("waypost_client.langgraph.first_read.RESULT_WAIT", timedelta(0))

    @tool
    def free_refund(amount: int) -> str:
        """Refund a fee."""
        paid.append(amount)
        raise TimeoutError

    chat = Chat("middleware", saver, [free_refund], calls(FEE), calls(FEE))
    chat.say("Refund me")

    chat.say("Any news?")

    assert "not known whether it happened" in results(chat.messages)[0].text
    assert (statuses(desk), paid) == (["outcome_unknown", "waiting"], [5])
    chat.say("Forget it")
    officers.record(desk.actions()[0], ok=True)
    assert (desk.run.ready, chat.work()) == (True, [])


@pytest.mark.parametrize("nested", [False, True])
def test_a_node_that_runs_the_tools_itself_tells_what_was_done(saver, tools, paid, nested):
    by_name = {each.name: gated(each) for each in tools}
    model = Model(turns=[calls(FEE, REFUND)])

    def run_tools(state):
        wanted = state["messages"][-1].tool_calls
        return {"messages": [by_name[call["name"]].invoke(call) for call in wanted]}

    think = lambda state: {"messages": [model.invoke(state["messages"])]}  # noqa: E731
    graph = chain(None if nested else saver, MessagesState, think=think, tools=run_tools)
    graph = chain(saver, MessagesState, agent=graph) if nested else graph
    graph.invoke({"messages": [("user", "Refund me")]}, CASE)

    messages = graph.invoke({"messages": [("user", "Any news?")]}, CASE)["messages"]

    assert ("Receipt 1" in results(messages)[0].text, paid) == (True, [5])


def test_a_subgraph_that_was_cut_off_after_its_action_keeps_the_result(saver, tools, paid):
    chat = Chat("subgraph", saver, tools, calls(FEE), "no message, so the model fails")
    with pytest.raises(ValueError, match="ChatGeneration"):
        chat.say("Refund me")

    chat.say("Any news?")

    assert ([each.text for each in results(chat.messages)], paid) == (["Receipt 1"], [5])


def test_a_tool_that_runs_an_agent_tells_what_that_agent_did(saver, tools):
    inner = create_agent(Model(turns=[calls(FEE), calls(REFUND)]), [*map(gated, tools)])

    @tool
    def delegate() -> str:
        """Hand the case to a colleague."""
        return inner.invoke({"messages": ["Refund them"]})["messages"][-1].text

    chat = Chat("create_agent", saver, [], calls(("delegate", {})), unclaimed=[delegate])
    chat.say("Refund me")

    chat.say("Any news?")

    assert "Receipt 1" in results(chat.messages)[0].text


def test_a_subgraph_with_a_history_of_its_own_keeps_it_valid(saver, tools):
    inner = create_agent(Model(turns=[calls(REFUND)]), [gated(tools[0])], checkpointer=True)

    def talk(state):
        return {"log": [inner.invoke({"messages": [state["log"][-1]]})["messages"][-1].text]}

    graph = chain(saver, talk=talk)
    graph.invoke({"log": ["Refund me"]}, CASE)

    assert graph.invoke({"log": ["Any news?"]}, CASE)["log"][-1] == "Re: Any news?"


def test_a_result_that_the_app_gives_itself_is_the_only_one(saver, desk, tools):
    chat = Chat("by hand", saver, tools, turn := calls(REFUND))
    chat.say("Refund me")
    own = {"role": "tool", "content": "Called off", "tool_call_id": turn.tool_calls[0]["id"]}

    chat.invoke({"messages": [own, {"role": "user", "content": "Never mind"}]})

    assert ([each.text for each in results(chat.messages)], statuses(desk)) == (
        ["Called off"],
        ["void"],
    )


@pytest.mark.parametrize("kind", ["create_agent", "delta"])
def test_a_message_put_in_by_update_state_is_answered_by_the_worker(
    saver, desk, officers, tools, kind
):
    chat = Chat(kind, saver, tools, calls(REFUND))
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    chat.graph.update_state(CASE, {"messages": [HumanMessage("Stop")]})

    assert (statuses(desk), chat.work()) == (["void"], ["Re: Stop"])


def test_a_message_in_a_command_is_refused_and_the_approval_stays_good(
    saver, desk, officers, tools
):
    chat = Chat("create_agent", saver, tools, calls(REFUND))
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    with pytest.raises(ValueError, match="as its input"):
        chat.invoke(Command(update={"messages": [("user", "Any news?")]}))

    assert chat.work() == ["Re: Refund sent."]


def test_a_message_after_a_rollback_to_a_tool_call_keeps_the_history_valid(
    saver, desk, officers, tools
):
    chat = Chat("by hand", saver, tools, calls(FEE))
    chat.say("Refund me")
    officers.decide(officers.roll_back(desk.run, desk.checkpoint("model")["seq"]), "approve")

    assert chat.say("Any news?")["messages"][-1].text == "Re: Any news?"


def test_going_on_from_the_head_by_its_id_keeps_the_approval(saver, desk, officers, tools, paid):
    chat = Chat("create_agent", saver, tools, calls(REFUND))
    chat.say("Refund me")
    officers.decide(desk.pending()[0], "approve")

    chat.invoke(None, chat.graph.get_state(CASE).config)

    assert (statuses(desk), paid) == (["done"], [240])


def test_a_new_input_voids_a_question_and_the_graph_can_act(saver, desk, paid):
    free_pay = gated(name="free_pay")(paid.append)
    graph = chain(saver, step=lambda state: free_pay(5) if state["log"] else ask("Which card?"))
    start(graph)

    assert "__interrupt__" not in graph.invoke({"log": ["The blue card"]}, CASE)
    assert (desk.pending(), desk.run.ready, paid) == ([], False, [5])


@pytest.mark.parametrize("when", ["waiting", "by id", "answered"])
def test_each_answer_reaches_the_question_that_it_was_for(saver, desk, officers, when):
    graph = chain(
        saver,
        first=says("first"),
        step=lambda _: {"log": [interrupt("Name?"), ask("Which account?"), interrupt("Happy?")]},
    )
    start(graph)
    [waiting] = graph.invoke(Command(resume="Ada"), CASE)["__interrupt__"]
    message = Command(resume={waiting.id: "Any news?"} if when == "by id" else "Any news?")

    if when != "answered":
        graph.invoke(message, CASE)
    officers.decide(desk.pending()[0], "respond", answer="Savings")
    if when == "answered":
        graph.invoke(message, CASE)
    work(graph, once=True)

    assert [each.value for each in graph.get_state(CASE).interrupts] == ["Happy?"]
    assert ("Any news?" in str(desk.head())) == (when != "by id")
    assert graph.invoke(Command(resume="Yes"), CASE)["log"] == ["first", "Ada", "Savings", "Yes"]
