"""The support chat agent. It was not written for Waypost: it sends no tags, labels or summaries."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from checkpoints.content.parsing.values import dump, load
from checkpoints.control.services.resume import Resumption, resume_run
from checkpoints.models import Action, Run
from tenants.models import AgentKey
from waypost.demo import chats, made_up
from waypost.demo.leased_run import LeasedRun, StopWorking
from waypost.demo.scripts import Record

_APOLOGY = chats.agent("I am sorry, I could not do that. A colleague will write to you today.")
# A summary leaves the instructions, itself, and this many of the newest messages.
_KEPT_BY_A_SUMMARY = 2
_PAUSES_TO_TYPE = 8


@dataclass(frozen=True)
class ChatWorker:
    key: AgentKey
    pause: Callable[[], None]

    def start(self, name: str) -> Run:
        customer, _ = chats.CHATS[name]
        resumption = resume_run(
            actor=self.key,
            user_id=made_up.user_id(customer),
            run=name,
            input=dump({"messages": chats.script_of(name)[:2]}),
        )
        self._talk(resumption)
        return resumption.run

    def carry_on(self, run: Run, *, if_ready: bool = False) -> None:
        if (run.origin or run).name in chats.CHATS:
            name = run.name_for_agent
            self._talk(resume_run(actor=self.key, user_id=run.user_id, run=name, if_ready=if_ready))

    def _talk(self, resumption: Resumption) -> None:
        work = LeasedRun(self.key, resumption, self.pause)
        script = chats.script_of((work.run.origin or work.run).name)
        with suppress(StopWorking):
            for line in _lines_to_come(script, work.state["messages"]):
                if work.state["messages"][-1] == _APOLOGY:
                    break
                for _ in range(_PAUSES_TO_TYPE if line["role"] == "user" else 1):
                    self.pause()
                work.save({"messages": _after(line, work)})
            work.finish()


def _lines_to_come(script: list[Record], messages: list[Record]) -> list[Record]:
    """The state holds only messages, so their number says how far the chat has come."""
    if messages[1]["role"] != "system":
        return script[len(messages) :]
    since_the_summary = len(messages) - 2 - _KEPT_BY_A_SUMMARY
    return script[script.index(messages[1]) + 1 + since_the_summary :]


def _after(line: Record, work: LeasedRun) -> list[Record]:
    """The messages once this line of the script has been played."""
    messages: list[Record] = work.state["messages"]
    if line["role"] == "system":
        return [messages[0], line, *messages[-_KEPT_BY_A_SUMMARY:]]
    if line["role"] == "tool":
        return [*messages, *_answer(messages[-1]["tool_calls"][0], line, work)]
    if line["content"] and messages[-1]["role"] == "tool":
        # The reply quotes the result, since a reviewer may have edited the action.
        return [*messages, line | {"content": line["content"].format_map(_json(messages[-1]))}]
    return [*messages, line]


def _answer(call: Record, line: Record, work: LeasedRun) -> list[Record]:
    name, params = call["function"]["name"], _json(call["function"], "arguments")
    if name not in chats.ACTIONS:
        return [line]
    outcome = work.claim(call["id"], name, params)
    if isinstance(outcome, Action):
        outcome = work.report(outcome, _json(line))
    told = params | outcome.params | outcome.report if outcome.done else outcome.report
    answer = line | {"content": dump(told).decode()}
    # The script has an answer to its own errors, and none to a rejection or a dry run.
    return [answer] if outcome.done or "error" in told else [answer, _APOLOGY]


def _json(holder: Record, field: str = "content") -> Record:
    return cast(Record, load(holder[field].encode()))
