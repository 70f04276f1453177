"""Turn rows into answers. An agent gets content as it was sent, and a person gets it masked."""

from functools import singledispatch
from typing import Any

from django.conf import settings

from audit.models import Entry
from checkpoints.api import shapes
from checkpoints.models import Action, Checkpoint, Job, JobItem, Note, Policy, Review, Run
from checkpoints.queries.finding import find_review, find_run, reviews_for
from checkpoints.queries.gap import Gap, LostRelease
from checkpoints.queries.handover import add_standing, ledger_of
from checkpoints.queries.masking import masked, secrets_of, shown_idempotency_key
from checkpoints.queries.past import Earlier, Past, past_of
from checkpoints.queries.reports import result_is_typed
from checkpoints.queries.states import readable_state
from checkpoints.reading.masking import Masker
from checkpoints.reading.tags import plan_steps, steps_behind
from checkpoints.reading.values import Raw, dump, load
from checkpoints.services.claims import Claim
from checkpoints.services.resuming import Resumption
from checkpoints.storage.states import read_state
from tenants.access import Caller, Right, may
from tenants.models import Agent, AgentKey


class _Lens:
    """Shows the content of one answer. Only `documents` can be given to `json`."""

    def __init__(self, actor: Caller, run: Run, *documents: bytes) -> None:
        self.masker = None
        if not isinstance(actor, AgentKey):
            self._values = {raw: load(raw) for raw in documents if raw}
            self.masker = Masker(*self._values.values(), known=secrets_of(run))

    def json(self, raw: bytes) -> Any:
        if not raw:
            return None
        return self.masker.mask(self._values[raw]) if self.masker else Raw(raw)

    def text(self, text: str) -> str:
        return self.masker.mask_text(text) if self.masker else text

    def name_of(self, run: Run) -> str:
        return self.masker.mask_text(run.name) if self.masker else run.name_for_agent


@singledispatch
def present(subject: object, actor: Caller) -> object:
    """What is not a row is in its final shape already."""
    return subject


@present.register
def saved(checkpoint: Checkpoint, actor: Caller) -> shapes.SavedData:
    return _describe(checkpoint, actor, b"")[0]


def with_state(checkpoint: Checkpoint, actor: Caller) -> shapes.CheckpointData:
    derived = checkpoint.framework and not isinstance(actor, AgentKey)
    state = dump(readable_state(checkpoint)) if derived else read_state(checkpoint)
    described, lens = _describe(checkpoint, actor, state)
    return {**described, "state": lens.json(state)}


def _describe(
    checkpoint: Checkpoint, actor: Caller, state: bytes
) -> tuple[shapes.SavedData, _Lens]:
    run, tags, plan = checkpoint.run, (checkpoint.tags or "{}").encode(), checkpoint.plan
    lens = _Lens(actor, run, state, tags, plan)
    sees_hash = isinstance(actor, AgentKey) or may(actor, Right.REVEAL, run.tenant_id)
    return {
        "checkpoint_id": checkpoint.id,
        "run_id": run.id,
        "run": lens.name_of(run),
        "user_id": lens.text(run.user_id),
        "seq": checkpoint.seq,
        "label": lens.text(checkpoint.label) or None,
        "created_at": checkpoint.created_at,
        "sha256": checkpoint.sha256 if sees_hash else None,
        "size": checkpoint.size,
        "url": _url(checkpoint),
        "tags": lens.json(tags),
        "plan": lens.json(plan),
        "restored_from": checkpoint.restored_from_id,
        "superseded": checkpoint.superseded_by_id is not None,
    }, lens


def plan_of(run: Run, actor: Caller) -> shapes.PlanData:
    locked_out = isinstance(actor, AgentKey) and run.status == Run.Status.STOPPED
    plan = b"" if locked_out else run.plan
    steps = plan_steps(plan)
    return {
        "plan": _Lens(actor, run, plan).json(plan),
        "progress": {"done": steps_behind(steps), "total": len(steps)} if steps else None,
    }


