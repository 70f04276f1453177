"""Agents and reviewers at work, each on a thread."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from benchmarks.cluster import ADMIN, REVIEWERS, TENANT
from benchmarks.faults.agents import CaseWorker, Saver, connect
from benchmarks.faults.checker import POLICY
from benchmarks.faults.graphs import GraphWorker
from benchmarks.faults.history import Told
from benchmarks.faults.officers import Eraser, Exporter
from benchmarks.faults.people import Person, Reviewer
from benchmarks.nodes import wait_until
from waypost_client import Action

Turn = Callable[[], object]


@contextmanager
def taking_turns(pauses: dict[Turn, float], told: Told) -> Iterator[None]:
    """Call each function again and again, with its pause in seconds, until the block ends."""
    enough = threading.Event()

    def work(turn: Turn, pause: float) -> None:
        while not enough.wait(pause):
            try:
                turn()
            except Exception:
                told.surprises.append(traceback.format_exc())

    threads = [threading.Thread(target=work, args=each, daemon=True) for each in pauses.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        enough.set()
    for thread in threads:
        thread.join()


class Workload:
    def __init__(self, port: int, key: str, seed: int) -> None:
        self.told = told = Told()
        self._unknown = unknown = SimpleQueue[Action]()
        waypost, rival = connect(port, key, told), connect(port, key, told)
        self._port, self._seed, self._waypost = port, seed, waypost
        self._graphs: list[GraphWorker] = []
        self._agents = [CaseWorker(f"cases-{n}", waypost, seed, told, unknown) for n in (1, 2, 3)]
        self._reviewers = [Reviewer(name, port, told, seed, unknown) for name in REVIEWERS]
        self.pauses: dict[Turn, float] = {
            **{Saver(f"notes-{n}", waypost, seed, rival).turn: 0.1 for n in (1, 2)},
            **{each.turn: 0.5 for each in self._agents},
            **{each.turn: 0.5 for each in self._reviewers},
        }
        self._set_policy(Person(ADMIN, port, told))

    def _set_policy(self, admin: Person) -> None:
        job = admin.call("PUT", f"tenants/{TENANT}/policy", rules=POLICY).json()["job_id"]
        self._reviewers[0].call("POST", f"jobs/{job}/approval").raise_for_status()
        self._reviewers[0].await_job(job)

    def add_graphs_exports_and_erasures(self, verifier_key: str) -> None:
        """A recovery's run leaves these out, since its checks cannot tell which of them it lost."""
        told, seed = self.told, self._seed
        self._graphs = [GraphWorker("graph", self._waypost, seed, told, self._unknown)]
        asker, approver = (Person(name, self._port, told) for name in REVIEWERS)
        exporter = Exporter(asker, verifier_key, seed)
        eraser = Eraser(asker, approver, exporter, self._waypost)
        self.pauses |= {self._graphs[0].turn: 0.5, exporter.turn: 3, eraser.turn: 0.5}

    def has_tried_everything(self) -> bool:
        told = self.told
        return all(
            [
                *(told.saves, told.gos, told.decisions, told.stops, any(told.jobs.values())),
                *(told.steps, told.tool_runs, told.packs, told.erasures),
                {"taken", "stale_base"} <= set(told.differences),
            ]
        )

    def take_up_after_recovery(self) -> None:
        """The agents come back first, while the policy frees nothing."""
        for reviewer in self._reviewers:
            reviewer.sign_in()
            reviewer.after_recovery = True
        for agent in self._agents:
            agent.start_over()

    def end_recovered_state(self) -> None:
        for reviewer in self._reviewers:
            page = reviewer.http.get("/recovery/").headers["Location"]
            if not reviewer.http.post(page, data={"reason": "Checked"}).is_redirect:
                self.told.surprises.append(f"{reviewer.name} could not end the recovered state")
        # Whoever was about to ask that a stopped run may go on was cut off by the recovery.
        for run in self._reviewers[0].rows("runs?status=stopped"):
            self._reviewers[0].call("POST", f"runs/{run['run_id']}/reviews", summary="It may go on")

    def clear_up(self) -> None:
        """With no more faults, everything that was begun must come to its end."""

        def is_clear() -> bool:
            for reviewer in self._reviewers:
                reviewer.turn(only_approve=True)
            finished = [agent.clear_up() for agent in self._agents]
            finished += [graph.clear_up() for graph in self._graphs]
            return all(finished) and self._jobs_have_ended()

        wait_until(is_clear, "every run and job to finish")

    def _jobs_have_ended(self) -> bool:
        rows = self._reviewers[0].rows
        return not (rows("jobs?status=queued") or rows("jobs?status=running"))
