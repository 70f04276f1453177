"""The made-up bank: its tenants, people and agents, and what those people do."""

from django.utils import timezone

from audit.actors import COMMAND_LINE
from checkpoints.content.parsing.values import dump
from checkpoints.control.queries.bulk import Filters
from checkpoints.control.services.bulk import BulkChange, request_bulk
from checkpoints.control.services.rollback import request_rollback
from checkpoints.gate.services.decisions import decide
from checkpoints.jobs.services.jobs import approve_job, run_job
from checkpoints.models import Job, Run
from checkpoints.policy.services.policy import propose_policy
from checkpoints.visibility.read_log import log_listing
from tenants.models import AgentKey, Person, Role, Tenant
from tenants.services.agents import authenticate_key, create_agent, create_key, note_use
from tenants.services.networks import save_network
from tenants.services.people import create_person, grant_roles
from tenants.services.teams import create_team
from tenants.services.tenants import create_tenant
from waypost.demo import PASSWORD, PEOPLE, chats, policies
from waypost.demo.cases import LENDING, SCRIPTS
from waypost.demo.chat_worker import ChatWorker
from waypost.demo.clock import Clock
from waypost.demo.scripts import Case, Record
from waypost.demo.worker import NO_MISHAP, Mishap, Worker


class Bank:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.retail = create_tenant("retail", name="Retail banking", actor=COMMAND_LINE)
        self.lending = create_tenant("lending", name="Retail lending", actor=COMMAND_LINE)
        self.people = {username: self._enrol(username) for username in PEOPLE}
        self.first, self.second = self.people["reviewer-1"], self.people["reviewer-2"]
        self.admin = self.people["admin-1"]
        self.keys = {agent: self._deploy(agent) for agent in (*SCRIPTS, chats.AGENT)}
        peers = [self.keys[name].agent_id for name in ("fraud-triage", "dispute-resolver")]
        save_network(self.retail, None, actor=self.admin, name="Card cases", agents=peers)
        both = [self.first.id, self.second.id]
        create_team(self.retail, policies.FRAUD_DESK, actor=self.admin, members=both)
        create_team(self.retail, policies.SENIORS, actor=self.admin, members=[self.first.id])

    def _enrol(self, username: str) -> Person:
        person = create_person(username, PASSWORD, actor=COMMAND_LINE, time_zone="Europe/Berlin")
        roles = [Role(name) for name in PEOPLE[username][0]]
        for tenant in (self.retail, self.lending):
            grant_roles(person, tenant, roles, actor=COMMAND_LINE)
        return person

    def _deploy(self, name: str) -> AgentKey:
        tenant = self.lending if SCRIPTS.get(name) in LENDING else self.retail
        agent = create_agent(tenant, name, actor=self.admin)
        return authenticate_key(create_key(agent, actor=self.admin))

    def worker(self, agent: str, mishap: Mishap = NO_MISHAP) -> Worker:
        note_use(self.keys[agent])
        return Worker(SCRIPTS[agent], self.keys[agent], self.clock.pause, mishap)

    def chat_worker(self) -> ChatWorker:
        note_use(self.keys[chats.AGENT])
        return ChatWorker(self.keys[chats.AGENT], self.clock.pause)

    def start(self, case: Case, mishap: Mishap = NO_MISHAP) -> Run:
        return self.worker(case.script.agent, mishap).start(case)

    def carry_on(self, run: Run, mishap: Mishap = NO_MISHAP) -> None:
        self.clock.pause()
        self.worker(run.agent.name, mishap).carry_on(run)

    def decide(
        self,
        run: Run,
        person: Person,
        decision: str = "approve",
        reason: str = "",
        *,
        answer: str = "",
        params: bytes | None = None,
    ) -> None:
        review = run.reviews.pending().get()
        log_listing([review], "the queue", actor=person)
        decide(
            review,
            actor=person,
            decision=decision,
            digest=review.digest,
            reason=reason,
            answer=answer,
            params=params,
        )

    def roll_back(self, run: Run, person: Person, *, to: int, reason: str) -> None:
        target = run.checkpoints.get(seq=to)
        self._do(request_rollback(run, actor=person, checkpoint_id=target.id, reason=reason))

    def propose(self, tenant: Tenant, rules: list[Record], reason: str) -> Job:
        return propose_policy(tenant, actor=self.admin, rules=dump(rules), reason=reason)

    def ask_for_many(self, filters: Filters, *, roll_back: bool, reason: str) -> Job:
        change = BulkChange(self.keys[str(filters.agent)].agent.tenant, roll_back, filters)
        return request_bulk(change, actor=self.second, previewed_at=timezone.now(), reason=reason)

    def approve(self, job: Job, *, resume: bool = False) -> None:
        self._do(approve_job(job, actor=self.first, resume=resume))

    def _do(self, job: Job) -> None:
        """Call the job's task directly, since a Celery worker would not share the fake clock."""
        self.clock.pause()
        run_job(str(job.id))
