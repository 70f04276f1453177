"""A framework's agent on a run: its history, the calls that it has paused on, and new messages.

The state holds all that another process needs to carry on, and each save replaces the last.
"""

import hashlib
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from waypost_client import errors, model_messages, values
from waypost_client.memory import Ledger
from waypost_client.outcomes import describe, storable
from waypost_client.results import Resumed, Review
from waypost_client.routes import Routes, Tags
from waypost_client.run import LONGEST_LABEL
from waypost_client.tool_calls import Permit, ToolCall
from waypost_client.unwinding import Unwind, Waiting, unwinding

logger = logging.getLogger("waypost_client")

Summaries: TypeAlias = Mapping[str, str | Callable[[Any], str]]
# A tool call gets a permit, or text that tells the model why the call did not run.
Answer: TypeAlias = Permit | str

# If its last attempt has one of these statuses, a call has not happened and is not pending.
_NOT_UNDER_WAY = (None, "void", "failed", "denied", "dry_run")
_LAST_FIELDS = ("messages", "new_messages", "reply")
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Turn:
    """The input of `Framework.advance`. `answers` is by call id, and omits calls that wait."""

    messages: list[Any]
    paused: Any
    calls: list[ToolCall]
    answers: dict[str, Answer]
    new_messages: list[Any]
    options: dict[str, Any]
    # Saves the history between two model calls. That history includes the new messages.
    save_progress: Callable[[list[Any]], Awaitable[None]]


@dataclass(frozen=True)
class TurnResult:
    """The result of `Framework.advance`: paused `calls`, or the final `output`."""

    messages: list[Any]
    calls: list[ToolCall] = field(default_factory=list)
    paused: Any = None
    output: Any = None
    reply: Any = None
    took_new_messages: bool = True


class Framework(ABC):
    # Names the layout of the state, with its version.
    format: ClassVar[str]
    # Options of the framework that are refused, since they would store the history elsewhere.
    reserved_options: ClassVar[tuple[str, ...]]
    # Errors that refuse a message. The message is dropped, or later turns would fail on it too.
    message_refusals: ClassVar[tuple[type[Exception], ...]] = ()

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    @abstractmethod
    def message_to_json(self, message: Any) -> Any:
        """Raises for what the framework does not take as a message."""

    @abstractmethod
    async def advance(self, turn: Turn) -> TurnResult:
        """Run the agent until it pauses or ends."""


