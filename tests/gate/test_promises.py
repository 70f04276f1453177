"""Two agents' workers and three people make calls in any order, and the five promises hold."""

import json
from collections import Counter
from random import Random

from django.db import transaction
from django.test import override_settings
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from audit.models import Entry
from checkpoints.models import Action, Checkpoint, Run
from tests.cast import Person, do_jobs
from tests.desk.queued import is_queued_for
from tests.gate.witness import Asked, Step, Witness
from tests.records.chains import chain_faults

SEED = 3
SETTINGS = settings(
    max_examples=7,
    stateful_step_count=100,
    deadline=None,
    database=None,
    # Shrinking takes many minutes, and the calls of a failure are printed anyway.
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
AMOUNTS = (10, 1000, 1000, 9000)
STATES = (b'{"n": %d,  "rate": 0.10}', b'[%d, "\\u0000\\ud83d"]', b"%d.50e0")
SHUT_OUT = ("run_stopped", "run_finished", "lease_lost", "resume_required")
MUST_BE_SEEN = [
    ("go", "approved"),
    ("go", "free"),
    ("go", "again by another key"),
    (200, "own key"),
    (200, "another key"),
    ("outcome_unknown", "another key"),
    ("waiting", "went_back"),
    ("settled", True, True),
    ("settled", True, False),
    ("settled", False, True),
    ("settled", False, False),
    ("claim", "action_rejected"),
    ("claim", "outcome_unknown"),
    ("claim", "lease_lost"),
    ("claim", "run_stopped"),
    ("claim", "dry_run"),
    ("approve", "four_eyes"),
    ("approve", "job_unfinished"),
    ("edit", 201),
    ("restore", "rolled_back"),
    ("retry", 200),
]


class Machine(RuleBasedStateMachine):
    """Each step makes one call. Calls that can succeed are likelier, so that runs get somewhere."""

    def __init__(self, agents, people, outsider, seen):
        super().__init__()
        self.agents, self.people, self.outsider, self.seen = agents, people, outsider, seen
        self.savepoint = transaction.savepoint()
        self.runs, self.dice = [], Random(SEED)
        for agent in agents:
            started = agent.start()
            run = Witness(agent, started.run_id, started.name, [Step(b'{"step": 1}')])
            run.leased(0, started.lease)
            self.runs.append(run)

    def teardown(self):
        try:
            for run in self.runs:
                self.check_history(run)
        finally:
            transaction.savepoint_rollback(self.savepoint)

    # Coins, since Hypothesis mixes the source code's constants into the numbers that it draws.
    @rule(coins=st.tuples(*[st.booleans()] * 8))
    def step(self, coins):
        dice = self.dice = Random(f"{self.dice.random()} {coins}")
        run = dice.choices(self.runs, [1 if each.is_fork else 6 for each in self.runs])[0]
        live, stopped = run.status == "running", run.status == "stopped"
        driven = live and run.lease is not None
        weights = {
            self.claim: (40 if run.approved else 22) if driven else 1.5,
            self.save: 4 if driven else 1,
            self.resume: 14 if live and not driven and not run.awaits_resume else 2,
            self.restore: 7 if live and any(step.superseded for step in run.steps) else 2,
            self.report: 10 if run.gos else 0,
            self.settle: 10 if any(go.disputed for go in run.gos) else 0,
            self.decide: (3 if run.rolling_back_to else 26) if run.asked else 0,
            self.ask: 12 if stopped and not run.asked else 1,
            self.withdraw: 1 if run.asked else 0,
            self.stop: 5 if run.approved else 0.7,
            self.roll_back: 12 if run.status == "finished" else 1.5 if live else 0.5,
            self.work: 12 if run.rolling_back_to else 0,
            self.finish: 1,
            self.retry: 16 if run.status == "failed" else 0.5,
            self.fork: 1 if len(self.runs) < 4 else 0,
            self.trespass: 1.5,
        }
        call = dice.choices(list(weights), list(weights.values()))[0]
        note(f"{call.__name__} on {run.agent.row.name}/{run.name}")
        call(run)
        if self.outcome not in SHUT_OUT:
            self.check_awake(run)

    # What is checked

    def call(self, what, send):
        """Everything is on the record, but a poll that finds nothing new."""
        before = Entry.objects.count()
        answer = send()
        outcome = self.outcome = getattr(answer, "code", answer.http)
        note(f"  {what}: {outcome}")
        self.seen[what, outcome] += 1
        assert answer.http < 500
        is_poll = (what, outcome) in [("resume", 202), ("restore", 202), ("ask", 200)]
        is_poll |= (what, outcome) == ("claim", 202)
        assert is_poll or Entry.objects.count() > before, f"{what} left no entry"
        return answer

    def check_awake(self, run):
        """No run sleeps: a worker sees it now, or a person does once patience has run out."""
        row = Run.objects.with_status_flags().select_related("tenant").get(id=run.run_id)
        assert (row.status, row.head_seq) == (run.status, len(run.steps))
        assert row.ready or not run.should_be_ready, "a run with news was not offered to workers"
        unreported = any(go.ok is None for go in run.gos)
        unfinished = run.status in ("running", "failed") and not row.ready
        if unreported or unfinished or run.asked:
            with override_settings(QUIET_AFTER_SECONDS=0):
                assert any(is_queued_for(person.row, row) for person in self.people), (
                    "a run is asleep where nobody sees it"
                )

    def check_history(self, run):
        """Saved means saved, history only grows, and the chain is whole."""
        rows = list(Checkpoint.objects.filter(run=run.run_id).order_by("seq"))
        assert [row.seq for row in rows] == list(range(1, len(run.steps) + 1))
        for row, step in zip(rows, run.steps, strict=True):
            assert step.checkpoint_id in (None, str(row.id))
            stored = self.people[0].client.get(f"/api/v1/checkpoints/{row.id}/state")
            assert stored.content == step.state, "a state did not come back byte for byte"
        assert chain_faults(rows[0].stream) == []

    # Choices

    def worker(self, run):
        """Mostly the one with the lease in force."""
        if run.lease and self.dice.random() < 0.85:
            return run.held.index(run.lease)
        return self.dice.randrange(2)

    def some_step(self, run):
        seq = self.dice.randint(1, len(run.steps))
        step = run.steps[seq - 1]
        step.checkpoint_id = str(Checkpoint.objects.get(run=run.run_id, seq=seq).id)
        return seq, step

    def post(self, what, caller, path, **body):
        return self.call(what, lambda: caller.post(path, **body))

    # The workers

    def save(self, run):
        lease = run.held[self.worker(run)]
        state = self.dice.choice(STATES) % len(run.steps)
        fields = json.dumps({"user_id": run.user_id, "run": run.name, "lease": lease})
        body = b'%s, "state": %s}' % (fields[:-1].encode(), state)
        saved = self.call("save", lambda: run.agent.send("POST", "checkpoints", body))
        if saved.http == 201:
            run.let_drive(lease)
            run.saved(state, saved.checkpoint_id)

    def resume(self, run):
        answer = self.post("resume", run.agent, "runs/resume", user_id=run.user_id, run=run.name)
        self.take_lease(run, answer)

    def restore(self, run):
        _, step = self.some_step(run)
        path = f"checkpoints/{step.checkpoint_id}/restore"
        answer = self.post("restore", run.agent, path, user_id=run.user_id)
        if answer.http == 200:
            assert not step.superseded, "the agent undid a rollback"
            if step.state != run.steps[-1].state:
                run.went_back(step)
                run.void_all()
            elif run.status == "running" and run.gos[step.gos :]:
                run.went_back(step)
        self.take_lease(run, answer)

    def take_lease(self, run, answer):
        if answer.http == 200:
            assert b'"state":' + run.steps[-1].state in answer.response.content
            if answer.lease:
                run.leased(self.dice.randrange(2), answer.lease)

    def claim(self, run):
        lease = run.held[self.worker(run)] or "none yet"
        key, amount = self.dice.choice("abcd"), self.dice.choice(AMOUNTS)
        if run.approved and self.dice.random() < 0.6:
            key, amount = self.dice.choice(list(run.approved.items()))
            amount = amount if self.dice.random() < 0.7 else self.dice.choice(AMOUNTS)
        elif (behind := [go for go in run.gos if go.gone_back_past]) and self.dice.random() < 0.6:
            # The same again, or nearly, by another path or under a key that was used.
            amount = self.dice.choice(sorted(self.dice.choice(behind).amounts) * 4 + [amount])
            key = self.dice.choice([key, f"path-{self.dice.randrange(1000)}"])
        elif run.voided and self.dice.random() < 0.5:
            key, amount = run.voided.popitem()
        elif key in run.last_amounts and self.dice.random() < 0.7:
            amount = run.last_amounts[key]
        body = {"lease": lease, "key": key, "name": "refund", "params": {"amount": amount}}
        known_keys = set().union(*(go.keys for go in run.gos))
        answer = self.post("claim", run.agent, f"runs/{run.run_id}/actions", **body)
        if answer.http < 300 or answer.code not in SHUT_OUT:
            run.let_drive(lease)
            run.has_news, run.last_amounts[key] = False, amount
        if answer.http == 201:
            self.seen["go", "approved" if key in run.approved else "free"] += 1
            as_asked = key in run.approved or answer.params.amount == amount
            assert as_asked, "something was released that was neither claimed nor approved"
            if any(go.idempotency_key == answer.idempotency_key for go in run.gos):
                self.seen["go", "again" if key in known_keys else "again by another key"] += 1
            run.released(key, amount, answer)
        elif answer.http == 202:
            action = Action.objects.get(id=answer.action_id)
            self.seen["waiting", action.ground] += 1
            run.waits(key, amount, answer.review, str(action.idempotency_key))
        elif not run.is_fork and self.outcome in (200, "outcome_unknown", "action_in_progress"):
            self.seen[self.outcome, "own key" if key in known_keys else "another key"] += 1
            run.replayed(key, amount, answer.action_id, True if answer.http == 200 else None)

    def report(self, run):
        unreported = [go for go in run.gos if go.ok is None]
        go = self.dice.choice(unreported if unreported and self.dice.random() < 0.7 else run.gos)
        caller = self.dice.choice([run.agent, run.agent, *self.people[:1]])
        ok = self.dice.random() < 0.5
        answer = self.post("report", caller, f"actions/{go.action_id}/result", ok=ok)
        if answer.http == 200:
            assert go.ok in (None, ok), "a recorded result was replaced"
            run.has_news |= go.ok is None and caller is not run.agent
            go.ok = ok
        elif answer.code == "result_differs":
            assert go.ok is not ok, "two reports that agree were a dispute"
            go.disputed = True
            if ok:
                run.called_off(go)

    def settle(self, run):
        go, ok = self.dice.choice([go for go in run.gos if go.disputed]), self.dice.random() < 0.5
        person = self.dice.choice(self.people)
        answer = self.call("settle", lambda: person.settle(go, ok)).expect(200)
        assert (answer.status, answer.disputed) == ("done" if ok else "failed", False)
        self.seen["settled", go.ok, ok] += 1
        if ok and not go.ok:
            run.called_off(go)
        run.has_news |= go.ok is not ok
        go.ok, go.disputed = ok, False

    def finish(self, run):
        outcome, lease = self.dice.choice(["failed"] * 3 + ["finished"]), run.held[self.worker(run)]
        path = f"runs/{run.run_id}/finish"
        if self.post("finish", run.agent, path, outcome=outcome, lease=lease).http == 200:
            run.let_drive(lease)
            run.halt(outcome)

    # Workers or people

    def ask(self, run):
        by_person = self.dice.random() < (0.9 if run.status == "stopped" else 0.2)
        caller = self.dice.choice(self.people) if by_person else run.agent
        answer = self.call("ask", lambda: caller.ask(run))
        if answer.http == 201:
            assert run.status == ("stopped" if by_person else "running")
            by = caller.row.username if by_person else None
            run.asked.append(Asked(answer.review_id, answer.digest, by))
            run.lease = None

    def withdraw(self, run):
        asked, caller = self.dice.choice(run.asked), self.dice.choice([run.agent, self.people[0]])
        if self.post("withdraw", caller, f"reviews/{asked.review_id}/withdrawal").http == 200:
            assert asked.by == (None if caller is run.agent else caller.row.username)
            run.close(asked)

    def retry(self, run):
        caller = self.dice.choice([run.agent, self.people[0]])
        if self.call("retry", lambda: caller.retry(run)).http == 200:
            run.retries += caller is run.agent
            assert (run.status, run.retries <= 3) == ("failed", True)
            run.status, run.has_news = "running", True

    def fork(self, run):
        (_, step), name = self.some_step(run), f"fork-{len(self.runs)}"
        caller = self.dice.choice([run.agent, self.people[0]])
        answer = self.call("fork", lambda: caller.fork(step, name))
        if answer.http == 201:
            assert caller is not run.agent or not (step.superseded or run.status == "stopped")
            fork = Witness(run.agent, answer.run_id, name, [Step(step.state)], is_fork=True)
            fork.has_news = True
            self.runs.append(fork)
            self.check_awake(fork)

    def trespass(self, run):
        """Nothing crosses a wall."""
        (stranger,) = [agent for agent in self.agents if agent is not run.agent]
        caller, (_, step) = self.dice.choice([stranger, self.outsider]), self.some_step(run)
        attempts = [
            lambda: caller.get(f"checkpoints/{step.checkpoint_id}"),
            lambda: caller.get(f"runs/{run.run_id}/actions"),
            lambda: caller.fork(step),
            lambda: caller.ask(run),
            *(lambda go=go: caller.report(go) for go in run.gos[-1:]),
        ]
        assert self.call("trespass", self.dice.choice(attempts)).http == 404, "a wall was crossed"

    # The people

    def decide(self, run):
        asked, person = self.dice.choice(run.asked), self.dice.choice(self.people)
        choices = ["approve"] * 7 + ["reject"] + (["edit"] * 2 if asked.key else [])
        decision, amount = self.dice.choice(choices), self.dice.choice(AMOUNTS)
        more = {"params": {"amount": amount}} if decision == "edit" else {}
        answer = self.call(decision, lambda: person.decide(asked, decision, reason="Why", **more))
        assert answer.http == 201 or answer.code in ("four_eyes", "job_unfinished")
        if answer.http == 201:
            run.decided(asked, person.row.username, decision, amount, answer)

    def stop(self, run):
        if self.call("stop", lambda: self.dice.choice(self.people).stop(run)).http == 200:
            run.halt("stopped")

    def roll_back(self, run):
        (seq, step), person = self.some_step(run), self.dice.choice(self.people)
        body = {"checkpoint_id": step.checkpoint_id, "reason": "Why"}
        body["acknowledge"] = [go.action_id for go in run.gos]
        self.post("rollback", person, f"runs/{run.run_id}/rollbacks", **body).expect(202)
        run.halt("stopped")
        (review,) = person.pending(run)
        run.asked = [Asked(review.review_id, review.digest, person.row.username)]
        run.rolling_back_to = seq

    def work(self, run):
        do_jobs()
        self.outcome = None
        for each in self.runs:
            if each.rolling_back_to:
                each.rolled_back()


def test_the_promises_hold_whatever_the_order_of_calls(
    tenant, refunds, agent, other_agent, colleague, third, outsider
):
    people = [Person(tenant, "reviewer-4", "reviewer", "reveal"), colleague, third]
    seen = Counter()

    @seed(SEED)
    def machine():
        return Machine([agent, other_agent], people, outsider, seen)

    run_state_machine_as_test(machine, settings=SETTINGS)

    # A machine that never gets this far proves nothing.
    assert [each for each in MUST_BE_SEEN if not seen[each]] == []
