"""The routes behind `waypost_client.langgraph.WaypostSaver`. Only agents call them."""

from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate
from typing import Any, TypedDict
from uuid import UUID

from django.conf import settings
from rest_framework.serializers import BooleanField, ListField

from audit.refusals import Invalid
from checkpoints.content.parsing.graph_states import Write
from checkpoints.content.parsing.values import Raw
from checkpoints.langgraph.services import threads
from checkpoints.models import Checkpoint
from checkpoints.runs.queries.graph_history import writes_of
from checkpoints.runs.storage.states import read_states
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.fields import Flag, Json, Text, UserId, shape
from checkpoints.web.api.paging import Page, list_filters, paged
from tenants import text

_DEFAULT_LIMIT = 20


class StepSavedData(TypedDict):
    run_id: UUID
    checkpoint_id: UUID | None
    seq: int | None


class WriteData(TypedDict):
    task_id: str
    task_path: str
    channel: str
    value: list[str]


class StepData(TypedDict):
    checkpoint_id: UUID
    run_id: UUID
    run: str
    user_id: str
    seq: int
    namespace: str
    framework_id: str
    parent_id: str | None
    created_at: datetime
    is_copy: bool
    state: Any
    writes: list[WriteData]


class ChannelHistoryData(TypedDict):
    channel: str
    seed: Any
    writes: list[WriteData]


class HistoriesData(TypedDict):
    channels: list[ChannelHistoryData]


class HiddenData(TypedDict):
    hidden: int


class Steps(Endpoint):
    @route(
        body=shape(
            "NewStep",
            "user_id",
            "run",
            user_id=UserId(),
            run=Text(help_text="The thread's id"),
            lease=Text(),
            namespace=Text(help_text="A subgraph's; the root's if left out"),
            writes=Json(
                help_text='[{"framework_id", "task_id", "task_path", "values": '
                "[[index, channel, [type, bytes]]]}], with each byte as one character"
            ),
            state=Json(help_text='{"values": {channel: [type, bytes]}, "checkpoint", "metadata"}'),
            framework_id=Text(help_text="LangGraph's id for the checkpoint; needed with a state"),
            parent_id=Text(),
            invocation=Text(help_text="LangGraph's `run_id`"),
            label=Text(),
            tags=Json(help_text="Text that cannot be a tag is left out"),
        ),
        answers={201: StepSavedData},
    )
    def post(self, **body: Any) -> Answer:
        """Save a LangGraph checkpoint, tasks' writes, or both

        Writes may come before their checkpoint. Sending the same again is harmless. A new step of
        the main graph voids the reviews and unused approvals of the step that it leaves.
        """
        step = threads.save_step(actor=self.actor, **body)
        saved = step.checkpoint
        return Answer(
            StepSavedData(
                run_id=step.run.id,
                checkpoint_id=saved.id if saved else None,
                seq=saved.seq if saved else None,
            ),
            201,
        )

    @route(
        filters=list_filters(
            "StepFilters",
            user_id=Text(),
            run=Text(),
            namespace=Text(),
            root=BooleanField(help_text="True for the root namespace only"),
            framework_id=Text(),
            before=Text(help_text="Only those whose `framework_id` sorts before this"),
        ),
        answers={200: list[StepData]},
    )
    def get(
        self, limit: int = _DEFAULT_LIMIT, cursor: str = "", root: bool = False, **filters: str
    ) -> Answer:
        """Read LangGraph checkpoints with their states and writes, newest first

        This takes no lease. A page of large states is shorter than `limit`.
        """
        if root and filters.setdefault("namespace", ""):
            raise Invalid.field("root", "Give root or namespace, not both.")
        found = threads.find_steps(actor=self.actor, **filters)
        order = "-seq" if {"user_id", "run"} <= filters.keys() else "-entry_id"
        page = paged(self.request, found, order, limit, cursor)
        sizes = accumulate(row.size for row in page.rows)
        fitting = max(1, sum(size <= settings.MAX_STATE_BYTES for size in sizes))
        if fitting < len(page.rows):
            page = paged(self.request, found, order, fitting, cursor)
        threads.view_steps(page.rows, actor=self.actor)
        described = {step["checkpoint_id"]: step for step in _describe(page.rows)}
        return Answer(Page([described[row.id] for row in page.rows], page.next))


class Histories(Endpoint):
    @route(
        body=shape(
            "HistoryQuery",
            "user_id",
            "run",
            "channels",
            user_id=UserId(),
            run=Text(),
            namespace=Text(),
            framework_id=Text(help_text="The newest checkpoint, if left out"),
            channels=ListField(child=Text(), max_length=1000),
        ),
        answers={200: HistoriesData},
    )
    def post(self, channels: list[str], **thread: str) -> Answer:
        """Read what a checkpoint's delta channels are rebuilt from"""
        for field, value in thread.items():
            text.storable(field, value)
        found = threads.read_histories(actor=self.actor, channels=channels, **thread)
        described = [
            ChannelHistoryData(channel=name, seed=each.seed, writes=_writes(each.writes))
            for name, each in found.items()
        ]
        return Answer(HistoriesData(channels=described))


class Deletions(Endpoint):
    @route(
        body=shape(
            "Deletion",
            user_id=UserId(),
            run=Text(),
            keep_latest=Flag(help_text="Spare the newest checkpoint of each namespace"),
            invocations=ListField(child=Text(), max_length=1000, help_text="Instead of `run`"),
        ),
        answers={200: HiddenData},
    )
    def post(self, **body: Any) -> Answer:
        """Hide LangGraph checkpoints from the agent

        People still see them, and the record stays until retention ends.
        """
        if "invocations" in body and not body.keys() & {"run", "keep_latest"}:
            count = threads.hide_invocations(actor=self.actor, **body)
        elif {"user_id", "run"} <= body.keys() and "invocations" not in body:
            count = threads.hide_thread(actor=self.actor, **body)
        else:
            raise Invalid.field("run", "Give either user_id and run, or invocations.")
        return Answer(HiddenData(hidden=count))


def _describe(checkpoints: list[Checkpoint]) -> Iterator[StepData]:
    for run in {checkpoint.run for checkpoint in checkpoints}:
        by_seq = {each.seq: each for each in checkpoints if each.run_id == run.id}
        writes = writes_of(run, list(by_seq.values()))
        for seq, state in read_states(run, by_seq):
            checkpoint = by_seq[seq]
            yield {
                "checkpoint_id": checkpoint.id,
                "run_id": run.id,
                "run": run.name_for_agent,
                "user_id": run.user_id,
                "seq": seq,
                "namespace": checkpoint.namespace,
                "framework_id": checkpoint.framework_id,
                "parent_id": checkpoint.framework_parent_id or None,
                "created_at": checkpoint.created_at,
                "is_copy": checkpoint.restored_from_id is not None,
                "state": Raw(state),
                "writes": _writes(writes[checkpoint.id]),
            }


def _writes(writes: list[Write]) -> list[WriteData]:
    return [
        WriteData(
            task_id=each.task_id, task_path=each.task_path, channel=each.channel, value=each.packed
        )
        for each in writes
    ]
