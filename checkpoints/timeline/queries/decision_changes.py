"""Where a run's decision changed, as its `decision` tags show."""

from dataclasses import dataclass
from functools import cache
from uuid import UUID

from django.db.models import Q

from checkpoints.content.display.sentences import joined
from checkpoints.content.parsing.tags import tag_values
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.steps import comparison_url


@dataclass(frozen=True, slots=True)
class TaggedDecision:
    decision: str
    seq: int
    checkpoint_id: UUID
    entry_id: int


@dataclass(frozen=True, slots=True)
class DecisionChange:
    before: TaggedDecision
    after: TaggedDecision
    after_rollback: bool

    @property
    def url(self) -> str:
        return comparison_url(self.before.checkpoint_id, self.after.checkpoint_id)


def decision_changes_of(run: Run) -> list[DecisionChange]:
    if run.tags.filter(name="decision")[:2].count() < 2:
        return []
    telling = ~Q(tags="") | Q(kind=Checkpoint.Kind.ROLLED_BACK)
    rows = run.checkpoints.filter(telling).order_by("seq")
    decision_in = cache(lambda tags: joined(tag_values(tags).get("decision", ())))
    decision_changes, last, rolled_back = [], None, False
    for tags, kind, seq, id_, entry in rows.values_list("tags", "kind", "seq", "id", "entry_id"):
        rolled_back = rolled_back or kind == Checkpoint.Kind.ROLLED_BACK
        if decision := decision_in(tags):
            now = TaggedDecision(decision, seq, id_, entry)
            if last and last.decision != decision:
                decision_changes.append(DecisionChange(last, now, rolled_back))
            last, rolled_back = now, False
    return decision_changes
