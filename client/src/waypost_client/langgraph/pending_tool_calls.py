"""Answer the tool calls that still wait for the gate when a new message arrives.

LangGraph drops the unfinished step, which would leave tool calls without results in the history.
Model APIs refuse such a history, so each call first gets its result, or the reason that it has
none.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langgraph.channels import BaseChannel, BinaryOperatorAggregate, DeltaChannel
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.types import Command

from waypost_client import errors, model_messages, values
from waypost_client.langgraph import pauses, recording
from waypost_client.langgraph.call_stack import GraphCall
from waypost_client.langgraph.invocations import Thread
from waypost_client.langgraph.notes import Note
from waypost_client.langgraph.ownership import due_nodes
from waypost_client.langgraph.tool_results import ToolUse
from waypost_client.memory import denial_of
from waypost_client.results import Action

if TYPE_CHECKING:
    from waypost_client.langgraph.threads import Threads

_UNKNOWN = (
    "This call was started, and it is not known whether it happened. "
    "A person will find out. Do not make the call again."
)
_NO_RESULT = "This call has no result, because a new message came first."
_READ_THE_MESSAGE = "Read the message, and make the call again only if it is still wanted."
_UNSETTLED = ("in_progress", "outcome_unknown")


def brings_message(call: GraphCall) -> bool:
    """Whether the graph call adds a human message, rather than only editing or resuming."""
    updates = [each.update if isinstance(each, Command) else each for each in call.inputs]
    return any(isinstance(each, HumanMessage) for each in _messages_in(updates))


@dataclass
class PendingToolCalls:
    """`step` is the checkpoint that the call starts from, which `close_calls` changes in place."""

    threads: "Threads"
    thread: Thread
    call: GraphCall
    step: CheckpointTuple
    notes: Collection[Note]
    run_id: str
    began_at: datetime

    async def close_calls(self) -> None:
        ledger: list[Action] | None = None
        answered = _answers_in(_messages_in(self.call.inputs))
        for name, channel in self.call.graph.channels.items():
            if not isinstance(channel, BinaryOperatorAggregate | DeltaChannel):
                continue
            known = await self._messages(self.step, name)
            step, messages = await self._longest_history(name, known)
            added = messages[len(known) :]
            calls = _open_calls(messages, answered)
            ids = {call["id"] for _, call in calls} | _answers_in(iter(added)).keys()
            for message_id, call in calls:
                if ledger is None:
                    ledger = await self._actions_of_step()
                writes = _finished(step, call) or await self._from_ledger(name, call, ledger, ids)
                answer = _answers_in(_messages_in([value for _, value in writes]))[call["id"]]
                added.append(answer.model_copy(update={"id": f"{message_id}:{call['id']}"}))
                for other, value in writes:
                    if other != name and other in self.call.graph.stream_channels_list:
                        await self._write(other, value)
            if added:
                await self._write(name, added)
                if not self.call.runs:
                    self._count_as_run(name)

    async def _actions_of_step(self) -> list[Action]:
        noted = {note.action_id for note in self.notes}
        return [
            action
            async for action in self.threads.routes.actions(self.run_id)
            if action.action_id in noted or action.claimed_at >= self.began_at
        ]

    def _count_as_run(self, name: str) -> None:
        """`update_state` follows the edges of the node that ran last, which is now the tools'."""
        checkpoint = self.step.checkpoint
        for node in sorted(due_nodes(checkpoint))[:1]:
            newest = max(checkpoint["channel_versions"].values())
            checkpoint["versions_seen"].setdefault(node, {})[name] = newest

    async def _longest_history(
        self, name: str, known: list[Any]
    ) -> tuple[CheckpointTuple, list[Any]]:
        """A subgraph that shares the conversation has messages that its parent has not got yet."""
        own = self.step.config["configurable"]
        if own["checkpoint_ns"] or not known:
            return self.step, known
        # Without a note, the subgraph that waits is most likely the one that saved last.
        newest = await self.threads.fetch(self.thread, None)
        deepest = {note.namespace for note in self.notes} | {newest["namespace"] if newest else ""}
        around = {each for last in deepest for each in accumulate(last.split("|"), "{}|{}".format)}
        for namespace in sorted(around - {""}, key=len):
            inner = await self.threads.read(self.thread, namespace)
            if inner and inner.metadata.get("parents", {}).get("") == own["checkpoint_id"]:
                messages = await self._messages(inner, name)
                if _ids(messages[: len(known)]) == _ids(known):
                    return inner, messages
        return self.step, known

    async def _from_ledger(
        self, name: str, call: ToolCall, ledger: list[Action], sibling_ids: Collection[str | None]
    ) -> list[tuple[str, Any]]:
        notes = {
            note.action_id: note
            for note in self.notes
            if (note.tool, note.call_id) == (call["name"], call["id"])
        }
        action = next((each for each in reversed(ledger) if each.action_id in notes), None)
        if action is None:
            words = self._guess_answer(ledger, sibling_ids)
            return [(name, ToolUse(call["name"], call["id"]).error(words))]
        note = notes[action.action_id]
        output = await self._answer(
            ToolUse(note.tool, note.call_id, note.returns_pair), action, note
        )
        writes: list[tuple[str, Any]] = []
        for each in output if isinstance(output, list) else [output]:
            update = each.update if isinstance(each, Command) else each
            writes += update.items() if isinstance(update, dict) else [(name, update)]
        if call["id"] in _answers_in(_messages_in([value for _, value in writes])):
            return writes
        return [*writes, (name, ToolMessage(model_messages.NO_RESULT, tool_call_id=call["id"]))]

    async def _answer(self, use: ToolUse, action: Action, note: Note) -> Any:
        asked = values.load(note.asked.encode())
        if action.status == "done":
            try:
                recorded = recording.replay(
                    self.threads.serde,
                    action.name,
                    action.result,
                    by_person=recording.is_manual(action),
                )
            except recording.ResultLost as loss:
                return use.error(str(loss))
            return use.answer(recorded, asked, action.params)
        if action.status == "failed":
            return use.error(
                model_messages.refused(errors.ActionFailed(action.error), asked, action.params)
            )
        if action.status == "denied":
            return use.error(model_messages.refused(denial_of(action)))
        if action.status == "rejected":
            review = await self.threads.routes.review(str(action.review_id))
            reason = {"reason": review.decisions[-1].reason}
            return use.error(model_messages.refused(errors.ActionRejected("", problem=reason)))
        return use.error(_UNKNOWN if action.status in _UNSETTLED else model_messages.CANCELLED)

    def _guess_answer(self, ledger: list[Action], sibling_ids: Collection[str | None]) -> str:
        """The answer for a call that has no `Note`. It lists the step's actions that no call in
        `sibling_ids` claimed, since this call may have made any of them through a nested agent."""
        noted = {note.action_id for note in self.notes if note.call_id in sibling_ids}
        actions = [
            _describe_action(action)
            for action in ledger
            if action.status in ("done", *_UNSETTLED)
            and action.action_id not in noted
            and action.claimed_at >= self.began_at
        ]
        return " ".join([_NO_RESULT, *actions, _READ_THE_MESSAGE])

    async def _messages(self, step: CheckpointTuple, name: str) -> list[Any]:
        channel = await self._channel(step, name)
        value = channel.get() if channel.is_available() else None
        return value if isinstance(value, list) else []

    async def _channel(self, step: CheckpointTuple, name: str) -> BaseChannel[Any, Any, Any]:
        empty: BaseChannel[Any, Any, Any] = self.call.graph.channels[name]  # type: ignore[assignment]
        if name in step.checkpoint["channel_values"]:
            return empty.from_checkpoint(step.checkpoint["channel_values"][name])
        if not isinstance(empty, DeltaChannel):
            return empty.copy()
        found = await self.threads.get_delta_channel_history(config=step.config, channels=[name])
        channel = empty.from_checkpoint(found[name].get("seed"))
        channel.replay_writes(found[name]["writes"])
        return channel

    async def _write(self, name: str, update: Any) -> None:
        """Through the channel's own reducer, as if the step had ended with it."""
        channel, checkpoint = await self._channel(self.step, name), self.step.checkpoint
        channel.update([update])
        is_delta = isinstance(channel, DeltaChannel)
        checkpoint["channel_values"][name] = channel.get() if is_delta else channel.checkpoint()
        versions = checkpoint["channel_versions"]
        versions.setdefault(name, max(versions.values()))
        if is_delta and self.step.pending_writes is not None:
            # A pending write of an unknown task makes LangGraph save the whole channel.
            self.step.pending_writes.append(("overtaken", name, update))


