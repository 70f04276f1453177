"""What a model is told: a `status`, the facts, and in `next` what to do and not to do."""

from typing import Any, TypeAlias

from waypost_client import errors, model_messages
from waypost_client.plans import plan_items
from waypost_client.results import Action, CheckpointInfo, Claim, Plan, Resumed, Review, RunInfo

Answer: TypeAlias = dict[str, Any]

_WAIT = "Tell the user that it waits for a person, and end your turn. Do not finish the run."
_RESTORE = "Call checkpoint_restore for this run, and carry on from the state that it returns."
_NEEDS_ADMIN = "Stop, and tell the user. Only a person can mend this, so do not work round it."
_MEND = "Nothing was changed. Correct the arguments and call again."

# A refusal gets the advice of its nearest class.
_ADVICE: dict[type[errors.WaypostError], str] = {
    errors.WaypostError: "Do not go on as if this call had worked. Tell the user.",
    errors.Invalid: _MEND,
    errors.TooLarge: "Nothing was changed. Send less.",
    errors.NotFound: "Check user_id, the run's name and any id. checkpoint_list shows what exists.",
    errors.Unavailable: (
        "It is not known whether this call took effect. Take no action without a go. "
        "Make the same call again later."
    ),
    errors.Unauthenticated: _NEEDS_ADMIN,
    errors.Forbidden: _NEEDS_ADMIN,
    errors.RetriesExhausted: _NEEDS_ADMIN,
    errors.RunStopped: (
        "Stop working on this task, and tell the user. Take no action, and do not carry on under "
        "another run name. If you have just done an action, still call report_result."
    ),
    errors.LeaseLost: (
        "Nothing was changed. This run has moved on without you, and what you remember of it is "
        "out of date. Stop, and take no action. If you have just done one, still call "
        "report_result. Call checkpoint_restore only if the user wants you to take the run back."
    ),
    errors.ResumeRequired: (
        "Nothing was changed. If this conversation was given a `lease` for the run and left it "
        f"out, call again with it. Otherwise: {_RESTORE}"
    ),
    errors.RunFinished: "Take no action for this run. If it failed, retry_job reopens it.",
    errors.NameRequired: "Call again with `run` set to a name for this task.",
    errors.RolledBack: "Call checkpoint_restore without checkpoint_id, and heed the reason.",
    errors.ReviewPending: _WAIT,
    errors.RunExists: "Choose another name for the fork.",
    errors.ActionRejected: (
        "Do NOT do this action, and do not claim it again under another key or name. "
        "Tell the user the reason."
    ),
    errors.ActionInProgress: (
        "You were told go before. Do NOT do the action now. If you did it, call report_result. "
        "If you are certain that you did not, report ok: false and claim it again."
    ),
    errors.OutcomeUnknown: (
        "The action may have happened. Do NOT do it, and do not claim it under another key. "
        f"If the other system shows that it happened, report that. Otherwise: {_WAIT}"
    ),
    errors.ParamsDiffer: (
        "Do NOT do this action. Claim it with its first parameters to learn what happened. "
        "Use a new key only for an action that is meant to happen as well."
    ),
    errors.DryRun: "Do NOT do this action. Say what you would have done.",
    errors.NotReleased: "You were not told go, so do NOT do this action.",
    errors.ResultDiffers: "Do NOT do the action again. A person will look at both results.",
}
_DENIED = (
    "Do NOT do this action, and do not get around the rule by splitting or renaming it. "
    "Tell the user the reason. Claim it again only once that reason no longer holds."
)


def refused(error: errors.WaypostError) -> Answer:
    advice = next(_ADVICE[kind] for kind in type(error).__mro__ if kind in _ADVICE)
    if isinstance(error, errors.ActionRejected) and error.rule:
        advice = _DENIED
    told = ("reason", "rule", "action_id")
    facts = {name: fact for name, fact in error.problem.items() if name in told}
    return {"status": "refused", "code": error.code, "detail": str(error), **facts, "next": advice}


