"""Actions, reviews and decisions: what was asked, who approved it, and what came of it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import F

from audit.chains import PlainEntry
from audit.models import Stream
from checkpoints.events import Event
from checkpoints.gate.services.routing import routes_as_logged
from checkpoints.models import Action, Decision, KeyBinding, Review, Run
from checkpoints.models.action import first_idempotency_key
from records.checks.runs import RUNS
from records.checks.tables import About, Expected, Facts, Table, logged, replay_columns, replays

_NOTHING = hashlib.sha256().hexdigest()


def _in_their_streams(rows: Iterable[Any], streams: Mapping[UUID, Stream]) -> Iterator[Any]:
    """A row needs its run only for the key. A join would decrypt the run's names for each row."""
    runs: dict[UUID, Run] = {}
    for row in rows:
        owner = row.review if isinstance(row, Decision) else row
        if owner.run_id not in runs:
            runs[owner.run_id] = Run(id=owner.run_id, stream=streams[row.logged_in])
        owner.run = runs[owner.run_id]
        yield row


ACTIONS = Table(
    "action",
    Action.objects.annotate(runs_tenant=F("run__tenant"), runs_agent=F("run__agent")),
    derived={
        "tenant": lambda action: action.tenant_id == action.runs_tenant,
        "agent": lambda action: action.agent_id == action.runs_agent,
    },
    load=_in_their_streams,
    # An action may hold megabytes.
    batch_size=10,
)
BINDINGS = Table("key binding", KeyBinding.objects.select_related("run__stream"))
REVIEWS = Table(
    "review",
    Review.objects.prefetch_related("routes"),
    load=_in_their_streams,
    derived={"routes": routes_as_logged},
)
DECISIONS = Table(
    "decision",
    Decision.objects.select_related("review"),
    load=_in_their_streams,
    stream=F("review__run__stream"),
)

replay_columns(ACTIONS, Event.ACTION_CONFIRMED)


@replays(Event.ACTION_CLAIMED, Event.ACTION_DRY_RUN)
def _claimed(expected: Expected, entry: PlainEntry) -> None:
    action = expected.row(ACTIONS, entry.subject_id)
    # Entries that hold no `idempotency_key` are from when a key had only one action.
    action.update(idempotency_key=first_idempotency_key(entry.stream_id, entry.content["key"]))
    action.update(error="", reasons_sha256=_NOTHING)
    action.update(logged(entry, "key", "name", "attempt", "summary"))
    action.update(logged(entry, "policy_version", "rule", "approvals_needed"))
    action.update(claimed_params_sha256=entry.content["params_sha256"])
    for name in ("edited_params", "result", "other_report"):
        action[f"{name}_sha256"] = _NOTHING
    action.update(approved_at=None, released_at=None, released_at_seq=None)
    action.update(reported_at=None, reported_by_id=None, disputed_at=None)
    # Both must be those of the run, whose own are compared with the log.
    action.update(tenant=True, agent=True)


@replays(Event.KEY_BOUND)
def _key_bound(expected: Expected, entry: PlainEntry) -> None:
    binding = expected.row(BINDINGS, entry.content["binding"])
    binding.update(logged(entry, "key", "seq"), action_id=entry.subject_id)


@replays(Event.ACTION_RELEASED)
def _released(expected: Expected, entry: PlainEntry) -> None:
    expected.row(ACTIONS, entry.subject_id).update(logged(entry), status=Action.Status.RELEASED)


@replays(Event.ACTION_DONE, Event.ACTION_FAILED)
def _reported(expected: Expected, entry: PlainEntry) -> None:
    expected.row(ACTIONS, entry.subject_id).update(logged(entry, "result_sha256", "error"))


@replays(Event.DISPUTE_SETTLED)
def _dispute_settled(expected: Expected, entry: PlainEntry) -> None:
    action = expected.row(ACTIONS, entry.subject_id)
    action.update(logged(entry, "error"), other_report_sha256=_NOTHING, disputed_at=None)


@replays(Event.ACTION_DISPUTED)
def _disputed(expected: Expected, entry: PlainEntry) -> None:
    expected.row(ACTIONS, entry.subject_id).update(
        other_report_sha256=hashlib.sha256(entry.content["report"].encode()).hexdigest(),
        disputed_at=About(entry),
    )


@replays(Event.DISPUTE_DISMISSED)
def _dispute_dismissed(expected: Expected, entry: PlainEntry) -> None:
    expected.row(ACTIONS, entry.subject_id).update(disputed_at=None)


