"""What every demo agent does with a run that it holds, by the same services as the API."""

from collections.abc import Callable
from typing import Any, cast

from audit.refusals import Refusal
from checkpoints.content.parsing.values import dump, load
from checkpoints.control.services.finish import finish_run
from checkpoints.control.services.resume import Resumption
from checkpoints.gate.services.claims import ReplayedClaim, claim_action
from checkpoints.gate.services.results import report_result
from checkpoints.models import Action, Run
from checkpoints.runs.services.saving import save_checkpoint
from checkpoints.runs.storage.states import read_state
from tenants.models import AgentKey
from waypost.demo.scripts import Outcome, Record


class StopWorking(Exception):
    """Ends the worker's turn, and leaves the run as it is."""


class LeasedRun:
    """One worker's work on one run, under one lease. `pause` stands for the time that it takes."""

    def __init__(self, key: AgentKey, resumption: Resumption, pause: Callable[[], None]) -> None:
        assert resumption.head is not None
        self.key, self.pause = key, pause
        self.run, self.lease = resumption.run, str(resumption.lease)
        self.state = cast(Record, load(read_state(resumption.head)))

    def claim(self, key: str, name: str, params: Record, summary: str = "") -> Action | Outcome:
        """The action if it may go ahead now, or else what came of it."""
        try:
            claim = claim_action(
                self.run,
                actor=self.key,
                key=key,
                name=name,
                lease=self.lease,
                params=dump(params),
                summary=summary,
            )
        except Refusal as refusal:
            return self._handle_refusal(refusal, params)
        if isinstance(claim, ReplayedClaim):
            return _outcome(claim.original)
        if claim.status == "waiting":
            raise StopWorking
        return _outcome(claim.action) if claim.status == "done" else claim.action

    def report(self, action: Action, result: Record) -> Outcome:
        """A result with an `error` is a failure."""
        self.pause()
        if error := result.get("error"):
            report_result(action, actor=self.key, ok=False, error=error)
            return Outcome(False, {}, result)
        return _outcome(report_result(action, actor=self.key, ok=True, result=dump(result)))

    def save(self, state: Record, **described: Any) -> None:
        self.state = state
        save_checkpoint(
            actor=self.key,
            user_id=self.run.user_id,
            run=self.run.name_for_agent,
            lease=self.lease,
            state=dump(state),
            **described,
        )

    def finish(self, outcome: str = Run.Status.FINISHED, error: str = "") -> None:
        finish_run(self.run, actor=self.key, outcome=outcome, error=error, lease=self.lease)

    def _handle_refusal(self, refusal: Refusal, params: Record) -> Outcome:
        match refusal.code:
            case "action_rejected":
                report = {"status": "rejected", "reason": refusal.extra["reason"]}
                return Outcome(False, params, report)
            case "dry_run" if self.run.replay_id:
                # A new version goes on as if it were done, so that its later actions are seen.
                return Outcome(True, params, {"status": "not done, since this is a replay"})
            case "dry_run":
                return Outcome(False, params, {"status": "not done, since this run is a fork"})
            case "params_differ" | "outcome_unknown":
                # What was done before a rollback stays done, whatever the agent would do now.
                earlier = self.run.actions.get(id=refusal.extra["action_id"])
                if earlier.status == Action.Status.DONE:
                    return _outcome(earlier)
                raise StopWorking from None
        raise refusal


def _outcome(action: Action) -> Outcome:
    """A reviewer who records an outcome, or edits parameters, may give any JSON value."""
    params, result = load(action.params), load(action.result)
    return Outcome(
        True,
        params if isinstance(params, dict) else {},
        result if isinstance(result, dict) else {"status": "done"},
    )