def with_lease(answer: Answer, lease: str | None) -> Answer:
    return answer | {"lease": lease} if lease else answer


def saved(checkpoint: CheckpointInfo) -> Answer:
    return {"status": "saved", **listed(checkpoint), "url": checkpoint.url}


def listed(checkpoint: CheckpointInfo) -> Answer:
    facts = _facts(checkpoint, "checkpoint_id", "run", "seq", "label", "superseded")
    return facts | {"created_at": checkpoint.created_at.isoformat()}


def restored(resumed: Resumed) -> Answer:
    if resumed.waiting:
        advice = f"Do not work on this run. {_WAIT} Call checkpoint_restore again later."
        return _waiting(resumed.reviews[0], advice)
    if resumed.lease is None:
        status, advice = resumed.run.status, "This run has ended. Take no action for it."
    elif resumed.checkpoint is None:
        status, advice = "new", "Nothing is saved yet. Start the task, and heed any `actions`."
    else:
        status, advice = "restored", "Carry on from `state`. Repeat no action that is done."
    if any(action.left_out for action in resumed.actions):
        advice += (
            " Where an action has `left_out`, that part was too large to give. To get the result "
            "of one that is done, send its claim again with the same key, name and params."
        )
    return {
        "status": status,
        "run": resumed.run.name,
        "checkpoint_id": resumed.run.head_id,
        "state": resumed.state,
        "plan": plan_items(resumed.run.plan),
        "actions": [
            _facts(action, "action_id", "key", "name", "status", "params", "result", "error")
            | ({"left_out": action.left_out} if action.left_out else {})
            for action in resumed.actions
        ],
        "next": f"{advice} Any action still needs a go from claim_action.",
    }


def claimed(claim: Claim, asked: Any) -> Answer:
    facts = _facts(claim, "status", "action_id")
    if claim.status != "waiting" and (edit := model_messages.edit(asked, claim.params)):
        facts["edit"] = f"{edit} Go by `params`, and tell the user of the change."
    if claim.status == "go":
        advice = (
            "Do the action now, once, with these `params`: a person may have changed yours. "
            "Pass `idempotency_key` on if the other system takes one. Then call report_result."
        )
        return facts | _facts(claim, "params", "idempotency_key") | {"next": advice}
    if claim.status == "done":
        advice = "This was done before. Do NOT do it again. Use `result`."
        return facts | _facts(claim, "params", "result") | {"next": advice}
    assert claim.review
    advice = f"Do NOT do the action. {_WAIT} Later, send the same claim again to learn the answer."
    return facts | _waiting(claim.review, advice)


def reported(action: Action) -> Answer:
    return {"status": "recorded", "action_id": action.action_id, "outcome": action.status}


def reviewed(review: Review) -> Answer:
    if review.status != "approved":
        advice = f"Do not work on this run. {_WAIT} Later, make the same call to learn the answer."
        return _waiting(review, advice)
    return {"status": "approved", "answer": review.answer, "next": _RESTORE}


def planned(plan: Plan) -> Answer:
    progress = _facts(plan.progress, "done", "total") if plan.progress else None
    return {"status": "plan", "plan": plan_items(plan.plan), "progress": progress}


def ended(run: RunInfo) -> Answer:
    return {"status": run.status, "run": run.name, "url": run.url}


def forked(run: RunInfo) -> Answer:
    return {"status": "forked", "run": run.name, "user_id": run.user_id, "next": _RESTORE}


def retried(run: RunInfo) -> Answer:
    return {"status": "reopened", "run": run.name, "next": _RESTORE}


def _waiting(review: Review, advice: str) -> Answer:
    return {"status": "waiting", "review_id": review.review_id, "url": review.url, "next": advice}


def _facts(result: object, *names: str) -> Answer:
    return {name: getattr(result, name) for name in names}
