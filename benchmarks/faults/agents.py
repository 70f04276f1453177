"""Agents that use the real client, over a transport that notes what they send and hear."""

import hashlib
import json
import random
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import httpx

from benchmarks.faults.history import Told
from waypost_client import Action, ActionFailed, ActionRejected, Run, Unavailable, Waypost

SAVES_IN_A_RUN = 300
CASES_AT_ONCE = 2
# Makes a state large enough for the client to send its changes as differences.
INSTRUCTIONS = " ".join(f"Rule {number} holds." for number in range(700))
SAVES_FOR_EACH_BY_A_RIVAL = 10


class Witness(httpx.HTTPTransport):
    def __init__(self, told: Told) -> None:
        super().__init__(verify=False)
        self._told = told

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        path = request.url.path
        is_save = request.method == "POST" and path.endswith("/checkpoints")
        if is_save:
            run, sha256 = _run_and_hash(request.content.decode())
            self._told.sent[request.headers["Idempotency-Key"]] = [run, sha256]
        response = super().handle_request(request)
        response.read()
        if b'"state_difference":' in request.content:
            if response.is_success:
                self._told.differences.append("taken")
            elif response.is_client_error:
                self._told.differences.append(response.json()["code"])
        if response.status_code == httpx.codes.INTERNAL_SERVER_ERROR:
            self._told.surprises.append(f"500 from {request.method} {path}")
        elif response.status_code == httpx.codes.CREATED and is_save:
            heard = {name: response.json()[name] for name in ("checkpoint_id", "seq")}
            self._told.saves.append({**heard, "run": run, "sha256": sha256})
        elif response.status_code == httpx.codes.CREATED and path.endswith("/actions"):
            claimed = {"run_id": path.split("/")[-2], "name": json.loads(request.content)["name"]}
            self._told.gos.append({**response.json(), **claimed, "at": time.monotonic()})
        return response


def _run_and_hash(body: str) -> tuple[str, str]:
    fields = json.loads(body)
    if difference := fields.get("state_difference"):
        return fields["run"], difference["sha256"]
    start = body.index('"state":') + len('"state":')
    _, end = json.JSONDecoder().raw_decode(body, start)
    return fields["run"], hashlib.sha256(body[start:end].encode()).hexdigest()


def connect(port: int, key: str, told: Told) -> Waypost:
    return Waypost(f"http://127.0.0.1:{port}", key, transport=Witness(told))


class Saver:
    """Saves a growing state that never repeats.

    Now and then the `rival` saves in its place. The next difference then has a stale base.
    """

    def __init__(
        self, name: str, waypost: Waypost, seed: int, rival: Waypost | None = None
    ) -> None:
        self._name, self._waypost, self._rival = name, waypost, rival or waypost
        self._chance = random.Random(f"{seed} {name}")
        self._runs = 0
        self._notes: list[str] = []

    def turn(self) -> bool:
        """False if the client gave up."""
        if len(self._notes) == SAVES_IN_A_RUN:
            self._runs, self._notes = self._runs + 1, []
        self._notes.append(f"Zoë\0{self._chance.randbytes(100).hex()}")
        with suppress(Unavailable):
            client = self._waypost if len(self._notes) % SAVES_FOR_EACH_BY_A_RIVAL else self._rival
            client.save(self._name, [INSTRUCTIONS, *self._notes], run=f"{self._name}-{self._runs}")
            return True
        return False


class CaseWorker:
    """Drives refund cases, each with a refund that needs people and a message that does not."""

    def __init__(
        self, name: str, waypost: Waypost, seed: int, told: Told, unknown: SimpleQueue[Action]
    ) -> None:
        self._name, self._waypost, self._told, self._unknown = name, waypost, told, unknown
        self._chance = random.Random(f"{seed} {name}")
        self._amounts: dict[str, int] = {}
        self._open: list[str] = []

    def turn(self) -> None:
        if len(self._open) < CASES_AT_ONCE:
            self._open.append(f"{self._name}-{len(self._amounts)}")
            self._amounts[self._open[-1]] = self._chance.choice([40, 900, 7000])
        case = self._open.pop(0)
        if not self._drive(case):
            self._open.append(case)

    def start_over(self) -> None:
        """Take up every case again, as after a queue has delivered them all once more."""
        self._open = [case for case in self._amounts if not self._drive(case)]

    def clear_up(self) -> bool:
        """True once all its runs have finished. A rollback may have reopened any of them."""
        left = [run.name for run in self._waypost.runs(self._name) if run.status != "finished"]
        for case in left:
            self._drive(case)
        return not left

    def _drive(self, case: str) -> bool:
        with suppress(Unavailable):
            outcome = self._waypost.drive(
                self._refund, user_id=self._name, run=case, input=self._amounts[case]
            )
            if outcome.status == "failed":
                self._told.surprises.append(str(outcome))
            if outcome.status == "waiting" and not outcome.review:
                # Only now is it certain that this agent is not about to carry one of them out.
                for action in self._waypost.actions(outcome.run.run_id):
                    if action.status == "outcome_unknown":
                        self._unknown.put(action)
            return outcome.status in ("finished", "failed")
        return False

    def _refund(self, run: Run) -> None:
        run.step("Evidence pulled", lambda: self._chance.randbytes(500).hex())
        for name in ("refund", "notify"):
            with suppress(ActionRejected, ActionFailed):
                run.act(name, self._carry_out, {"amount": run.input})

    def _carry_out(self, params: Any, idempotency_key: str) -> str:
        self._told.deeds.append(idempotency_key)
        return "done"