@replays(Event.ACTION_VOIDED)
def _approval_voided(expected: Expected, entry: PlainEntry) -> None:
    action = expected.row(ACTIONS, entry.subject_id)
    action.update(status=Action.Status.VOID)
    expected.row(REVIEWS, action["_review"]).update(status=Review.Status.VOID)


@replays(Event.REVIEW_ASKED)
def _asked(expected: Expected, entry: PlainEntry) -> None:
    review = expected.row(REVIEWS, entry.subject_id)
    # Entries from before there were teams hold no routes.
    review.update(routes=[])
    review.update(logged(entry, "digest", "summary", "question"), status=Review.Status.PENDING)
    review.update(closed_at=None, closed_at_seq=None, escalated_at=None, lifted=False)
    review.update(_approvals=0)
    if review["action_id"]:
        expected.row(ACTIONS, review["action_id"]).update(_review=entry.subject_id)


@replays(Event.REVIEW_APPROVED, Event.REVIEW_EDITED, Event.REVIEW_REJECTED, Event.REVIEW_ANSWERED)
def _decided(expected: Expected, entry: PlainEntry) -> None:
    content, review = entry.content, expected.row(REVIEWS, entry.subject_id)
    made = {"teams": {}, "counts": True} | content["decision_row"]
    expected.row(DECISIONS, content["decision"]).update(
        made,
        **{name: content[name] for name in ("digest", "reason", "answer")},
        params_sha256=content["params_sha256"] or _NOTHING,
        review_id=entry.subject_id,
        person_id=entry.actor_id,
    )
    review.update(logged(entry, "digest", "approvals_needed"))
    if entry.event == Event.REVIEW_REJECTED:
        _close(expected, review, Review.Status.REJECTED, entry)
        return
    if entry.event == Event.REVIEW_EDITED:
        review["_approvals"] = 0
        action = expected.row(ACTIONS, review["action_id"])
        action.update(content["action_row"], edited_params_sha256=content["params_sha256"])
    review["_approvals"] += made["counts"]
    has_every_team = all(met for _, _, met in review["routes"])
    if review["_approvals"] >= review["approvals_needed"] and has_every_team:
        _close(expected, review, Review.Status.APPROVED, entry)
        if review["kind"] == Review.Kind.RESUME:
            expected.only(RUNS).update(status=Run.Status.RUNNING)


@replays(Event.REVIEW_WITHDRAWN, Event.REVIEW_VOIDED)
def _voided(expected: Expected, entry: PlainEntry) -> None:
    _close(expected, expected.row(REVIEWS, entry.subject_id), Review.Status.VOID, entry)


def _close(expected: Expected, review: Facts, status: Review.Status, entry: PlainEntry) -> None:
    head_seq = expected.only(RUNS)["head_seq"]
    review.update(status=status, closed_at=About(entry), closed_at_seq=head_seq)
    if review["action_id"]:
        approved_at = About(entry) if status == Review.Status.APPROVED else None
        expected.row(ACTIONS, review["action_id"]).update(status=status, approved_at=approved_at)


@replays(Event.REVIEW_REOPENED)
def _reopened(expected: Expected, entry: PlainEntry) -> None:
    review = expected.row(REVIEWS, entry.subject_id)
    review.update(logged(entry, "digest"), status=Review.Status.PENDING, _approvals=0)
    review.update(closed_at=None, closed_at_seq=None, escalated_at=None)
    expected.only(RUNS).update(status=entry.content["run_status"])
    if review["action_id"]:
        action = expected.row(ACTIONS, review["action_id"])
        action.update(status=Action.Status.WAITING, approved_at=None)


@replays(Event.REVIEW_ESCALATED)
def _escalated(expected: Expected, entry: PlainEntry) -> None:
    expected.row(REVIEWS, entry.subject_id).update(escalated_at=About(entry))


@replays(Event.ROLLED_BACK)
def _lifted(expected: Expected, entry: PlainEntry) -> None:
    for review in expected.rows(REVIEWS):
        if review["kind"] == Review.Kind.ACTION:
            binds = review["status"] == Review.Status.REJECTED
        else:
            binds = review["status"] == Review.Status.APPROVED and not review["asked_by_id"]
        if binds and review["closed_at_seq"] >= entry.content["source_seq"]:
            review["lifted"] = True