@present.register
def run_data(run: Run, actor: Caller) -> shapes.RunData:
    if not hasattr(run, "ready"):
        run = find_run(actor, run.id)
    lens = _Lens(actor, run)
    return {
        "run_id": run.id,
        "name": lens.name_of(run),
        "user_id": lens.text(run.user_id),
        "agent": run.agent.name,
        "status": run.shown_status,
        "ready": run.ready,
        "quiet": run.quiet,
        "head_id": run.head_id,
        **plan_of(run, actor),
        "error": lens.text(run.error) or None,
        "retries": run.agent_retries,
        "forked_from": run.forked_from_id,
        "restricted": run.restricted,
        "holds_card_data": run.holds_card_data,
        "customer": lens.text(run.customer) or None,
        "case": lens.text(run.case) or None,
        "created_at": run.created_at,
        "last_call_at": run.last_call_at,
        "url": _url(run),
    }


@present.register
def action_data(action: Action, actor: Caller) -> shapes.ActionData:
    params, result = action.params, action.result
    lens = _Lens(actor, action.run, params, result)
    return {
        "action_id": action.id,
        "run_id": action.run_id,
        "key": lens.text(action.key),
        "name": lens.text(action.name),
        "attempt": action.attempt,
        "status": action.shown_status,
        "params": lens.json(params),
        "summary": lens.text(action.summary),
        "result": lens.json(result),
        "error": lens.text(action.error) or None,
        "idempotency_key": shown_idempotency_key(action, lens.masker),
        "policy_version": action.policy_version,
        "rule": action.rule or None,
        "approvals_needed": action.approvals_needed,
        "review_id": action.review.id if hasattr(action, "review") else None,
        "claimed_at": action.claimed_at,
        "approved_at": action.approved_at,
        "released_at": action.released_at,
        "reported_at": action.reported_at,
        "reported_by": action.reported_by.username if action.reported_by else None,
        "result_typed": result_is_typed(action),
        "disputed": action.disputed_at is not None,
    }


@present.register
def review_data(review: Review, actor: Caller) -> shapes.ReviewData:
    action, decisions = review.action, list(review.decisions.all())
    params = [action.params, action.claimed_params] if action else []
    lens = _Lens(actor, review.run, *params, *(decision.params for decision in decisions))
    return {
        "review_id": review.id,
        "run_id": review.run_id,
        "kind": review.kind,
        "status": review.status,
        "key": lens.text(review.key) or None,
        "summary": lens.text(review.summary),
        "question": lens.text(review.question) or None,
        "answer": (lens.text(decisions[-1].answer) or None) if decisions else None,
        "action": {
            "action_id": action.id,
            "key": lens.text(action.key),
            "name": lens.text(action.name),
            "params": lens.json(params[0]),
        }
        if action
        else None,
        "checkpoint_id": review.checkpoint_id,
        "rule": (action.rule or None) if action else None,
        "policy_version": action.policy_version if action else None,
        "digest": review.digest,
        "approvals_needed": review.approvals_needed,
        "decisions": [
            {
                "decision": decision.kind,
                "by": decision.person.username,
                "at": decision.created_at,
                "reason": lens.text(decision.reason),
                "answer": lens.text(decision.answer) or None,
                "params": lens.json(decision.params),
                "digest": decision.digest,
            }
            for decision in decisions
        ],
        "asked_by": review.asked_by.username if review.asked_by else review.run.agent.name,
        "assignee": review.assignee.username if review.assignee else None,
        "escalated": review.escalated_at is not None,
        "created_at": review.created_at,
        "due_at": review.due_at,
        "url": _url(review),
    }


def with_past(review: Review, actor: Caller) -> shapes.ReviewWithPastData:
    past = past_of(review.action) if review.action else Past([], 0)
    told = [_earlier_data(each, actor) for each in past.told]
    lost = Gap(review.action).releases if review.action else []
    return {
        **review_data(review, actor),
        "past": told,
        "past_untold": past.untold,
        "released_in_gap": [_lost_release_data(each) for each in lost],
    }


def _lost_release_data(release: LostRelease) -> shapes.LostReleaseData:
    return {
        "released_at": release.event.at,
        "same_run": release.same_run,
        "same_key": release.same_key,
        "same_parameters": release.same_action,
        "same_idempotency_key": release.shares_idempotency_key,
    }


