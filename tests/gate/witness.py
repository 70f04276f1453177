"""What an onlooker knows of a run from the calls and answers alone, and what that forbids.

Nothing here reads Waypost's tables or uses its rules, so the two can disagree.
"""

from dataclasses import dataclass, field

from tests.cast import Agent


def approvals_for(amount):
    """The refund policy, said again."""
    return 0 if amount <= 500 else 1 if amount <= 5000 else 2


@dataclass
class Asked:
    """A pending review. `key` and `amount` are an action's; `by` is None for the agent."""

    review_id: str
    digest: str
    by: str | None = None
    key: str | None = None
    amount: int = 0
    needed: int = 1
    approvers: set = field(default_factory=set)


@dataclass
class Go:
    """One release. `amounts` are as claimed and as released, and `keys` all that claimed it."""

    action_id: str
    idempotency_key: str
    keys: set
    amounts: set
    ok: bool | None = None
    # What the agent's memory must hold for it to know of this. Each new claim of it adds a mark.
    mark: object = field(default_factory=object)
    gone_back_past: bool = False
    # Whether something else went out while the agent did not know of it.
    overtaken: bool = False
    disputed: bool = False


@dataclass
class Step:
    state: bytes
    checkpoint_id: str | None = None
    superseded: bool = False
    marks: frozenset = frozenset()
    # How many releases came before it.
    gos: int = 0


