"""Check claims against the gap: the time between a backup and the recovery from it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import Q, QuerySet

from audit.keys.keyed_hashes import disclose, keyed_hash
from audit.models import Log
from checkpoints.content.parsing.values import canonical, load
from checkpoints.events import Event
from checkpoints.models import Action, GapEvent
from checkpoints.runs.queries.lost_runs import gap_events, recoveries_for, run_hash


@dataclass(frozen=True)
class ActionHashes:
    key: str
    name: str
    # Hashes of the parameters with the agent, the `user_id` and the name, but not the run.
    claimed: str
    released: str

    @classmethod
    def of(cls, log: Log, action: Action) -> "ActionHashes":
        whose = (action.run.agent.name, action.run.user_id, action.name)
        by_params = {
            params: keyed_hash(log, "action", *whose, canonical(load(params)))
            for params in {action.claimed_params, action.params}
        }
        return cls(
            keyed_hash(log, "key", action.key),
            keyed_hash(log, "name", action.name),
            by_params[action.claimed_params],
            by_params[action.params],
        )


@dataclass(frozen=True)
class LostRelease:
    """A release in the gap, and how it compares with a claim."""

    event: GapEvent
    same_run: bool
    same_key: bool
    # The name and the parameters, as they were claimed or as they were released.
    same_action: bool
    idempotency_key: UUID
    shares_idempotency_key: bool

    @property
    def is_certain(self) -> bool:
        return self.same_run and (self.same_key or self.same_action)


@dataclass(frozen=True)
class LostTime:
    """The gap as a review shows it, with the releases and rejections that concern the claim."""

    backup_at: datetime
    recovered_at: datetime
    releases: list[LostRelease]
    rejections: list[GapEvent]


class RecoveryGap:
    """What recoveries mean for one claim, saved or not. Without any, it costs one query."""

    def __init__(self, asked: Action) -> None:
        self.asked, self.run = asked, asked.run
        self.recoveries = recoveries_for(self.run)

    def doubt(self) -> Action.Ground | None:
        """The reason why the claim needs a person whatever the policy says, if there is one."""
        if self.releases:
            return Action.Ground.RELEASED_IN_GAP
        if self.rejections:
            return Action.Ground.REJECTED_BEFORE
        if any(recovery.ended_at is None for recovery in self.recoveries):
            return Action.Ground.RECOVERED
        return None

    def lost_time(self) -> LostTime | None:
        """The gap, if it has events like this claim or the claim was made during a recovery."""
        events = [*(each.event for each in self.releases), *self.rejections]
        claimed_at = self.asked.claimed_at
        recoveries = [event.recovery for event in events] or [
            each
            for each in self.recoveries
            if each.created_at <= claimed_at <= (each.ended_at or claimed_at)
        ]
        if not recoveries:
            return None
        since = min(each.backup_at for each in recoveries)
        until = max(each.created_at for each in recoveries)
        return LostTime(since, until, self.releases, self.rejections)

    @cached_property
    def releases(self) -> list[LostRelease]:
        """The releases in the gap that the claim may repeat, the likeliest first.

        A mere resemblance counts only until the agent has claimed the lost action itself again.
        From then on, a claim that differs from it is another action.
        """
        if not self.recoveries:
            return []
        own = self._hashes
        # A model may word its call anew, and an app may give the run another name.
        in_run = Q(Q(facts__key=own.key) | Q(facts__name=own.name), run_hash=self._run_hash)
        alike = self._events.filter(in_run | Q(claim_hash=own.claimed), event=Event.ACTION_RELEASED)
        found = [
            each
            for each in map(self._compare, alike)
            if each.is_certain or not self._was_claimed_again(each.event)
        ]
        return sorted(
            found, key=lambda each: (each.same_run, each.same_action, each.same_key), reverse=True
        )

    @cached_property
    def rejections(self) -> list[GapEvent]:
        """The rejections in the gap of an action with this key or name, in this run."""
        if not self.recoveries:
            return []
        rejected = self._events.filter(run_id=self.run.id, event=Event.REVIEW_REJECTED)
        own = self._hashes
        return list(rejected.filter(Q(facts__key=own.key) | Q(facts__name=own.name)))

    @property
    def stands_rejected(self) -> bool:
        """Whether this key was rejected in the gap, with no rollback of the run since."""
        for rejection in self.rejections:
            later = self._events.filter(run_id=self.run.id, id__gt=rejection.id)
            since = self.run.rollbacks.filter(result__created_at__gt=rejection.recovery.created_at)
            if rejection.facts["key"] == self._hashes.key and not (
                later.filter(facts__for_rollback=True).exists() or since.exists()
            ):
                return True
        return False

    @property
    def idempotency_keys(self) -> list[UUID]:
        """The idempotency keys under which this same action was released in the gap."""
        same = (each for each in self.releases if each.same_run and each.same_action)
        return [each.idempotency_key for each in same]

    @property
    def _log(self) -> Log:
        return self.run.tenant.log

    @property
    def _events(self) -> QuerySet[GapEvent]:
        recoveries = self.recoveries
        if self.asked.released_at:
            recoveries = [each for each in recoveries if each.created_at < self.asked.released_at]
        return gap_events(recoveries).select_related("recovery", "person").order_by("id")

    @cached_property
    def _hashes(self) -> ActionHashes:
        return ActionHashes.of(self._log, self.asked)

    @cached_property
    def _run_hash(self) -> str:
        return run_hash(self._log, self.run.agent, self.run.user_id, self.run.name)

    def _compare(self, event: GapEvent) -> LostRelease:
        own, lost = self._hashes, {event.claim_hash, event.facts["released"]}
        idempotency_key = UUID(disclose(self._log, event.facts["idempotency_key"]))
        return LostRelease(
            event,
            same_run=event.run_hash == self._run_hash,
            same_key=event.facts["key"] == own.key,
            same_action=not lost.isdisjoint({own.claimed, own.released}),
            idempotency_key=idempotency_key,
            shares_idempotency_key=idempotency_key == self.asked.idempotency_key,
        )

    def _was_claimed_again(self, event: GapEvent) -> bool:
        marks = {event.claim_hash, event.facts["released"], event.run_hash + event.facts["key"]}
        return not marks.isdisjoint(self._earlier_claims)

    @cached_property
    def _earlier_claims(self) -> set[str]:
        """The user's claims of this name that have been under review since the last recovery.

        Each claim is given as the hashes of its parameters, and the hash of its run plus its key's.
        """
        since = self.recoveries[-1].created_at
        claims = Action.objects.filter(
            Q(review__closed_at=None) | Q(review__closed_at__gt=since),
            run__tenant=self.run.tenant_id,
            run__agent=self.run.agent_id,
            run__user_id=self.run.user_id,
            name=self.asked.name,
            approvals_needed__gt=0,
            claimed_at__lt=self.asked.claimed_at,
        ).exclude(status__in=[Action.Status.VOID, Action.Status.DRY_RUN])
        marks = set()
        for claim in claims.prefetch_related("run__agent", "run__stream").defer("encrypted_result"):
            run, hashes = claim.run, ActionHashes.of(self._log, claim)
            in_run = run_hash(self._log, run.agent, run.user_id, run.name)
            marks |= {hashes.claimed, hashes.released, in_run + hashes.key}
        return marks