def _earlier_data(earlier: Earlier, actor: Caller) -> shapes.EarlierData:
    attempt = earlier.attempt
    results = [each.report.result for each in earlier.statements if each.report]
    lens = _Lens(actor, attempt.run, attempt.claimed_params, attempt.params, *results)
    return {
        "relation": earlier.relation,
        "action": action_data(attempt, actor),
        "claimed_params": lens.json(attempt.claimed_params),
        "edit_dropped": earlier.edit_dropped,
        "why_void": lens.text(earlier.why_void) or None,
        "reviewers_reason": lens.text(earlier.reviewers_reason) or None,
        "statements": [
            {
                "event": each.event,
                "by": each.who,
                "at": each.at,
                "ok": each.report.ok if each.report else None,
                "result": lens.json(each.report.result) if each.report else None,
                "error": (lens.text(each.report.error) or None) if each.report else None,
                "reason": lens.text(each.reason),
            }
            for each in earlier.statements
        ],
    }


@present.register
def resumed(resumption: Resumption, actor: Caller) -> shapes.ResumedData | shapes.ResumeWaitingData:
    run, head = resumption.run, resumption.head
    if resumption.waiting:
        pending = reviews_for(actor).filter(run=run, status=Review.Status.PENDING)
        reviews = [review_data(each, actor) for each in pending.order_by("-kind", "created_at")]
        return {"run": run_data(run, actor), "reviews": reviews}
    add_standing(run)
    return {
        "run": run_data(run, actor),
        "lease": resumption.lease,
        "checkpoint": with_state(head, actor) if head else None,
        "actions": [action_data(action, actor) for action in ledger_of(run)],
    }


@present.register
def claimed(claim: Claim, actor: Caller) -> shapes.ClaimData:
    action = claim.action
    data: shapes.ClaimData = {"status": claim.status, "action_id": action.id}
    if claim.status == "go":
        return {**data, "params": Raw(action.params), "idempotency_key": action.idempotency_key}
    if claim.status == "done":
        return {**data, "params": Raw(action.params), "result": Raw(action.result)}
    return {**data, "review": review_data(find_review(actor, action.review.id), actor)}


@present.register
def job_data(job: Job, actor: Caller) -> shapes.JobData:
    made_a_pack = (job.kind, job.status) == (Job.Kind.EXPORT, Job.Status.DONE)
    is_erasing = job.kind == Job.Kind.ERASURE and job.is_active
    return {
        "job_id": job.id,
        "kind": job.kind,
        "status": job.status,
        "run_id": job.run_id,
        "asked_by": job.asked_by.username,
        "approved_by": job.approved_by.username if job.approved_by else None,
        "progress": {"done": job.steps_done, "total": job.steps},
        "error": masked(job.error) or None,
        "delayed_because": (job.tenant.log.erasure_trouble or None) if is_erasing else None,
        "created_at": job.created_at,
        "url": _url(job),
        "download_url": f"{settings.WAYPOST_URL}/api/v1/jobs/{job.id}/pack"
        if made_a_pack
        else None,
    }


@present.register
def job_item_data(item: JobItem, actor: Caller) -> shapes.JobItemData:
    return {
        "run_id": item.run_id,
        "target_id": item.target_id,
        "stay_done": item.acknowledged,
        "outcome": item.outcome,
    }


@present.register
def note_data(note: Note, actor: Caller) -> shapes.NoteData:
    return {
        "note_id": note.id,
        "run_id": note.run_id,
        "checkpoint_id": note.checkpoint_id,
        "text": masked(note.text),
        "by": note.person.username,
        "created_at": note.created_at,
    }


@present.register
def event_data(entry: Entry, actor: Caller) -> shapes.EventData:
    return {
        "seq": entry.seq,
        "event": entry.event,
        "at": entry.at,
        "actor": entry.actor_name,
        "actor_kind": entry.actor_kind,
        "subject_id": entry.subject_id,
    }


@present.register
def policy_data(policy: Policy, actor: Caller) -> shapes.PolicyData:
    return {
        "version": policy.version,
        "rules": Raw(policy.rules.encode()),
        "proposed_by": policy.proposed_by.username if policy.proposed_by else None,
        "approved_by": policy.approved_by.username if policy.approved_by else None,
        "created_at": policy.created_at,
    }


@present.register
def agent_data(agent: Agent, actor: Caller) -> shapes.AgentData:
    return {"name": agent.name, "suspended": agent.suspended_at is not None}


def _url(row: Run | Checkpoint | Review | Job) -> str:
    return settings.WAYPOST_URL + row.get_absolute_url()
