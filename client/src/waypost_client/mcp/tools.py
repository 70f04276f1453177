"""The tools. A class's docstring and fields are what the model reads, so they address it."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from waypost_client import errors
from waypost_client.mcp import answers
from waypost_client.mcp.answers import Answer
from waypost_client.mcp.session import DEFAULT_RUN, RunLease, Session

UserId = Annotated[
    str,
    BeforeValidator(lambda sent: str(sent) if type(sent) is int else sent),
    Field(description="Whom you are working for. Use the same id in every call."),
]
RunName = Annotated[str, Field(description="The name of this task, such as its case number.")]
CheckpointId = Annotated[str, Field(description="From checkpoint_save or checkpoint_list.")]
Lease = Annotated[
    UUID | None,
    BeforeValidator(lambda sent: sent.strip() or None if isinstance(sent, str) else sent),
    WithJsonSchema({"type": "string"}),
    Field(description="The newest `lease` that you were given for this run. Always send it back."),
]

# By name, in the order in which the model is offered them. Setting `tool` adds a class.
TOOLS: dict[str, type["Tool"]] = {}


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: ClassVar[str]
    # The tool that an admin assigns, if this one only comes with it.
    comes_with: ClassVar[str | None] = None
    read_only: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "tool" in vars(cls):
            TOOLS[cls.tool] = cls

    @abstractmethod
    async def call(self, session: Session) -> Answer: ...


class RunTool(Tool):
    user_id: UserId
    run: RunName


class LeasedTool(RunTool):
    """It changes a run, which takes the run's lease."""

    lease: Lease = None

    @abstractmethod
    async def change(self, session: Session) -> Answer: ...

    async def call(self, session: Session) -> Answer:
        run_key = self.user_id, self.run
        if self.lease and str(self.lease) != session.live_lease(*run_key):
            hold = RunLease((await session.find(*run_key)).run_id, str(self.lease))
            session = session.with_lease(*run_key, hold)
        try:
            return answers.with_lease(await self.change(session), session.live_lease(*run_key))
        except errors.LeaseLost:
            if session.live_lease(*run_key):
                raise
            raise errors.ResumeRequired("This call has no lease on the run.") from None
        except errors.WaypostError as error:
            # The call may have started the run, and the model goes on after most refusals.
            is_ended = isinstance(error, errors.ResumeRequired | errors.RunStopped)
            lease = None if is_ended else session.live_lease(*run_key)
            return answers.with_lease(answers.refused(error), lease)


class Save(LeasedTool):
    """Save your progress, so that the task survives a crash or a pause. Call it after each step
    that you would not want to repeat. A person may read what you save.

    Give `run` for a task that will take actions or be finished. To carry on a run from an earlier
    conversation, call checkpoint_restore first.
    """

    tool = "checkpoint_save"

    run: RunName = DEFAULT_RUN
    state: Any = Field(description="All that you need to carry on, as JSON. It replaces the last.")
    label: str | None = Field(None, description="What you just did, such as 'Rules applied'.")
    tags: dict[str, Any] | None = Field(
        None,
        description="Text, numbers or lists of them, by name. Useful names: customer, case, "
        "source (data used), rule (a rule applied), decision.",
    )

    async def change(self, session: Session) -> Answer:
        lease = await session.lease_to_save(self.user_id, self.run)
        # A model could write a state in the shape of a tool's result, which no rule may believe.
        tags = {**(self.tags or {}), "written_by": "model"}
        saved = await session.waypost.save(
            self.user_id, self.state, self.label, run=self.run, tags=tags, lease=lease
        )
        await session.saved(saved)
        return answers.saved(saved)