class Conversation:
    """The conversation of one run, while this process holds the run's lease."""

    def __init__(
        self, routes: Routes, framework: Framework, resumed: Resumed, summaries: Summaries
    ) -> None:
        assert resumed.lease
        self.info, self.lease = resumed.run, resumed.lease
        self.state: dict[str, Any] = resumed.state or {}
        # A worker has no caller to return a reply to, so it marks the reply until it is delivered.
        self.delivers = False
        self._routes, self._framework, self._summaries = routes, framework, summaries
        self._ledger = Ledger(resumed.actions)
        self._unwound: Unwind | None = None

    async def save(self, label: str, tags: Tags | None = None, **changes: Any) -> None:
        """A change to None or to an empty list removes the field."""
        state = {
            name: value
            for name, value in (self.state | changes).items()
            if value is not None and value != []
        }
        # A review shows the end of a state first, and an officer is to see the conversation.
        state |= {name: state.pop(name) for name in _LAST_FIELDS if name in state}
        with unwinding():
            await self._routes.save(
                self.info.user_id,
                state,
                label[:LONGEST_LABEL],
                run=self.info.name,
                lease=self.lease,
                tags=tags,
            )
        self.state = state

    async def receive(self, message: Any, tags: Tags | None) -> None:
        queued = [*self.state.get("new_messages", []), message]
        # A new message cancels waiting calls. If the model repeats one, the reviewer sees the
        # message.
        since = self.state.get("written_since_asking", [])
        since = [*since, _text_of(message)] if since or self.state.get("calls") else None
        # A rollback resets the counters in action keys. Keys therefore include a digest of the
        # messages, so that a call made after different messages does not replay an old result. The
        # digest starts from a random value, so that a key reveals no message.
        before = self.state.get("messages_digest") or secrets.token_hex()
        digest = hashlib.sha256(values.dump([before, message])).hexdigest()
        await self.save(
            "Message received",
            tags,
            new_messages=queued,
            written_since_asking=since,
            messages_digest=digest,
            reply=None,
        )

    async def reply(self, options: dict[str, Any]) -> Any:
        """Go on until the agent has answered every message. Raises `Waiting` if it must wait."""
        output = self.state.get("reply", {}).get("output")
        while "reply" not in self.state:
            answers = await self._answers()
            try:
                output = await self._advance(answers, options)
            except self._framework.message_refusals:
                is_task = "input" in self.state and "messages" not in self.state
                if self.state.get("new_messages") and not is_task:
                    idle = None if self.state.get("calls") else {"output": None}
                    await self.save("Message refused by the agent", new_messages=None, reply=idle)
                raise
        return output

    async def _answers(self) -> dict[str, Answer]:
        """Claim each paused call, so that reviewers see them all, until one of them may go."""
        while calls := self.state.get("calls"):
            answers: dict[str, Answer] = {}
            waits: list[Waiting] = []
            for call in calls:
                try:
                    answer = answers[call["id"]] = await self._answer(call)
                except Waiting as waiting:
                    waits.append(waiting)
                    continue
                if isinstance(answer, Permit) and not answer.was_done:
                    break
            if answers:
                return answers
            # Each claim clears the run's `ready` flag, so look for reviews decided meanwhile.
            if not await self._is_any_decided([each.review for each in waits[:-1]]):
                raise waits[0]
        return {}

    async def _answer(self, call: ToolCall) -> Answer:
        name, key = call["name"], call["key"]
        if "fault" in call:
            return f"This call did not run. Its arguments do not fit the tool: {call['fault']}"
        is_under_way = (
            "outcome_unknown" in call or self._ledger.last_status(key) not in _NOT_UNDER_WAY
        )
        if self.state.get("new_messages") and not is_under_way:
            return model_messages.CANCELLED
        try:
            with unwinding():
                claim = await self._routes.claim(
                    self.info.run_id,
                    name,
                    call["params"],
                    key=key,
                    lease=self.lease,
                    summary=self._summary(call),
                )
        except (*model_messages.REFUSALS, errors.Invalid, errors.TooLarge) as refusal:
            return model_messages.refused(refusal)
        except Waiting as unknown:
            if "outcome_unknown" not in call:
                await self._note_unknown(call, str(unknown))
            raise
        if claim.status == "waiting":
            raise Waiting(f"The action {name} needs approval.", claim.review)
        return Permit(self._routes, call, claim)

    async def _is_any_decided(self, reviews: list[Review | None]) -> bool:
        with unwinding():
            for review in filter(None, reviews):
                if (await self._routes.review(review.review_id)).status != "pending":
                    return True
        return False

    def _summary(self, call: ToolCall) -> str | None:
        summary = self._own_summary(call)
        if since := self.state.get("written_since_asking"):
            words = " ".join(" / ".join(since).split())
            quote = words if len(words) <= _LONGEST_QUOTE else f"…{words[-_LONGEST_QUOTE:]}"
            start = (summary or call["name"])[: LONGEST_LABEL - _LONGEST_QUOTE - 50].rstrip(".")
            summary = f"{start}. The user has since written: “{quote}”"
        return summary and storable(summary)[:LONGEST_LABEL]

    def _own_summary(self, call: ToolCall) -> str | None:
        words = self._summaries.get(call["name"])
        if words is None:
            return None
        try:
            return words(call["params"]) if callable(words) else words.format_map(call["params"])
        except (LookupError, TypeError, ValueError) as error:
            # The model chose the parameters, and the review shows them all the same.
            logger.warning("No summary for %s: %s", call["name"], describe(error))
            return None

    async def _advance(self, answers: dict[str, Answer], options: dict[str, Any]) -> Any:
        calls: list[ToolCall] = self.state.get("calls", [])
        still_waiting = {call["id"]: call for call in calls if call["id"] not in answers}
        # A message can only follow a history in which every call has its result.
        offered = [] if still_waiting else self.state.get("new_messages", [])
        permits = [each for each in answers.values() if isinstance(each, Permit)]

        async def save_progress(messages: list[Any]) -> None:
            self._raise_if_unwound(permits)
            try:
                await self.save(
                    "Tools answered", messages=messages, new_messages=None, calls=None, paused=None
                )
            except Unwind as unwind:
                self._unwound = unwind
                raise

        # Copies, since a framework may change what it is given.
        messages = values.round_trip(self.state.get("messages", []))
        paused = values.round_trip(self.state.get("paused"))
        turn = Turn(messages, paused, calls, answers, offered, options, save_progress)
        try:
            reached = await self._framework.advance(turn)
        except (Exception, Unwind, BaseExceptionGroup):
            await self._settle(permits)
            raise
        await self._settle(permits)
        taken = offered and reached.took_new_messages
        await self._save_turn(
            reached, still_waiting, None if taken else self.state.get("new_messages")
        )
        return reached.output

    async def _settle(self, permits: list[Permit]) -> None:
        """Close the permits, and re-raise any `Unwind` that the framework swallowed."""
        for permit in permits:
            await permit.close()
            if isinstance(permit.unwound, Waiting) and permit.unwound.error:
                await self._note_unknown(permit.call, describe(permit.unwound.error))
                # Resuming ends the lease, which puts the action in the queue as unknown. The save
                # above proved that the lease is ours, so no other worker loses it.
                with unwinding():
                    await self._routes.resume(self.info.user_id, self.info.name, brief_ledger=True)
        self._raise_if_unwound(permits)

    def _raise_if_unwound(self, permits: list[Permit]) -> None:
        for unwound in filter(None, [self._unwound, *(each.unwound for each in permits)]):
            raise unwound

    async def _note_unknown(self, call: ToolCall, cause: str) -> None:
        calls = [
            each | {"outcome_unknown": cause} if each["id"] == call["id"] else each
            for each in self.state["calls"]
        ]
        await self.save(f"Outcome unknown: {call['name']}", calls=calls)

    async def _save_turn(
        self,
        reached: TurnResult,
        still_waiting: dict[str, ToolCall],
        new_messages: list[Any] | None,
    ) -> None:
        # A model makes up its call ids, and may use one twice, so keys are counted by name.
        counts = dict(self.state.get("action_counts", {}))
        suffix = f":{digest[:8]}" if (digest := self.state.get("messages_digest")) else ""
        calls, new_names = [], []
        for call in reached.calls:
            if call["id"] in still_waiting:
                calls.append(still_waiting[call["id"]])
                continue
            number = counts[call["name"]] = counts.get(call["name"], 0) + 1
            calls.append(call | {"key": f"{call['name']}:{number}{suffix}"})
            new_names.append(call["name"])
        if new_names:
            label = f"Model asked for {', '.join(new_names)}"
        else:
            label = "Tool call answered" if calls else "Model replied"
        reply = {"output": reached.reply} | ({"undelivered": True} if self.delivers else {})
        is_over = not (calls or new_messages)
        await self.save(
            label,
            messages=reached.messages,
            new_messages=new_messages,
            calls=calls,
            paused=reached.paused,
            action_counts=counts or None,
            written_since_asking=None if is_over else self.state.get("written_since_asking"),
            reply=reply if is_over else None,
        )


def _text_of(message: Any) -> str:
    """The text of a message that may also have images or files."""
    if isinstance(message, list):
        return " ".join(filter(None, map(_text_of, message)))
    if isinstance(message, dict):
        return _text_of(message.get("content") or message.get("text"))
    return message if isinstance(message, str) else ""
