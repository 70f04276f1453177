"""Stops, restrictions, rejections and releases.

A run that began in the gap is not in the backup. If its agent starts it again, it gets its old id,
and with that its `idempotency_key`s. Its lines are replayed then.
"""

from guardian.shortcuts import remove_perm

from audit.actors import RECOVERY
from audit.keys.keyed_hashes import conceal
from audit.models import Entry
from checkpoints.events import Event
from checkpoints.gate.queries.recovery_gap import ActionHashes
from checkpoints.gate.services.after_recovery import lift_stop, reject_again, reopen
from checkpoints.gate.services.stops import stop_locked_run
from checkpoints.models import Action, GapEvent, Review, Run
from checkpoints.models.run import SEE_RESTRICTED
from checkpoints.policy.services.lost_actions import owner_hashes
from checkpoints.runs.queries.lost_runs import run_hash
from checkpoints.runs.services.restrictions import (
    lift_restriction,
    readers_changing,
    restrict_and_grant,
)
from records.journal.kinds import REASON, Facts, Step, journaled
from tenants.access import possible_readers

_ROLLBACK_LOST = (
    "The run was rolled back after the backup that Waypost was recovered from. "
    "That rollback is lost, so roll it back again before you resume it."
)


def describe_run(entry: Entry, run: Run | None = None) -> Facts:
    run = run or Run.objects.select_related("agent").get(id=entry.stream_id)
    # A run that an agent starts under the name of a lost fork is not that fork.
    hashed = "" if run.origin_id else run_hash(entry.log, run.agent, run.user_id, run.name)
    return {"run_id": str(run.id), "run_hash": hashed, "restricted": run.restricted}


def _run(step: Step) -> Run:
    assert step.run is not None
    return step.run


@journaled(
    {Event.RUN_STOPPED: "Stopped a run"},
    describe=lambda entry: describe_run(entry) | {"for_rollback": entry.content["for_rollback"]},
)
def _stop(step: Step) -> None:
    reason = REASON
    if step.facts["for_rollback"]:
        reason, step.event.about = _ROLLBACK_LOST, "For a rollback, which is lost"
        step.event.outcome = GapEvent.Outcome.LEFT_TO_PEOPLE
    stop_locked_run(_run(step), actor=RECOVERY, reason=reason)


def _describe_resume(entry: Entry) -> Facts | None:
    """The entry is written just before the approval ends the stop."""
    resume = {"reviews": entry.subject_id, "reviews__kind": Review.Kind.RESUME}
    stopped = Run.objects.filter(id=entry.stream_id, status=Run.Status.STOPPED, **resume).first()
    return describe_run(entry, stopped) if stopped else None


@journaled(
    dict.fromkeys((Event.REVIEW_APPROVED, Event.REVIEW_ANSWERED), "Let a stopped run go on"),
    describe=_describe_resume,
)
def _resume(step: Step) -> None:
    run, same_gap = _run(step), step.event.recovery.events
    lost_rollbacks = same_gap.filter(run_id=run.id, facts__for_rollback=True)
    # The person let the run go on from another state than the one that it has now.
    if (run.head_id and lost_rollbacks.exists()) or run.rollbacks.unfinished().exists():
        step.event.outcome = GapEvent.Outcome.LEFT_TO_PEOPLE
        step.event.about = "After a rollback that is lost, so the run stays stopped"
    elif run.status == Run.Status.STOPPED:
        lift_stop(run, actor=RECOVERY)


def _describe_readers(entry: Entry) -> Facts | None:
    """No line is needed if the agent restricted the run, since a restarted run is restricted
    too."""
    if entry.actor_kind == "agent":
        return None
    return describe_run(entry) | {"person_ids": entry.content["person_ids"]}


@journaled(
    {
        Event.RUN_RESTRICTED: "Restricted a run",
        Event.ACCESS_GRANTED: "Gave access to a restricted run",
    },
    describe=_describe_readers,
)
def _restrict(step: Step) -> None:
    run = _run(step)
    people = list(possible_readers(run.tenant).filter(id__in=step.facts["person_ids"]))
    if people or not run.restricted:
        restrict_and_grant(run, people, actor=RECOVERY)


@journaled(
    {Event.ACCESS_ENDED: "Ended a person’s access to a restricted run"},
    describe=lambda entry: describe_run(entry) | {"person_id": entry.content["person_id"]},
)
def _end_access(step: Step) -> None:
    run = _run(step)
    for grant in run.grants.filter(user=step.facts["person_id"]):
        readers_changing.send(Run, run=run)
        remove_perm(SEE_RESTRICTED, grant.user, run)
        step.record(run.stream, username=grant.user.username, person_id=grant.user.id)


@journaled({Event.RESTRICTION_LIFTED: "Lifted a run’s restriction"}, describe=describe_run)
def _lift(step: Step) -> None:
    if (run := _run(step)).restricted:
        how = ", as its readers had after the backup"
        lift_restriction(run, actor=RECOVERY, how=how, reason=REASON)


def _action(entry: Entry, **which: object) -> Action | None:
    actions = Action.objects.filter(run=entry.stream_id, **which)
    return actions.select_related("run__agent", "run__stream").first()


def _describe_rejection(entry: Entry) -> Facts | None:
    """A resume that is rejected stops its run, which has a line of its own."""
    if (action := _action(entry, review=entry.subject_id)) is None:
        return None
    hashes = ActionHashes.of(entry.log, action)
    return describe_run(entry, action.run) | {"key": hashes.key, "name": hashes.name}


@journaled({Event.REVIEW_REJECTED: "Rejected an action"}, describe=_describe_rejection)
def _reject(step: Step) -> None:
    review = _run(step).reviews.filter(id=str(step.event.subject_id)).first()
    if review and review.action and review.action.is_open:
        reject_again(review)
    else:
        step.event.outcome = GapEvent.Outcome.WATCHED


def _describe_release(entry: Entry) -> Facts:
    action = _action(entry, id=entry.subject_id)
    assert action is not None
    hashes = ActionHashes.of(entry.log, action)
    return describe_run(entry, action.run) | {
        "key": hashes.key,
        "name": hashes.name,
        **owner_hashes(entry.log, action.run),
        "claim_hash": hashes.claimed,
        "released": hashes.released,
        # It is a plain hash of the run's id and the key, so it would give a short key away.
        "idempotency_key": conceal(entry.log, str(action.idempotency_key)),
    }


@journaled({Event.ACTION_RELEASED: "Released an action"}, describe=_describe_release)
def _watch_release(step: Step) -> None:
    """Reopen the action's pending review, whose reviewers did not know of the release."""
    for review in _run(step).reviews.pending().filter(action=step.event.subject_id):
        reopen(review, "the action went out after the backup", RECOVERY)
    step.event.outcome = GapEvent.Outcome.WATCHED
