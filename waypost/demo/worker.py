"""Take a run through its script by the same services as the API, for seeding and live alike."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from checkpoints.content.parsing.tags import plan_steps
from checkpoints.content.parsing.values import dump
from checkpoints.control.services.resume import Resumption, resume_run
from checkpoints.gate.services.reviews import ask_to_resume, withdraw_review
from checkpoints.models import Review, Run
from checkpoints.runs.services.saving import update_plan
from tenants.models import AgentKey
from waypost.demo import made_up
from waypost.demo.leased_run import LeasedRun, StopWorking
from waypost.demo.scripts import Case, Outcome, Record, Saved, Script

FIRST_STAGE = "received"


@dataclass(frozen=True)
class Mishap:
    """What goes wrong for one worker."""

    # It is killed before the step of this stage, or fails the run there with `error`.
    before: str = ""
    error: str = ""
    # It is killed between this action's "go" and its result.
    during: str = ""
    # It runs this version, and not the script's current one.
    version: str = ""


NO_MISHAP = Mishap()


@dataclass(frozen=True)
class Worker:
    """`pause` stands for the time that real work takes."""

    script: Script
    key: AgentKey
    pause: Callable[[], None]
    mishap: Mishap = NO_MISHAP

    def start(self, case: Case) -> Run:
        customer = f"C-{case.customer:05}"
        state = {"stage": FIRST_STAGE, "customer": customer, **case.facts, "notice": made_up.NOTICE}
        resumption = resume_run(
            actor=self.key,
            user_id=made_up.user_id(case.customer),
            run=case.run,
            input=dump(state),
            tags=dump({"customer": customer, "case": case.reference}),
            label=self.script.first_label,
        )
        _ScriptedRun(self, resumption).work()
        return resumption.run

    def carry_on(self, run: Run, *, if_ready: bool = False) -> None:
        _ScriptedRun(self, self._resume(run, if_ready=if_ready)).work()

    def call_off(self, run: Run, why: str) -> None:
        """Withdraw what the run asked for, and end it."""
        withdraw_review(run.reviews.pending().get(), actor=self.key)
        _ScriptedRun(self, self._resume(run)).end_early(why)

    def _resume(self, run: Run, *, if_ready: bool = False) -> Resumption:
        return resume_run(
            actor=self.key, user_id=run.user_id, run=run.name_for_agent, if_ready=if_ready
        )


class _ScriptedRun(LeasedRun):
    def __init__(self, worker: Worker, resumption: Resumption) -> None:
        super().__init__(worker.key, resumption, worker.pause)
        self.worker, self.steps = worker, worker.script.steps
        self.version = worker.mishap.version or worker.script.version
        stages = [FIRST_STAGE, *(step.stage for step in self.steps)]
        stage = self.state["stage"]
        behind = stages.index(stage) if stage in stages else len(self.steps)
        self.statuses = [step.status for step in plan_steps(self.run.plan)][:behind]

    def work(self) -> None:
        mishap = self.worker.mishap
        with suppress(StopWorking):
            for step in self.steps[len(self.statuses) :]:
                self.pause()
                if step.stage == mishap.before:
                    if mishap.error:
                        self.finish(Run.Status.FAILED, mishap.error)
                    return
                saved = step.do(self)
                self.statuses.append("done" if saved else "skipped")
                if saved:
                    self._save(saved, step.stage)
            if self._plan() != Run.objects.get(id=self.run.id).plan:
                label = "Remaining steps skipped"
                update_plan(
                    self.run, actor=self.key, plan=self._plan(), lease=self.lease, label=label
                )
            self.finish()

    def end_early(self, why: str) -> None:
        self.statuses += ["skipped"] * (len(self.steps) - len(self.statuses))
        self._save(Saved(why, {"closed_because": why}, {"decision": "no action"}), "called off")
        self.finish()

    def act(self, name: str, params: Record, *, summary: str, result: Record) -> Outcome:
        claimed = self.claim(name.replace("_", "-"), name, params, summary)
        if isinstance(claimed, Outcome):
            return claimed
        if name == self.worker.mishap.during:
            raise StopWorking
        return self.report(claimed, result)

    def ask(self, summary: str, question: str) -> str:
        review, _ = ask_to_resume(
            self.run,
            actor=self.key,
            summary=summary,
            question=question,
            key=self.state["stage"],
            lease=self.lease,
        )
        if review.status == Review.Status.PENDING:
            raise StopWorking
        return review.decisions.latest("position").answer or "Approved without an answer."

    def _save(self, saved: Saved, stage: str) -> None:
        state = self.state | saved.changes | {"stage": stage}
        self.save(state, label=saved.label, tags=dump(saved.tags), plan=self._plan())

    def _plan(self) -> bytes:
        statuses = [*self.statuses, "active", *["pending"] * len(self.steps)]
        pairs = zip(self.steps, statuses, strict=False)
        return dump([{"step": step.task, "status": status} for step, status in pairs])