def _describe_action(action: Action) -> str:
    what = f"{action.name} with {values.dump(action.params).decode()}"
    if action.status != "done":
        return f"{what} was started and may have happened, so do not repeat it."
    if action.result is None or not recording.is_plain(action.result):
        return f"{what} was done, so do not repeat it."
    return (
        f"{what} was done, so do not repeat it. Its result: {values.dump(action.result).decode()}."
    )


def _open_calls(
    messages: Sequence[Any], answered: Collection[str | None]
) -> list[tuple[str | None, ToolCall]]:
    """The calls without results at the end of the history, each with the id of its message."""
    results: set[str | None] = {None, *answered}
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return [(message.id, call) for call in message.tool_calls if call["id"] not in results]
        if not isinstance(message, ToolMessage):
            break
        results.add(message.tool_call_id)
    return []


def _finished(step: CheckpointTuple, call: ToolCall) -> list[tuple[str, Any]]:
    """The writes of the task that answered the call, if each call has a task of its own."""
    writes = step.pending_writes or []
    for task in pauses.finished_tasks(writes) - {pauses.CALLER}:
        own = [(channel, value) for each, channel, value in writes if each == task]
        if call["id"] in _answers_in(_messages_in([value for _, value in own])):
            return own
    return []


def _answers_in(messages: Iterator[BaseMessage]) -> dict[str | None, ToolMessage]:
    return {each.tool_call_id: each for each in messages if isinstance(each, ToolMessage)}


def _messages_in(value: Any) -> Iterator[BaseMessage]:
    """The messages in an input or an update, in any of LangChain's short forms."""
    match value:
        case BaseMessage():
            yield value
        case {"role": str(), "content": _} | {"type": "human" | "tool", "content": _}:
            yield from _converted(value)
        case ("user" | "human", _) if isinstance(value, tuple):
            yield from _converted(value)
        case Mapping():
            yield from _messages_in(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _messages_in(item)
        case _ if hasattr(value, "messages"):
            yield from _messages_in(value.messages)


def _converted(value: Any) -> list[BaseMessage]:
    try:
        return convert_to_messages([value])
    except (ValueError, KeyError):  # the app's own data, which only looks like a message
        return []


def _ids(messages: Sequence[Any]) -> list[Any]:
    return [getattr(message, "id", None) or message for message in messages]
