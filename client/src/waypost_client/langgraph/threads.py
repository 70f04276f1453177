"""The saver's logic, shared by its sync and async methods."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import msgspec
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import INTERRUPT, RESUME

from waypost_client.connection import document, given
from waypost_client.langgraph import first_read, invocations, pauses, states
from waypost_client.langgraph.caches import LRUCache
from waypost_client.langgraph.invocations import Caller, Invocation, QueuedWrite, Thread
from waypost_client.langgraph.packing import ChannelWriter
from waypost_client.langgraph.states import Position
from waypost_client.results import Resumed
from waypost_client.routes import Routes

INVOCATIONS = "/langgraph/invocations"
STEPS = "/langgraph/steps"
DELETIONS = "/langgraph/deletions"
_PAGE_SIZE = 50
_INVOCATIONS_AT_ONCE = 1000
_MAX_CHECKPOINT_POLLS = 100


@dataclass
class Memory:
    user_id: str | None
    invocations: LRUCache[Invocation] = field(default_factory=LRUCache)
    # A position is cached only once Waypost has saved its checkpoint.
    positions: LRUCache[Position] = field(default_factory=LRUCache)
    channels: ChannelWriter = field(default_factory=ChannelWriter)


class Opened(NamedTuple):
    """`steps` has the newest step if there is one, or is None if that is yet to be fetched."""

    resumed: Resumed
    steps: list[dict[str, Any]] | None


class _ExactStep(msgspec.Struct):
    state: msgspec.Raw


class _ExactSteps(msgspec.Struct):
    steps: list[_ExactStep] = []


class Threads:
    def __init__(self, routes: Routes, serde: SerializerProtocol, memory: Memory) -> None:
        self.routes = routes
        self.connection = routes.connection
        self.runtime = routes.connection.runtime
        self.serde = serde
        self.memory = memory

    def thread_named(self, thread_id: object) -> Thread:
        return Thread(self.memory.user_id or str(thread_id), str(thread_id))

    def thread_of(self, config: RunnableConfig) -> Thread:
        settings = config["configurable"]
        thread = self.thread_named(settings["thread_id"])
        return thread._replace(user_id=settings.get(invocations.USER_ID, thread.user_id))

    def invocation_of(self, config: RunnableConfig) -> Invocation | None:
        # A graph's `control` is the one object that all its nodes and subgraphs share.
        control = getattr(config["configurable"].get(invocations.RUNTIME), "control", None)
        return self.memory.invocations.get((self.thread_of(config), control))

    async def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        self._note_caller(config)
        found = await first_read.read_for_caller(self, config)
        if found and (invocation := self.invocation_of(config)):
            invocation.has_delta_channels |= states.DELTA_COUNTERS in found.metadata
        return found

    async def open(self, thread: Thread, **options: bool | None) -> Opened:
        """Take the run's lease. The next step is sent as its difference from the one read here."""
        body = given(user_id=thread.user_id, run=thread.name, **options)
        response = await self.connection.post(INVOCATIONS, body)
        answer = document(response)
        with suppress(msgspec.DecodeError):  # half an emoji somewhere in the answer
            for step in msgspec.json.decode(response.content, type=_ExactSteps).steps:
                self.routes.states.remember((thread, ""), bytes(step.state))
        steps = answer.pop("steps", None)
        return Opened(Resumed.parse(answer), steps)

    async def read(
        self, thread: Thread, namespace: str = "", checkpoint_id: str | None = None
    ) -> CheckpointTuple | None:
        step = await self.fetch(thread, namespace, checkpoint_id)
        return self.unpack(step) if step else None

    async def fetch(
        self, thread: Thread, namespace: str | None = "", checkpoint_id: str | None = None
    ) -> dict[str, Any] | None:
        query = _filters(thread, namespace, checkpoint_id)
        page = document(await self.connection.get(STEPS, **query, limit=1))
        return next(iter(page["results"]), None)

    async def history(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,  # noqa: A002 - LangGraph's word
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        settings = config.get("configurable", {}) if config else {}
        thread = None
        if config and "thread_id" in settings:
            thread = self.thread_of(config)
            self._note_caller(config)
        query = {"user_id": self.memory.user_id}
        query |= _filters(thread, settings.get("checkpoint_ns"), settings.get("checkpoint_id"))
        query["before"] = (before["configurable"].get("checkpoint_id") or None) if before else None
        if limit is not None and limit <= 0:
            return
        size = min(limit, _PAGE_SIZE) if limit and not filter else _PAGE_SIZE
        count = 0
        async for step in self.connection.each(STEPS, page_size=size, **query):
            # Metadata is content, which the server keeps encrypted and does not search.
            metadata = states.unpack(self.serde, step["state"]["metadata"]) if filter else {}
            if all(metadata.get(key) == value for key, value in (filter or {}).items()):
                yield self.unpack(step)
                if (count := count + 1) == limit:
                    return

    async def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        namespace = config["configurable"].get("checkpoint_ns", "")
        if (invocation := self.invocation_of(config)) is None:
            await self.save(config, checkpoint, metadata, [])
        else:
            invocation.has_delta_channels |= states.DELTA_COUNTERS in metadata
            try:
                with invocation.dequeuing(namespace) as tasks:
                    await self.save(config, checkpoint, metadata, tasks)
            except Exception as error:
                invocation.failure = error
                raise
        return states.address(config["configurable"]["thread_id"], namespace, checkpoint["id"])

    async def save(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        tasks: Sequence[dict[str, Any]],
    ) -> None:
        settings, thread = config["configurable"], self.thread_of(config)
        namespace, parent_id = settings.get("checkpoint_ns", ""), settings.get("checkpoint_id")
        metadata = get_checkpoint_metadata(config, metadata)
        parent = await self.position_of(thread, namespace, parent_id) if parent_id else None
        invocation = None if namespace else self.invocation_of(config)
        position = Position.after(
            parent, checkpoint, metadata, invocation.graph if invocation else None
        )
        known: dict[str, Any] = {**metadata, **settings}
        tags = {
            name: str(known[name])
            for name in ("customer", "case", "model", "version", "rule")
            if isinstance(known.get(name), str | int | float | UUID)
        }
        line = thread, namespace
        values = self.memory.channels.write(self.serde, checkpoint["channel_values"], line)
        await self._send(
            config,
            framework_id=checkpoint["id"],
            parent_id=parent_id,
            invocation=str(metadata.get("run_id") or ""),
            label=states.label_for(namespace, metadata.get("source"), parent, position),
            tags=tags,
            writes=tasks,
            state=states.pack_state(self.serde, checkpoint, metadata, position, values),
        )
        if invocation and invocation.lease is None and metadata.get("source") in ("input", "fork"):
            # Saving this step voided the pending question, so the lease can be taken now.
            invocation.lease = (await self.routes.resume(*thread, brief_ledger=True)).lease
        self.memory.positions.put((thread, namespace, checkpoint["id"]), position)

    async def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Returns once Waypost has the writes, whichever request took them there."""
        settings, invocation = config["configurable"], self.invocation_of(config)
        namespace, checkpoint_id = settings.get("checkpoint_ns", ""), settings["checkpoint_id"]
        if invocation and invocation.waited_only_for_reviews and task_id == pauses.CALLER:
            # Save an unrequested resume value for people to read, where no `interrupt()` gets it.
            for value in [value for channel, value in writes if channel == RESUME]:
                await self.write_extra(config, checkpoint_id, ("sent_while_waiting", value))
            if not (writes := [write for write in writes if write[0] != RESUME]):
                return
        if invocation and any(channel == INTERRUPT for channel, _ in writes):
            # The interrupt must be the run's last log entry, so wait for its checkpoint first.
            await self.await_position(invocation, self.thread_of(config), namespace, checkpoint_id)
        task = states.pack_task(self.serde, checkpoint_id, writes, task_id, task_path)
        queued = QueuedWrite(namespace, task)
        ends_step = any(channel in WRITES_IDX_MAP for channel, _ in writes)
        if not invocation or invocation.has_delta_channels or ends_step or not queued.is_small:
            await self._send(config, writes=[task])
            return
        await invocation.save_writes(
            self.runtime, queued, lambda tasks: self._send(config, writes=tasks)
        )

    async def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        if not channels:
            return {}
        settings, thread = config["configurable"], self.thread_of(config)
        body = given(
            user_id=thread.user_id,
            run=thread.name,
            namespace=settings.get("checkpoint_ns"),
            framework_id=settings.get("checkpoint_id") or None,
            channels=list(channels),
        )
        answer = await self.connection.post("/langgraph/histories", body, keyed=False)
        histories = {}
        for each in document(answer)["channels"]:
            history = DeltaChannelHistory(writes=states.unpack_writes(self.serde, each["writes"]))
            if each["seed"] is not None:
                history["seed"] = states.unpack(self.serde, each["seed"])
            histories[each["channel"]] = history
        return histories

    async def delete_thread(self, thread_id: str) -> None:
        await self.prune([thread_id], strategy="delete")

    async def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f"The strategy is keep_latest or delete, not {strategy!r}.")
        for user_id, name in map(self.thread_named, listed(thread_ids)):
            body = {"user_id": user_id, "run": name, "keep_latest": strategy == "keep_latest"}
            await self.connection.post(DELETIONS, body, keyed=False)

    async def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        ids = listed(run_ids)
        for start in range(0, len(ids), _INVOCATIONS_AT_ONCE):
            batch = ids[start : start + _INVOCATIONS_AT_ONCE]
            body = given(user_id=self.memory.user_id, invocations=batch)
            await self.connection.post(DELETIONS, body, keyed=False)

    async def position_of(
        self, thread: Thread, namespace: str, checkpoint_id: str
    ) -> Position | None:
        key = thread, namespace, checkpoint_id
        if self.memory.positions.get(key) is None:
            await self.read(*key)
        return self.memory.positions.get(key)

    async def await_position(
        self, invocation: Invocation, thread: Thread, namespace: str, checkpoint_id: str
    ) -> Position | None:
        """LangGraph saves in the background, so a checkpoint may be on its way. Waits a while."""
        for _ in range(_MAX_CHECKPOINT_POLLS):
            position = self.memory.positions.get((thread, namespace, checkpoint_id))
            if position or invocation.failure:
                return position
            await self.runtime.sleep(invocations.POLL_SECONDS)
        return await self.position_of(thread, namespace, checkpoint_id)

    async def write_extra(
        self, config: RunnableConfig, checkpoint_id: str, write: tuple[str, Any]
    ) -> None:
        """Keep something with a step of the main graph, under a task id that LangGraph ignores."""
        task = states.pack_task(self.serde, checkpoint_id, [write], str(uuid4()), "")
        await self._send(
            {"configurable": {**config["configurable"], "checkpoint_ns": ""}}, writes=[task]
        )

    def _note_caller(self, config: RunnableConfig) -> None:
        namespace = config["configurable"].get("checkpoint_ns")
        if namespace and (invocation := self.invocation_of(config)):
            metadata = config.get("metadata", {})
            caller = Caller(metadata.get("langgraph_path"), metadata.get("lc_tool_call_id"))
            invocation.callers[namespace] = caller

    async def _send(
        self, config: RunnableConfig, state: bytes | None = None, **fields: Any
    ) -> None:
        user_id, name = thread = self.thread_of(config)
        namespace = config["configurable"].get("checkpoint_ns")

        async def send(lease: str | None) -> None:
            body = given(user_id=user_id, run=name, namespace=namespace, lease=lease, **fields)
            if state is None:
                await self.connection.post(STEPS, body, keyed=False)
            else:
                line = thread, namespace or ""
                await self.routes.states.post(STEPS, body, state, slot=line, keyed=False)

        invocation = self.invocation_of(config)
        await (invocation.under_lease(self.runtime, send) if invocation else send(None))

    def unpack(self, step: dict[str, Any]) -> CheckpointTuple:
        saved, position = states.unpack_step(self.serde, step)
        thread = Thread(step["user_id"], step["run"])
        self.memory.positions.put((thread, step["namespace"], step["framework_id"]), position)
        return saved


def listed(ids: Sequence[str]) -> list[str]:
    if isinstance(ids, str):
        raise TypeError("Give a list of ids, not one id.")
    return [str(each) for each in ids]


def _filters(
    thread: Thread | None, namespace: str | None, checkpoint_id: str | None
) -> dict[str, Any]:
    return given(
        user_id=thread.user_id if thread else None,
        run=thread.name if thread else None,
        namespace=namespace or None,
        root=True if namespace == "" else None,
        framework_id=checkpoint_id or None,
    )