class Finish(LeasedTool):
    """End a named run when its task is over. This withdraws whatever still waits for a person,
    so do not call it while you are waiting."""

    tool = "finish_run"
    comes_with = Save.tool

    outcome: Literal["finished", "failed"] = "finished"
    error: str | None = Field(None, description="What went wrong, if it failed.")

    async def change(self, session: Session) -> Answer:
        hold = await session.find(self.user_id, self.run)
        run = await session.waypost.finish(
            hold.run_id, self.outcome, error=self.error, lease=hold.lease
        )
        session.end_lease(self.user_id, self.run)
        return answers.ended(run)


class Restore(Tool):
    """Take over a run and get its saved state, its plan and the actions already taken. Call it
    when you start or come back to a task, and trust what it returns over what you remember.

    It takes the run away from any other session. With `checkpoint_id` it goes back to that
    earlier state, which undoes no action.
    """

    tool = "checkpoint_restore"

    user_id: UserId
    checkpoint_id: CheckpointId | None = None
    run: RunName | None = None

    async def call(self, session: Session) -> Answer:
        run = self.run
        if self.checkpoint_id is not None and run is not None:
            if (await session.waypost.checkpoint(self.checkpoint_id)).run != run:
                raise errors.Invalid("That checkpoint is of another run. Give only one of the two.")
            run = None
        resumed = await session.waypost.restore(
            self.user_id, self.checkpoint_id, run=run, brief_ledger=True
        )
        resumed = await session.with_newest_results(resumed)
        session.keep(resumed)
        return answers.with_lease(answers.restored(resumed), resumed.lease)


class List(Tool):
    """List a user's checkpoints, newest first and without their states. It changes nothing."""

    tool = "checkpoint_list"
    comes_with = Restore.tool
    read_only = True

    user_id: UserId
    run: RunName | None = None
    limit: int = Field(20, ge=1, le=200)

    async def call(self, session: Session) -> Answer:
        found: list[Answer] = []
        async for checkpoint in session.waypost.checkpoints(self.user_id, run=self.run):
            if len(found) == self.limit:
                return {"status": "listed", "checkpoints": found, "more": True}
            found.append(answers.listed(checkpoint))
        return {"status": "listed", "checkpoints": found, "more": False}


class Fork(Tool):
    """Copy a checkpoint into a new run, to try something out. The original is left as it is.
    A fork is never allowed to take an action."""

    tool = "checkpoint_fork"

    checkpoint_id: CheckpointId
    run: str = Field(description="A name for the new run.")

    async def call(self, session: Session) -> Answer:
        return answers.forked(await session.waypost.fork(self.checkpoint_id, self.run))


class RequestReview(LeasedTool):
    """Pause the run until a person lets it go on, or answers your question. Save first.
    To learn the decision, call it again later with the same `key`.

    An approval here permits no action: use claim_action for that.
    """

    tool = "request_review"

    run: RunName = DEFAULT_RUN
    key: str = Field(description="Your name for this request. Use a new one for a new request.")
    summary: str = Field(description="One sentence for the person: why you are pausing.")
    question: str | None = Field(None, description="What you want the person to answer.")

    async def change(self, session: Session) -> Answer:
        hold = await session.find(self.user_id, self.run)
        review = await session.waypost.request_review(
            hold.run_id, self.summary, question=self.question, key=self.key, lease=hold.lease
        )
        if review.status == "pending":
            session.end_lease(self.user_id, self.run)
        elif (review.question or "").split() != (self.question or "").split():
            raise errors.Invalid("This key belongs to another question. Use a new key.")
        return answers.reviewed(review)


