"""The routes behind `waypost_client.langgraph.WaypostSaver`. Only agents call them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from typing import Annotated, Any, NotRequired, Required, TypedDict, Unpack
from uuid import UUID

from django.conf import settings

from audit.large_requests import expect_bytes
from audit.refusals import Invalid
from checkpoints.content.parsing.graph_states import Write
from checkpoints.content.parsing.values import Raw
from checkpoints.control.api.presenters import (
    BriefResumption,
    ResumedData,
    ResumeWaitingData,
    answer_resumption,
    resumed,
)
from checkpoints.langgraph.services import steps, threads
from checkpoints.models import Checkpoint
from checkpoints.runs.queries.graph_history import writes_of
from checkpoints.runs.storage.states import read_states
from checkpoints.web.api.answers import Answer, memo_of, recall, register_repeatable
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.paging import Page, page_of
from checkpoints.web.api.parameters import Json, Limits, UserId
from checkpoints.web.api.presenters import present
from checkpoints.web.services.idempotency import Memo
from tenants import text
from tenants.access import Caller

_DEFAULT_LIMIT = 20
_WRITES_HELP = (
    '[{"framework_id", "task_id", "task_path", "values": '
    "[[index, channel, [type, bytes]]]}], with each byte as one character"
)
Names = Annotated[list[str], Limits(max_length=1000)]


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


class OpenedData(ResumedData):
    steps: NotRequired[list[StepData]]


class InvocationBody(TypedDict, total=False):
    user_id: Required[UserId]
    run: Required[Annotated[str, "The thread's id"]]
    if_ready: bool
    new_message: bool


class Invocations(Endpoint):
    @route(body="Invocation", answers={200: OpenedData, 202: ResumeWaitingData}, optimistic=True)
    def post(self, **body: Unpack[InvocationBody]) -> Answer:
        """Resume a LangGraph thread, and read its newest step

        The answer is that of `/runs/resume` with `brief_ledger`, without its `checkpoint`. `steps`
        holds the newest step of the main graph, if there is one. Where `steps` is left out, read
        the step separately.
        """
        opened = threads.open_thread(actor=self.actor, **body)
        return Answer(opened, answer_resumption(opened.resumption).status)


@present.register
def _opened(opened: threads.Opened, actor: Caller) -> dict[str, Any]:
    data = resumed(replace(BriefResumption(**vars(opened.resumption)), head=None), actor)
    return data if opened.steps is None else data | {"steps": [*_describe(opened.steps)]}


def _remember_opened(answer: Answer) -> Memo:
    return {"resumption": memo_of(answer_resumption(answer.subject.resumption))}


def _recall_opened(memo: Memo, actor: Caller) -> Answer:
    return Answer(threads.Opened(recall(memo["resumption"], actor).subject, steps=None))


register_repeatable(threads.Opened, "Opened", _remember_opened, _recall_opened)


class NewStepBody(TypedDict, total=False):
    user_id: Required[UserId]
    run: Required[Annotated[str, "The thread's id"]]
    lease: str
    namespace: Annotated[str, "A subgraph's; the root's if left out"]
    writes: Annotated[Json, _WRITES_HELP]
    state: Annotated[Json, '{"values": {channel: [type, bytes]}, "checkpoint", "metadata"}']
    state_difference: Annotated[Json, "In place of `state`, with the parent as its base"]
    framework_id: Annotated[str, "LangGraph's id for the checkpoint; needed with a state"]
    parent_id: str
    invocation: Annotated[str, "LangGraph's `run_id`"]
    label: str
    tags: Annotated[Json, "Text that cannot be a tag is left out"]


class Steps(Endpoint):
    @route(body="NewStep", answers={201: StepSavedData})
    def post(self, **body: Unpack[NewStepBody]) -> Answer:
        """Save a LangGraph checkpoint, tasks' writes, or both

        Writes may come before their checkpoint. Sending the same again is harmless. A new step of
        the main graph voids the reviews and unused approvals of the step that it leaves.
        """
        step = steps.save_step(actor=self.actor, **body)
        saved = step.checkpoint
        return Answer(
            StepSavedData(
                run_id=step.run.id,
                checkpoint_id=saved.id if saved else None,
                seq=saved.seq if saved else None,
            ),
            201,
        )

    @route(answers={200: list[StepData]})
    def get(
        self,
        *,
        user_id: str | None = None,
        run: str | None = None,
        namespace: str | None = None,
        root: Annotated[bool, "True for the root namespace only"] = False,
        framework_id: str | None = None,
        before: Annotated[str | None, "Only those whose `framework_id` sorts before this"] = None,
    ) -> Answer:
        """Read LangGraph checkpoints with their states and writes, newest first

        This takes no lease. A page of large states is shorter than `limit`, and the last page
        may be empty.
        """
        if root and namespace:
            raise Invalid.field("root", "Give root or namespace, not both.")
        wants_newest = root and self.limit == 1 and not self.cursor
        if wants_newest and user_id and run and framework_id is None and before is None:
            head = threads.view_head_step(actor=self.actor, user_id=user_id, run=run)
            if head:
                page = page_of(self.request, [head], "-seq", has_more=head.seq > 1)
                return Answer(Page([*_describe([head])], page.next))
        found = threads.find_steps(
            actor=self.actor,
            user_id=user_id,
            run=run,
            namespace="" if root else namespace,
            framework_id=framework_id,
            before=before,
        )
        order = "-seq" if user_id and run else "-entry_id"
        page = self.paged(found, order, self.limit or _DEFAULT_LIMIT)
        sizes = accumulate(row.size for row in page.rows)
        fitting = max(1, sum(size <= settings.MAX_STATE_BYTES for size in sizes))
        if fitting < len(page.rows):
            page = self.paged(found, order, fitting)
        expect_bytes(sum(row.size for row in page.rows))
        threads.view_steps(page.rows, actor=self.actor)
        described = {step["checkpoint_id"]: step for step in _describe(page.rows)}
        return Answer(Page([described[row.id] for row in page.rows], page.next))


class HistoryQueryBody(TypedDict):
    user_id: UserId
    run: str
    namespace: NotRequired[str]
    framework_id: NotRequired[Annotated[str, "The newest checkpoint, if left out"]]
    channels: Names


class Histories(Endpoint):
    @route(body="HistoryQuery", answers={200: HistoriesData})
    def post(self, **body: Unpack[HistoryQueryBody]) -> Answer:
        """Read what a checkpoint's delta channels are rebuilt from"""
        for field, value in body.items():
            if isinstance(value, str):
                text.storable(field, value)
        found = threads.read_histories(actor=self.actor, **body)
        described = [
            ChannelHistoryData(channel=name, seed=each.seed, writes=_writes(each.writes))
            for name, each in found.items()
        ]
        return Answer(HistoriesData(channels=described))


class Deletions(Endpoint):
    @route(body="Deletion", answers={200: HiddenData})
    def post(
        self,
        *,
        user_id: UserId | None = None,
        run: str | None = None,
        keep_latest: Annotated[bool | None, "Spare the newest checkpoint of each namespace"] = None,
        invocations: Annotated[Names | None, "Instead of `run`"] = None,
    ) -> Answer:
        """Hide LangGraph checkpoints from the agent

        People still see them, and the record stays until retention ends.
        """
        if invocations is not None and run is None and keep_latest is None:
            count = threads.hide_invocations(
                actor=self.actor, invocations=invocations, user_id=user_id
            )
        elif invocations is None and user_id is not None and run is not None:
            count = threads.hide_thread(
                actor=self.actor, user_id=user_id, run=run, keep_latest=bool(keep_latest)
            )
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
