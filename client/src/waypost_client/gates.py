"""What the gates for the OpenAI Agents SDK and Pydantic AI share: tasks, chats and workers."""

import asyncio
import functools
import inspect
import logging
import warnings
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeAlias, TypeVar

from waypost_client import driver, errors, values
from waypost_client.clients import AsyncWaypost, Waypost
from waypost_client.connection import Connection
from waypost_client.conversation import Conversation, Framework, Summaries
from waypost_client.outcomes import Outcome, describe
from waypost_client.results import Resumed, RunInfo
from waypost_client.routes import Tags, UserId
from waypost_client.unwinding import Interrupted, Waiting

logger = logging.getLogger("waypost_client")

P = ParamSpec("P")
T = TypeVar("T")
Options: TypeAlias = Mapping[str, Any] | Callable[[RunInfo], Mapping[str, Any]]
OnReply: TypeAlias = Callable[[Outcome], Any]

# Messages that arrive together take the lease from each other before they are saved.
TRIES_TO_SAVE_A_MESSAGE = 10


class _AgentWorker(driver.ProgramWorker[OnReply]):
    """A worker for a framework's agent. The function given to `work` receives each reply."""

    def __init__(
        self,
        connection: Connection,
        framework: Framework,
        programs: driver.Programs,
        options: Options,
        summaries: Summaries,
    ) -> None:
        super().__init__(connection, programs)
        self._framework, self._options, self._summaries = framework, options, summaries
        self._first_state = {"format": framework.format, "program": self.programs[0]}

    def _can_read(self, state: Any) -> bool:
        return isinstance(state, dict) and state.get("format") == self._framework.format

    async def run_task(
        self, message: Any = None, *, user_id: UserId, run: str, tags: Tags | None = None
    ) -> Outcome:
        """Give the agent one task, in a run that finishes with its reply.

        Call it again, with the same message or none, to carry on or to get the reply again.
        """
        task = None if message is None else self._to_json(message)
        first = task and self._first_state | {"input": task, "new_messages": [task]}
        try:
            info = await self.check_before_resuming(user_id, run, task)
            if task is None and not (info and info.head_id):
                raise errors.NotFound(f"This user has no run named {run!r}. Give it a message.")
            resumed = await self.resume(user_id, run, input=first, tags=tags, brief_ledger=True)
        except driver.RUN_LOST_ERRORS as refusal:
            return await self.refused(user_id, run, refusal)
        return await self._drive(resumed, task)

    async def send(
        self, message: Any, *, user_id: UserId, run: str, tags: Tags | None = None
    ) -> Outcome:
        """Add a message to a chat, whose run stays open, and go on until there is a reply.

        A call that still waits, or whose approval is unused, is called off first. The model is
        told so, and can ask again once it has read the message.
        """
        message = self._to_json(message)
        for tries_left in reversed(range(TRIES_TO_SAVE_A_MESSAGE)):
            chat = await self._open_chat(user_id, run)
            chat.state = chat.state or self._first_state
            try:
                await chat.receive(message, tags)
                break
            except Interrupted as interrupted:
                if not (tries_left and isinstance(interrupted.error, errors.LeaseLost)):
                    raise interrupted.error from None
        return await self._conclude(chat, None, raises=True)

    async def _open_chat(self, user_id: UserId, run: str) -> Conversation:
        """Raises if the run cannot take a message now, so that the sender knows to keep it."""
        info = await self.check_before_resuming(user_id, run, None)
        if info and info.status == "failed":
            await self.retry(info.run_id)
        resumed = await self.resume(user_id, run, new_message=True, brief_ledger=True)
        if resumed.waiting:
            url = resumed.reviews[0].url
            raise errors.RunStopped(f"The message was not taken. A person must first decide {url}")
        if resumed.lease is None:
            raise errors.RunFinished("The message was not taken, because this run has ended.")
        return Conversation(self, self._framework, resumed, self._summaries)

    async def _resume(self, function: OnReply, info: RunInfo, quiet: bool) -> Outcome:
        resumed = await self.resume(
            info.user_id, info.name, if_ready=True, if_quiet=quiet, brief_ledger=True
        )
        return await self._drive(resumed, None, function)

    async def _drive(self, resumed: Resumed, task: Any, on_reply: OnReply | None = None) -> Outcome:
        if resumed.waiting:
            return driver.awaiting_resume(resumed)
        self.require_match(resumed.run, resumed.state, task)
        if resumed.lease is None:
            return driver.current_outcome(
                resumed.run, result=resumed.state.get("reply", {}).get("output")
            )
        chat = Conversation(self, self._framework, resumed, self._summaries)
        return await self._conclude(chat, on_reply, raises=False)

    async def _conclude(
        self, chat: Conversation, on_reply: OnReply | None, *, raises: bool
    ) -> Outcome:
        """With `raises` the sender gets the agent's error, and the chat stays open."""
        run_id = chat.info.run_id
        try:
            try:
                return await self._reply(chat, on_reply)
            except Waiting as waiting:
                info = await self.run(run_id)
                return Outcome("waiting", info, str(waiting), waiting.review, error=waiting.error)
            except Interrupted as interrupted:
                raise interrupted.error from None
            except (errors.Unavailable, *driver.RUN_LOST_ERRORS):
                raise
            except Exception as error:
                if raises:
                    raise
                logger.error("The run %s failed.", chat.info.url, exc_info=error)
                info = await self.finish(run_id, "failed", error=describe(error), lease=chat.lease)
                return Outcome("failed", info, describe(error), error=error)
        except driver.RUN_LOST_ERRORS as refusal:
            return driver.current_outcome(await self.run(run_id), refusal.detail)

    async def _reply(self, chat: Conversation, on_reply: OnReply | None) -> Outcome:
        chat.delivers = on_reply not in (None, _no_delivery)
        output = await chat.reply(self._options_for(chat.info))
        if on_reply and chat.delivers and chat.state["reply"].get("undelivered"):
            delivery = on_reply(Outcome("finished", chat.info, result=output))
            if inspect.isawaitable(delivery):
                await delivery
            await chat.save("Reply delivered", reply={"output": chat.state["reply"]["output"]})
        if "input" in chat.state:
            info = await self.finish(chat.info.run_id, lease=chat.lease)
        else:
            info = await self.run(chat.info.run_id)
        return Outcome("finished", info, result=output)

    def _options_for(self, info: RunInfo) -> dict[str, Any]:
        options = dict(self._options(info) if callable(self._options) else self._options)
        for name in options.keys() & self._framework.reserved_options:
            raise ValueError(f"Waypost keeps the run's history, so `options` cannot have {name}.")
        return options

    def _to_json(self, message: Any) -> Any:
        if isinstance(message, str):
            # Text that was cut in the middle of an emoji cannot be sent to a model as it is.
            message = message.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not message or (isinstance(message, str) and message.isspace()):
            raise ValueError("The message is empty.")
        return values.round_trip(self._framework.message_to_json(message), "message")

    async def serve(
        self,
        *,
        on_reply: OnReply | None = None,
        once: bool = False,
        quiet: bool = False,
        user_id: UserId | None = None,
        interval: float = 2.0,
        stop: driver.StopSignal | None = None,
    ) -> list[Outcome]:
        """Carry on with the agent's runs as they become ready, and give `on_reply` each reply.

        The other arguments are those of `Waypost.work`.
        """
        function = on_reply or _no_delivery
        return await self.work(
            function, once=once, quiet=quiet, user_id=user_id, interval=interval, stop=stop
        )


