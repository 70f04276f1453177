"""Bring threads into Waypost from any saver, Waypost's own included."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointTuple

from waypost_client.langgraph import states
from waypost_client.langgraph.threads import Threads, listed
from waypost_client.runtime import AsyncRuntime


async def import_threads(
    threads: Threads, source: BaseCheckpointSaver[Any], thread_ids: Sequence[str] | None = None
) -> int:
    """Copy these threads of `source`, or all, and return how many checkpoints were new.

    It can be run again after an interruption.
    """
    if thread_ids is None:
        everything = _list(threads, source, None)
        thread_ids = sorted({each.config["configurable"]["thread_id"] async for each in everything})
    return sum([await copy_thread(threads, source, name, name) for name in listed(thread_ids)])


async def copy_thread(
    threads: Threads, source: BaseCheckpointSaver[Any], source_id: str, target_id: str
) -> int:
    copied = {_name(each) async for each in threads.history(_whole(target_id))}
    names, needed = set(), set()
    async for each in _list(threads, source, _whole(source_id)):
        names.add(_name(each))
        if each.parent_config and states.DELTA_COUNTERS in each.metadata:
            needed.add((each.parent_config["configurable"]["checkpoint_id"], _name(each)[1]))
    if needed - names:
        raise ValueError(
            f"The thread {source_id!r} has lost checkpoints that its delta channels are built "
            "from, so a copy would have other values."
        )
    # Ids sort by time. Reading each again keeps only one state in memory.
    missing = sorted(names - copied)
    for checkpoint_id, namespace in missing:
        config = states.address(source_id, namespace, checkpoint_id)
        is_async = isinstance(threads.runtime, AsyncRuntime)
        saved = await source.aget_tuple(config) if is_async else source.get_tuple(config)
        if saved is None:
            raise LookupError(f"The thread {source_id!r} changed while it was being copied.")
        parent = saved.parent_config["configurable"] if saved.parent_config else {}
        target = states.address(target_id, namespace, parent.get("checkpoint_id"))
        await threads.save(target, saved.checkpoint, saved.metadata, _tasks(threads, saved))
    return len(missing)


def _tasks(threads: Threads, saved: CheckpointTuple) -> list[dict[str, Any]]:
    by_task: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    for task_id, channel, value in saved.pending_writes or ():
        by_task[task_id].append((channel, value))
    # No saver gives a task's path back, so one is made up that keeps the order.
    return [
        states.pack_task(
            threads.serde,
            saved.checkpoint["id"],
            sorted(writes, key=lambda write: write[0] in WRITES_IDX_MAP),
            task_id,
            f"{position:010d}",
        )
        for position, (task_id, writes) in enumerate(by_task.items())
    ]


async def _list(
    threads: Threads, source: BaseCheckpointSaver[Any], config: RunnableConfig | None
) -> AsyncIterator[CheckpointTuple]:
    if isinstance(threads.runtime, AsyncRuntime):
        async for each in source.alist(config):
            yield each
    else:
        for each in source.list(config):
            yield each


def _whole(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def _name(saved: CheckpointTuple) -> tuple[str, str]:
    return saved.checkpoint["id"], saved.config["configurable"].get("checkpoint_ns", "")
