"""Take a run through its script by the same services as the API, for seeding and live alike."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from audit.refusals import Refusal
from checkpoints.content.parsing.tags import plan_steps
from checkpoints.content.parsing.values import dump, load
from checkpoints.control.services.finish import finish_run
from checkpoints.control.services.resume import Resumption, resume_run
from checkpoints.gate.services.claims import claim_action
from checkpoints.gate.services.results import report_result
from checkpoints.gate.services.reviews import ask_to_resume, withdraw_review
from checkpoints.models import Action, Review, Run
from checkpoints.runs.services.saving import save_checkpoint, update_plan
from checkpoints.runs.storage.states import read_state
from tenants.models import AgentKey
from waypost.demo import made_up
from waypost.demo.scripts import Case, Outcome, Record, Saved, Script

FIRST_STAGE = "received"


class _StopWorking(Exception):
    """Ends the worker's turn, and leaves the run as it is."""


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
            user_id=f"{made_up.USER_PREFIX}{case.customer:05}",
            run=case.run,
            input=dump(state),
            tags=dump({"customer": customer, "case": case.reference}),
            label=self.script.first_label,
        )
        _LeasedRun(self, resumption).work()
        return resumption.run

    def carry_on(self, run: Run, *, if_ready: bool = False) -> None:
        _LeasedRun(self, self._resume(run, if_ready=if_ready)).work()

    def call_off(self, run: Run, why: str) -> None:
        """Withdraw what the run asked for, and end it."""
        withdraw_review(run.reviews.pending().get(), actor=self.key)
        _LeasedRun(self, self._resume(run)).end_early(why)

    def _resume(self, run: Run, *, if_ready: bool = False) -> Resumption:
        return resume_run(
            actor=self.key, user_id=run.user_id, run=run.name_for_agent, if_ready=if_ready
        )


class _LeasedRun:
    """One worker's work on one run, under one lease."""

    def __init__(self, worker: Worker, resumption: Resumption) -> None:
        assert resumption.head is not None
        self.worker, self.key, self.steps = worker, worker.key, worker.script.steps
        self.run, self.lease = resumption.run, str(resumption.lease)
        self.version = worker.mishap.version or worker.script.version
        self.state = cast(Record, load(read_state(resumption.head)))
        stages = [FIRST_STAGE, *(step.stage for step in self.steps)]
        stage = self.state["stage"]
        behind = stages.index(stage) if stage in stages else len(self.steps)
        self.statuses = [step.status for step in plan_steps(self.run.plan)][:behind]

    def work(self) -> None:
        mishap = self.worker.mishap
        with suppress(_StopWorking):
            for step in self.steps[len(self.statuses) :]:
                self.worker.pause()
                if step.stage == mishap.before:
                    if mishap.error:
                        self._finish(Run.Status.FAILED, mishap.error)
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
            self._finish(Run.Status.FINISHED)

    def end_early(self, why: str) -> None:
        self.statuses += ["skipped"] * (len(self.steps) - len(self.statuses))
        self._save(Saved(why, {"closed_because": why}, {"decision": "no action"}), "called off")
        self._finish(Run.Status.FINISHED)

    def act(self, name: str, params: Record, *, summary: str, result: Record) -> Outcome:
        try:
            claim = claim_action(
                self.run,
                actor=self.key,
                key=name.replace("_", "-"),
                name=name,
                lease=self.lease,
                params=dump(params),
                summary=summary,
            )
        except Refusal as refusal:
            return self._handle_refusal(refusal, params)
        if claim.status == "waiting" or (claim.status, name) == ("go", self.worker.mishap.during):
            raise _StopWorking
        if claim.status == "done":
            return _outcome(claim.action)
        self.worker.pause()
        return _outcome(report_result(claim.action, actor=self.key, ok=True, result=dump(result)))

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
            raise _StopWorking
        return review.decisions.latest("position").answer or "Approved without an answer."

    def _handle_refusal(self, refusal: Refusal, params: Record) -> Outcome:
        match refusal.code:
            case "action_rejected":
                report = {"status": "rejected", "reason": refusal.extra["reason"]}
                return Outcome(False, params, report)
            case "dry_run":
                return Outcome(False, params, {"status": "not done, since this run is a fork"})
            case "params_differ" | "outcome_unknown":
                # What was done before a rollback stays done, whatever the agent would do now.
                earlier = self.run.actions.get(id=refusal.extra["action_id"])
                if earlier.status == Action.Status.DONE:
                    return _outcome(earlier)
                raise _StopWorking from None
        raise refusal

    def _save(self, saved: Saved, stage: str) -> None:
        self.state = self.state | saved.changes | {"stage": stage}
        save_checkpoint(
            actor=self.key,
            user_id=self.run.user_id,
            run=self.run.name_for_agent,
            lease=self.lease,
            state=dump(self.state),
            label=saved.label,
            tags=dump(saved.tags),
            plan=self._plan(),
        )

    def _plan(self) -> bytes:
        statuses = [*self.statuses, "active", *["pending"] * len(self.steps)]
        pairs = zip(self.steps, statuses, strict=False)
        return dump([{"step": step.task, "status": status} for step, status in pairs])

    def _finish(self, outcome: str, error: str = "") -> None:
        finish_run(self.run, actor=self.key, outcome=outcome, error=error, lease=self.lease)


def _outcome(action: Action) -> Outcome:
    """A reviewer who records an outcome, or edits parameters, may give any JSON value."""
    params, result = load(action.params), load(action.result)
    return Outcome(
        True,
        params if isinstance(params, dict) else {},
        result if isinstance(result, dict) else {"status": "done"},
    )
