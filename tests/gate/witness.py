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
    action_id: str
    key: str
    ok: bool | None = None


@dataclass
class Step:
    state: bytes
    checkpoint_id: str | None = None
    superseded: bool = False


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

    def waits(self, key, amount, review):
        if all(asked.review_id != review.review_id for asked in self.asked):
            self.void(key)
            needed = max(approvals_for(amount), 1)
            self.asked.append(Asked(review.review_id, review.digest, None, key, amount, needed))

    def released(self, key, amount, action_id):
        assert not self.is_fork, "a fork touched the world"
        assert key not in self.rejected, "a rejected key was released"
        earlier = [go for go in self.gos if go.key == key]
        assert all(go.ok is False for go in earlier), "an action was released twice"
        if approvals_for(amount) or self.rejected:
            assert self.approved.get(key) == amount, "an action was released without its approval"
        self.void(key)
        self.gos.append(Go(action_id, key))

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
        self.steps.append(Step(self.steps[seq - 1].state))
