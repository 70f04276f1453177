"""Find the earlier actions in a run's ledger that affect a claim, for the gate and for reviews."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from checkpoints.content.parsing.graph_states import source_of
from checkpoints.content.parsing.values import Value, load, same_meaning
from checkpoints.models import Action, Checkpoint, Run
from checkpoints.runs.queries.rewinds import Rewinds, rewinds_of
from checkpoints.runs.storage.states import read_state

Status = Action.Status

_OUTLINE = (
    *("id", "idempotency_key", "key", "name", "status"),
    *("released_at_seq", "reported_by", "disputed_at"),
)
# Comparing parameters means decrypting them, and a graph that starts over soon repeats itself.
_MOST_STEPS_COMPARED = 20


@dataclass(frozen=True)
class Attempts:
    """One action: the attempts that share an `idempotency_key`, oldest first."""

    all: list[Action]

    @property
    def idempotency_key(self) -> UUID:
        return self.all[0].idempotency_key

    @property
    def current(self) -> Action:
        """The attempt that was released or done, after which none follows, or else the last."""
        return next((each for each in self.all[::-1] if each.may_have_happened), self.all[-1])

    @property
    def released(self) -> list[Action]:
        return [each for each in self.all if each.released_at]


class Precedents:
    """The run's actions that were claimed before `asked`, a claim that may not be saved yet."""

    def __init__(self, asked: Action, run: Run | None = None) -> None:
        self.asked, self.run = asked, run or asked.run
        # A run may hold hundreds of large results, and at most one is wanted.
        self.ledger = self.run.actions.defer("encrypted_result").order_by("position")
        if asked.position:
            self.ledger = self.ledger.filter(position__lt=asked.position)

    def matches(self, earlier: Action) -> bool:
        """The same name and parameters, as the earlier one was claimed or as it was edited."""
        return self.asked.name == earlier.name and any(
            map(self.asks_for, {earlier.claimed_params, earlier.params})
        )

    def asks_for(self, params: bytes) -> bool:
        return same_meaning(self._params, load(params))

    def was_released(self, action: Attempts) -> bool:
        """Whether the claim equals what that action released, or what it tried and failed."""
        tried = [action.current] if action.current.may_have_happened else action.released
        return any(map(self.matches, tried))

    @cached_property
    def under_key(self) -> list[Attempts]:
        """The actions that the claim's key has stood for, the one last attempted first."""
        own = {each.idempotency_key for each in self._outlines if each.key == self.asked.key}
        found = self._actions(own | self._bound)
        return sorted(found, key=lambda action: -action.all[-1].position)

    @cached_property
    def gone_back_past(self) -> dict[UUID, int]:
        """The released actions of this name or key that the run went back past, oldest first.

        Each idempotency key maps to the run's `head_seq` when the action was last released or
        bound.
        """
        keyed = {action.idempotency_key for action in self.under_key}
        releases = [
            (each.idempotency_key, each.released_at_seq)
            for each in self._outlines
            if each.released_at_seq is not None
            if each.name == self.asked.name or each.idempotency_key in keyed
        ]
        passed = {key: 0 for key, seq in releases if self._rewinds.first_past(seq)}
        if passed:
            bindings = self.run.key_bindings.values_list("action__idempotency_key", "seq")
            for key, seq in [*releases, *bindings]:
                if key in passed:
                    passed[key] = max(passed[key], seq)
        return passed

    def is_forgotten(self, action: Attempts) -> bool:
        """Whether the run went back past it, and the agent has not claimed it again since."""
        seen = self.gone_back_past.get(action.idempotency_key)
        return seen is not None and not self._rewinds.remembers(seen)

    def released_since_going_back(self, idempotency_key: UUID) -> QuerySet[Action]:
        """The other actions that were released after the run went back past this one."""
        seen = self.gone_back_past[idempotency_key]
        rewind = self._rewinds.first_past(seen)
        if rewind is None or self._rewinds.remembers(seen):
            return self.ledger.none()
        others = self.ledger.exclude(idempotency_key=idempotency_key)
        return others.filter(released_at_seq__gte=rewind.at)

    def forgotten_duplicate(self) -> Attempts | None:
        """The forgotten action that the claim repeats, if nothing else has been released since.

        An action that may have happened is preferred to a failed one, which it may have retried.
        """
        own = {action.idempotency_key: action for action in self.under_key}
        failed = []
        for key, seen in self.gone_back_past.items():
            if self._rewinds.remembers(seen):
                continue
            action = own.get(key) or self._actions({key})[0]
            if self.was_released(action) and not self.released_since_going_back(key).exists():
                if action.current.may_have_happened:
                    return action
                failed.append(action)
        return min(failed, key=lambda action: action.idempotency_key not in own, default=None)

    def contradicted(self) -> QuerySet[Action]:
        """Attempts of this name with a dispute, or with a reported success that nobody denied."""
        found = [
            each.id
            for each in self._outlines
            if each.name == self.asked.name
            if each.disputed_at or (each.status == Status.FAILED and each.other_report_size)
        ]
        return self.ledger.filter(id__in=found) if found else Action.objects.none()

    def unconfirmed_duplicates(self) -> Iterator[Action]:
        """Equal actions whose success the agent may never have heard of."""
        unheard = [
            each.id
            for each in self._outlines
            if each.name == self.asked.name
            if each.status == Status.RELEASED or (each.status == Status.DONE and each.reported_by)
        ]
        for each in self.ledger.filter(id__in=unheard).iterator(20) if unheard else ():
            if each.shown_status != Action.IN_PROGRESS and self.matches(each):
                yield each
        if dropped := self._duplicate_in_dropped_step():
            yield dropped

    def _duplicate_in_dropped_step(self) -> Action | None:
        """An equal action done in a step that LangGraph dropped, unfinished, on getting new input.

        Only the last equal action of an earlier step counts, since the state knows of a later one.
        """
        done = [
            each
            for each in self._outlines
            if each.name == self.asked.name and each.status == Status.DONE
        ]
        if not (done and self.run.head and self.run.head.framework):
            return None
        steps = self.run.checkpoints.filter(namespace="").order_by("seq")
        if self.asked.position:
            steps = steps.filter(created_at__lte=self.asked.claimed_at)
        current = steps.values_list("seq", flat=True).last() or 0
        seqs = sorted({each.released_at_seq for each in done if each.released_at_seq < current})
        earlier = self.ledger.filter(
            name=self.asked.name,
            status=Status.DONE,
            released_at_seq__in=seqs[-_MOST_STEPS_COMPARED:],
        )
        twin = next(filter(self.matches, earlier.reverse()), None)
        following = twin and steps.filter(seq__gt=twin.released_at_seq).first()
        if following and following.kind == Checkpoint.Kind.SAVED:
            return twin if source_of(read_state(following)) == "input" else None
        return None

    @cached_property
    def _bound(self) -> set[UUID]:
        bindings = self.run.key_bindings.filter(key=self.asked.key)
        return set(bindings.values_list("action__idempotency_key", flat=True))

    @cached_property
    def _outlines(self) -> list[Any]:
        """The attempts of this name or key, without their content. Most claims need no more."""
        related = Q(name=self.asked.name) | Q(key=self.asked.key)
        if self._bound:
            related |= Q(idempotency_key__in=self._bound)
        rows = self.ledger.filter(related).annotate(
            other_report_size=Length("encrypted_other_report")
        )
        return list(rows.values_list(*_OUTLINE, "other_report_size", named=True))

    @cached_property
    def _params(self) -> Value:
        return load(self.asked.claimed_params)

    @cached_property
    def _rewinds(self) -> Rewinds:
        is_history = self.asked.position and not self.asked.is_open
        return rewinds_of(self.run, until=self.asked.claimed_at if is_history else None)

    def _actions(self, idempotency_keys: set[UUID]) -> list[Attempts]:
        if not idempotency_keys:
            return []
        attempts = defaultdict(list)
        for attempt in self.ledger.filter(idempotency_key__in=idempotency_keys):
            attempts[attempt.idempotency_key].append(attempt)
        return [Attempts(each) for each in attempts.values()]