@dataclass
class Witness:
    """One run."""

    agent: Agent
    run_id: str
    name: str
    steps: list
    is_fork: bool = False
    user_id: str = "u-17"
    status: str = "running"
    # The lease in force, and the one that each of two workers holds.
    lease: str | None = None
    held: list = field(default_factory=lambda: [None, None])
    must_resume: bool = False
    # Something happened that the agent has not come for yet.
    has_news: bool = False
    rolling_back_to: int | None = None
    asked: list = field(default_factory=list)
    approved: dict = field(default_factory=dict)
    # By key, how many steps the run had at the rejection.
    rejected: dict = field(default_factory=dict)
    gos: list = field(default_factory=list)
    # What the agent is likely to claim again: approvals that lapsed, and its last amounts.
    voided: dict = field(default_factory=dict)
    last_amounts: dict = field(default_factory=dict)
    retries: int = 0
    marks: frozenset = frozenset()
    # By key, the `idempotency_key` and the claimed amount of the last attempt that waited.
    attempted: dict = field(default_factory=dict)
    claimed: dict = field(default_factory=dict)

    @property
    def awaits_resume(self):
        return any(asked.key is None for asked in self.asked)

    @property
    def should_be_ready(self):
        return self.has_news and self.status == "running" and not self.awaits_resume

    def let_drive(self, lease):
        assert self.status == "running", f"a {self.status} run was driven"
        assert not self.must_resume, "a run was driven after a stop without a resume"
        assert lease is None or lease == self.lease, "an ended lease was accepted"

    def leased(self, worker, lease):
        assert self.status == "running", f"a {self.status} run gave a lease"
        assert not self.awaits_resume, "a lease was given while a resume review was pending"
        self.lease = self.held[worker] = lease
        self.must_resume = self.has_news = False

    def waits(self, key, amount, review, idempotency_key):
        if all(asked.review_id != review.review_id for asked in self.asked):
            assert not self.forgotten(amount), "a person was asked about what was done already"
            self.void(key)
            self.attempted[key], self.claimed[key] = idempotency_key, amount
            if any(go.idempotency_key == idempotency_key and not go.overtaken for go in self.gos):
                self.remind(idempotency_key, key)
            needed = max(approvals_for(amount), 1)
            self.asked.append(Asked(review.review_id, review.digest, None, key, amount, needed))

    def saved(self, state, checkpoint_id=None):
        self.steps.append(Step(state, checkpoint_id, marks=self.marks, gos=len(self.gos)))

    def went_back(self, step):
        for go in self.gos[step.gos :]:
            go.gone_back_past = True
        self.marks = step.marks
        self.saved(step.state)

    def remind(self, idempotency_key, key):
        """The agent has claimed that action, under this key."""
        mark = object()
        for go in self.gos:
            if go.idempotency_key == idempotency_key:
                go.keys.add(key)
                if go.mark not in self.marks:
                    go.mark, go.overtaken = mark, False
        self.marks |= {mark}

    def forgotten(self, amount):
        """What may have happened with this amount, and must answer a claim for it."""
        return [
            go
            for go in self.gos
            if go.ok is not False and amount in go.amounts
            if go.mark not in self.marks and not go.overtaken
        ]

    def replayed(self, key, amount, action_id, ok):
        (go,) = [go for go in self.gos if go.action_id == action_id]
        assert go.ok is ok, "an action was answered with another outcome than it had"
        assert amount in go.amounts, "an action answered a claim with other parameters"
        assert key in go.keys or go in self.forgotten(amount), "an action answered one key too many"
        self.remind(go.idempotency_key, key)
        self.void(key)

    def released(self, key, claimed, go):
        amount, same = go.params.amount, [
            each for each in self.gos if each.idempotency_key == go.idempotency_key
        ]  # fmt: skip
        assert not self.is_fork, "a fork touched the world"
        assert key not in self.rejected, "a rejected key was released"
        assert all(each.ok is False for each in same), "an action was released twice"
        for earlier in self.gos:
            if key in earlier.keys and earlier.ok is not False:
                assert earlier.gone_back_past, "a key was released twice"
        if self.approved.get(key) != amount:
            assert not approvals_for(amount), "an action was released without its approval"
            assert not self.rejected, "a rejected name was released without approval"
            assert not self.forgotten(amount), "a forgotten action was repeated"
            assert not any(each.disputed for each in self.gos), "a disputed action was freed"
            if any(each.gone_back_past for each in self.gos):
                is_retry = any(each.gone_back_past and amount in each.amounts for each in same)
                assert is_retry, "after going back, something new went out without a person"
        amounts = {amount, self.claimed.get(key, claimed) if key in self.approved else claimed}
        self.void(key)
        for earlier in self.gos:
            earlier.overtaken |= earlier.mark not in self.marks
        keys = {key}.union(*(each.keys for each in same))
        self.gos.append(Go(go.action_id, go.idempotency_key, keys, amounts))
        if any(each.gone_back_past for each in same):
            self.gos[-1].gone_back_past = True
        self.remind(go.idempotency_key, key)

    def called_off(self, go):
        """Word that it happened voids the attempts that would repeat it."""
        for key in [*self.approved, *(asked.key for asked in self.asked if asked.key)]:
            if self.attempted[key] == go.idempotency_key or self.claimed[key] in go.amounts:
                self.void(key)

    def decided(self, asked, person, decision, amount, answer):
        assert self.rolling_back_to is None, "a review was decided before the rollback was done"
        if decision == "reject":
            self.close(asked)
            if asked.key:
                self.rejected[asked.key] = len(self.steps)
            else:
                self.halt("stopped")
            return
        assert person != asked.by, "someone approved their own request"
        if decision == "edit":
            asked.amount, asked.digest, asked.approvers = amount, answer.digest, set()
            asked.needed = max(asked.needed, approvals_for(amount))
        asked.approvers.add(person)
        enough = len(asked.approvers) >= asked.needed
        assert (answer.status == "approved") == enough, "the approvals were miscounted"
        if enough:
            self.close(asked)
            if asked.key:
                self.approved[asked.key] = asked.amount
            else:
                self.status = "running"

    def close(self, asked):
        self.asked.remove(asked)
        self.has_news = True

    def void(self, key):
        self.asked = [asked for asked in self.asked if asked.key != key]
        self.approved.pop(key, None)

    def void_all(self):
        self.voided |= self.approved
        self.asked, self.approved = [], {}

    def halt(self, status):
        self.void_all()
        self.status, self.lease, self.has_news = status, None, False
        self.must_resume = status == "stopped"

    def rolled_back(self):
        seq, self.rolling_back_to = self.rolling_back_to, None
        for step in self.steps[seq:]:
            step.superseded = True
        self.rejected = {key: at for key, at in self.rejected.items() if at < seq}
        self.went_back(self.steps[seq - 1])