class ClaimAction(LeasedTool):
    """Ask for permission BEFORE you do anything that changes the world, such as paying, blocking
    or sending. This tool does not do the action.

    Act only if `status` is "go": then do it once, with the `params` in the answer, and call
    report_result. On "waiting" a person must decide: do not act, and send the same claim again
    later. On "done" it has happened already: use the `result`.
    """

    tool = "claim_action"

    key: str = Field(
        description="Names this one action, such as 'refund-invoice-1042'. Always use the same key "
        "for the same action, after a restart too: that is what keeps it from happening twice."
    )
    name: str = Field(description="The kind of action, such as the name of the tool that does it.")
    params: dict[str, Any] = Field({}, description="Exactly what you would do it with.")
    summary: str | None = Field(None, description="One sentence for the person who decides.")

    async def change(self, session: Session) -> Answer:
        if self.run == DEFAULT_RUN:
            raise errors.NameRequired("The default run takes no actions.")
        hold = await session.find_or_start(self.user_id, self.run)
        if hold.lease is None:
            raise errors.ToolNotAssigned("A claim needs the tool checkpoint_restore too.")
        try:
            claim = await session.waypost.claim(
                hold.run_id,
                self.name,
                self.params,
                key=self.key,
                lease=hold.lease,
                summary=self.summary,
            )
        except errors.ActionInProgress as released:
            # This session was given the "go", even if that response was lost.
            session.released.add(str(released.action_id))
            raise
        if claim.status == "go":
            session.released.add(claim.action_id)
        return answers.claimed(claim, self.params)


class ReportResult(Tool):
    """Record what came of an action, straight after you did it. Report `ok: false` only if it
    certainly did not happen, since it may then be done again. If you cannot tell, as after a
    timeout, report nothing: a person will check."""

    tool = "report_result"
    comes_with = ClaimAction.tool

    action_id: str = Field(description="From claim_action.")
    ok: bool = Field(description="Whether the action happened.")
    result: Any = Field(None, description="If it did: what the other system answered.")
    error: str | None = Field(None, description="If it did not: why.")
    lease: Lease = None

    async def call(self, session: Session) -> Answer:
        if self.ok:
            if self.error:
                raise errors.Invalid("An action that happened has no error.")
            return answers.reported(await session.waypost.report(self.action_id, self.result))
        # A failure frees the key, so a guess by another session would be a second "go".
        if not await self._had_the_go(session):
            raise errors.OutcomeUnknown(
                'Only whoever was told "go" can report that an action did not happen. '
                'If that was you, call again with the `lease` that came with the "go".'
            )
        error = self.error or "The action failed."
        action = await session.waypost.report(self.action_id, self.result, error=error)
        return answers.reported(action)

    async def _had_the_go(self, session: Session) -> bool:
        if self.action_id.strip().lower() in session.released:
            return True
        if self.lease is None:
            return False
        action = await session.waypost.action(self.action_id)
        if action.status != "in_progress":
            return False
        # Only the lease under which the action was released gets `ActionInProgress`.
        try:
            await session.waypost.claim(
                action.run_id, action.name, action.params, key=action.key, lease=str(self.lease)
            )
        except errors.ActionInProgress as released:
            return released.action_id == action.action_id
        return False


class PlanStep(BaseModel):
    model_config = ConfigDict(extra="forbid")

    step: str
    status: Literal["pending", "active", "done", "failed", "skipped"] = "pending"


class PlanStatus(LeasedTool):
    """Read a run's plan and progress, or with `plan` replace it. People follow your work by it,
    so update it as you go."""

    tool = "plan_status"

    run: RunName = DEFAULT_RUN
    plan: list[PlanStep] | None = Field(None, description="Every step, in order.")

    async def change(self, session: Session) -> Answer:
        if self.plan is None:
            hold = await session.find(self.user_id, self.run)
        else:
            hold = await session.find_or_start(self.user_id, self.run)
            steps = [step.model_dump() for step in self.plan]
            await session.waypost.update_plan(hold.run_id, steps, lease=hold.lease)
        return answers.planned(await session.waypost.plan(hold.run_id))


class Retry(RunTool):
    """Reopen a run that ended as failed, at its last checkpoint. It works three times for a run."""

    tool = "retry_job"

    async def call(self, session: Session) -> Answer:
        hold = await session.find(self.user_id, self.run)
        return answers.retried(await session.waypost.retry(hold.run_id))
