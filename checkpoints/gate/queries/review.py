"""What surrounds a review or an action: the data used, the rule, and what people did before."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db.models import Q

from audit.keys.encryption import Damaged
from audit.models import Entry
from checkpoints.content.masking.lens import Lens
from checkpoints.content.parsing.tags import tag_values
from checkpoints.content.parsing.values import Value, load
from checkpoints.events import Event
from checkpoints.gate.queries.recovery_gap import LostTime, RecoveryGap
from checkpoints.models import Action, Checkpoint, Review, Run
from checkpoints.runs.queries.states import readable_state
from checkpoints.visibility.masking import lens_of

# A larger state would hold the page up, so it is left to the comparison's own page.
_LARGEST_COMPARED = 1024 * 1024
_TAGGED_STEPS = 200
_EARLIER_DECISIONS = 6
_DECISIONS = (
    Event.REVIEW_APPROVED,
    Event.REVIEW_EDITED,
    Event.REVIEW_REJECTED,
    Event.REVIEW_ANSWERED,
    Event.ROLLBACK_ASKED,
    Event.RUN_STOPPED,
)


@dataclass(frozen=True)
class Step:
    """The checkpoint that a review is about, and the one that it followed or now replaces."""

    checkpoint: Checkpoint
    base: Checkpoint | None


class Use(NamedTuple):
    """A tag's value, and the last checkpoint that carried it."""

    value: str
    checkpoint: Checkpoint


def saved_since(review: Review, shown: Checkpoint | None) -> int:
    """How many checkpoints came after `shown`, less subgraph steps from before the review."""
    later = review.run.checkpoints.filter(seq__gt=shown.seq if shown else 0)
    return later.filter(Q(namespace="") | Q(created_at__gt=review.created_at)).count()


def step_of(review: Review) -> Step | None:
    if review.checkpoint_id is None:
        return None
    checkpoints = review.run.checkpoints.defer("encrypted_state")
    checkpoint = checkpoints.get(id=review.checkpoint_id)
    base_seq = checkpoint.seq - 1
    if rollback := review.rollback:
        base_seq = rollback.result.seq - 1 if rollback.result else review.run.head_seq
    base = checkpoints.filter(seq__lte=base_seq, namespace="").order_by("-seq").first()
    return Step(checkpoint, base)


def states_of(step: Step) -> tuple[Value, Value] | None:
    """The states before and after the step. None if they are large, or cannot be read."""
    if step.base is None or max(step.checkpoint.size, step.base.size) > _LARGEST_COMPARED:
        return None
    try:
        return readable_state(step.base), readable_state(step.checkpoint)
    except Damaged:
        return None


def action_lens(action: Action) -> Lens:
    return lens_of(action, *_documents(action), action.summary, action.error)


def review_lens(review: Review) -> Lens:
    """Pages and the guard against blind approval share it, so that they agree on what is hidden.

    It needs no state, since the run's secrets were gathered as each state was saved.
    """
    return lens_of(
        review,
        *(_documents(review.action) if review.action else ()),
        *(load(decision.params) for decision in review.decisions.all() if decision.params),
        review.summary,
        review.question,
    )


def _documents(action: Action) -> list[Value]:
    stored = {action.claimed_params, action.edited_params, action.result, action.other_report}
    return [load(raw) for raw in stored if raw]


def tags_used(review: Review, checkpoint: Checkpoint, name: str) -> list[Use]:
    """A tag's values up to the checkpoint, without those of steps rolled back by then."""
    standing = Q(superseded_by=None) | Q(superseded_by__created_at__gt=review.created_at)
    if not review.run.tags.filter(name=name).exists():
        return []
    steps = review.run.checkpoints.filter(standing | Q(id=checkpoint.id), seq__lte=checkpoint.seq)
    newest_first = steps.exclude(tags="").order_by("-seq").values_list("seq", "tags").iterator()
    tagged = islice((seq for seq, tags in newest_first if f'"{name}":' in tags), _TAGGED_STEPS)
    uses = {
        value: Use(value, step)
        for step in steps.filter(seq__in=list(tagged)).order_by("seq")
        for value in tag_values(step.tags).get(name, ())
    }
    return list(uses.values())


def earlier_decisions(review: Review) -> list[Entry]:
    """The run's last few decisions, oldest first, without the stops that rollbacks made."""
    entries = review.stream.entries.filter(event__in=_DECISIONS)
    entries = entries.exclude(subject_id__in=filter(None, [review.id, review.rollback_id]))
    if review.closed_at:
        entries = entries.filter(at__lt=review.closed_at)
    latest = entries.order_by("-seq")[: 2 * _EARLIER_DECISIONS]
    own = [entry for entry in latest if not entry.content.get("for_rollback")]
    return own[:_EARLIER_DECISIONS][::-1]


def lost_time(review: Review) -> LostTime | None:
    """The recovery's gap, if the run was recovered or the claim may repeat a lost action."""
    if review.action and (known := RecoveryGap(review.action).lost_time()):
        return known
    entry = last_entry(review.run, Event.RUN_RECOVERED)
    if entry is None:
        return None
    return LostTime(datetime.fromisoformat(entry.content["backup_at"]), entry.at, [], [])


def last_entry(subject: Review | Action | Run, *events: Event) -> Entry | None:
    """The subject's latest entry of these events, for facts that only the audit log holds."""
    entries = subject.stream.entries.filter(subject_id=subject.id, event__in=events)
    return entries.order_by("-seq").first()