def _no_delivery(outcome: Outcome) -> None:
    """The default `on_reply`. The reply is still saved in the run, and returned with `once`."""


class _Gate:
    framework: ClassVar[type[Framework]]
    _client: ClassVar[type[Waypost | AsyncWaypost]]

    def __init__(
        self,
        waypost: Waypost | AsyncWaypost,
        agent: Any,
        *,
        options: Options | None = None,
        summaries: Summaries | None = None,
        program: driver.Programs | None = None,
    ) -> None:
        """`options` are more arguments for each run of the agent, or a function that gives them.

        `summaries` has, by tool, a format string over its parameters or a function of them.
        A worker takes the runs of its `program`, which is the agent's name unless given.
        """
        if not isinstance(waypost, self._client):
            raise TypeError("Gate takes a Waypost, and AsyncGate an AsyncWaypost.")
        framework = self.framework(agent)
        if not (programs := program or agent.name):
            raise ValueError("Give the agent a `name`, by which its workers know its runs.")
        self._core = _AgentWorker(
            waypost.connection, framework, programs, options or {}, summaries or {}
        )


def _awaited(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: _Gate, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await method(self._core, *args, **kwargs)

    return call


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: _Gate, /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop = _event_loop()
        task = loop.create_task(method(self._core, *args, **kwargs))
        try:
            return loop.run_until_complete(task)
        finally:
            task.cancel()  # after Ctrl-C it must not go on at the loop's next use

    return call


def _event_loop() -> asyncio.AbstractEventLoop:
    """Reuse the thread's event loop, as `run_sync` does, since open connections are bound to it."""
    loop = None
    with suppress(RuntimeError), warnings.catch_warnings(action="ignore"):
        loop = asyncio.get_event_loop()
    if loop is None or loop.is_closed():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
    if loop.is_running():
        raise RuntimeError("Gate blocks, so async code needs AsyncGate.")
    return loop


class AsyncAgentGate(_Gate):
    _client = AsyncWaypost

    run = _awaited(_AgentWorker.run_task)
    send = _awaited(_AgentWorker.send)
    work = _awaited(_AgentWorker.serve)


class AgentGate(_Gate):
    _client = Waypost

    run = _blocking(_AgentWorker.run_task)
    send = _blocking(_AgentWorker.send)
    work = _blocking(_AgentWorker.serve)
