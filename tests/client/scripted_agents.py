"""One refund agent in the OpenAI Agents SDK and in Pydantic AI, with a scripted model."""

import json
import uuid

import agents
import httpx2
import openai
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from pydantic import PositiveFloat
from pydantic_ai import messages as parts
from pydantic_ai.models.function import FunctionModel

from waypost_client import openai_agents as openai_gate
from waypost_client import pydantic_ai as pydantic_gate

agents.set_tracing_disabled(True)
pydantic_ai.BANNER_ENABLED = False


def call(name, **params):
    return name, params


class Script:
    """Each move is words, a call, a list of calls or an error. After the last it says "Done."

    `heard` is what the model was last given, as (role, text). Like a real model's API, it refuses
    a history in which a call has no result.
    """

    def __init__(self, *moves):
        self.moves, self.heard = list(moves), []

    def move(self, history):
        unanswered = set()
        for role, _, call_id in history:
            if role == "call":
                unanswered.add(call_id)
            elif role == "tool":
                unanswered.remove(call_id)
            else:
                assert not unanswered, history
        assert not unanswered, history
        self.heard = [(role, text) for role, text, _ in history]
        move = self.moves.pop(0) if self.moves else "Done."
        move = move() if callable(move) else move
        if isinstance(move, BaseException):
            raise move
        return [move] if isinstance(move, tuple) else move

    def said_by(self, role):
        return [text for each, text in self.heard if each == role]


class Kit:
    """`refund` needs a reviewer, the policy frees `free_refund`, and `look_up` is not gated."""

    def __init__(self, bank):
        self.bank, self.script, self.lookups = bank, Script(), 0

    def tools(self):
        def refund(eur: PositiveFloat, to: str = "card"):
            return self.bank.pay({"eur": eur, "to": to}, self.module.idempotency_key())

        async def free_refund(eur: PositiveFloat):
            return self.bank.pay({"eur": eur}, self.module.idempotency_key())

        def look_up():
            self.lookups += 1
            return "Charged twice."

        return [refund, free_refund], look_up


class OpenAIKit(Kit):
    module = openai_gate

    def bad_request(self):
        response = httpx2.Response(400, request=httpx2.Request("POST", "http://model.invalid"))
        return openai.BadRequestError("Too long", response=response, body=None)

    def model(self, script=None):
        def respond(asked):
            model.enqueue(ModelStep.respond(respond))
            move = (script or self.script).move([_from_item(item) for item in asked.input])
            if isinstance(move, str):
                return ModelStep(output=[assistant_message(move)])
            return ModelStep(output=[function_call(*each, call_id=_new_id()) for each in move])

        model = ScriptedModel([ModelStep.respond(respond)])
        return model

    def agent(self, name="Refunds", script=None, **options):
        risky, harmless = self.tools()
        tools = [openai_gate.gated(agents.function_tool(each)) for each in risky]
        options = {"tools": [*tools, agents.function_tool(harmless)]} | options
        return agents.Agent(name, model=self.model(script), **options)


class PydanticKit(Kit):
    module = pydantic_gate

    def bad_request(self):
        return pydantic_ai.exceptions.ModelContextWindowExceededError("scripted", "Too long")

    def model(self):
        async def respond(messages, info):
            move = self.script.move([_from_part(part) for each in messages for part in each.parts])
            if isinstance(move, str):
                return parts.ModelResponse([parts.TextPart(move)])
            return parts.ModelResponse([parts.ToolCallPart(*each) for each in move])

        return FunctionModel(respond)

    def agent(self, name="Refunds", **options):
        risky, harmless = self.tools()
        tools = [pydantic_ai.Tool(each, requires_approval=True) for each in risky]
        return pydantic_ai.Agent(self.model(), name=name, **{"tools": [*tools, harmless]} | options)


def _new_id():
    return uuid.uuid4().hex[:8]


def _from_item(item):
    if item.get("type") == "function_call":
        return "call", item["name"], item["call_id"]
    if item.get("type") == "function_call_output":
        return "tool", item["output"], item["call_id"]
    content = item["content"]
    return item["role"], content if isinstance(content, str) else content[0]["text"], None


def _from_part(part):
    if isinstance(part, parts.ToolCallPart):
        return "call", part.tool_name, part.tool_call_id
    if hasattr(part, "tool_call_id"):
        content = part.content
        return (
            "tool",
            content if isinstance(content, str) else json.dumps(content),
            part.tool_call_id,
        )
    return "user" if isinstance(part, parts.UserPromptPart) else "assistant", part.content, None
