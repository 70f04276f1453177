"""People who sign in and use the API: they decide, stop, roll back and settle unknown outcomes."""

import itertools
import random
import time
import uuid
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import httpx

from benchmarks.cluster import signed_in
from benchmarks.faults.history import Row, Told
from benchmarks.nodes import wait_until
from waypost_client import Action

MOVES = ["roll back", "stop", "edit", "reject", *["approve"] * 5]


class Person:
    def __init__(self, name: str, port: int, told: Told) -> None:
        self.name, self.told = name, told
        self._port = port
        self.sign_in()

    def sign_in(self) -> None:
        self.http = signed_in(self.name, self._port)

    def call(self, method: str, path: str, **body: Any) -> httpx.Response:
        """Repeat the request until it gets a yes or a no."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        answers: list[httpx.Response] = []

        def is_answered() -> bool:
            with suppress(httpx.TransportError):
                url = f"/api/v1/{path}"
                answers[:] = [self.http.request(method, url, json=body or None, headers=headers)]
                if answers[0].status_code not in (200, 201, 202, 403, 409, 410, 503):
                    self.told.surprises.append(f"{answers[0].status_code} from {method} {path}")
                return answers[0].status_code != httpx.codes.SERVICE_UNAVAILABLE
            return False

        wait_until(is_answered, f"an answer to {method} {path}")
        return answers[0]

    def await_job(self, job_id: str) -> Row:
        self.told.jobs[job_id] = ""
        job: Row = {}

        def has_ended() -> bool:
            job.update(self.call("GET", f"jobs/{job_id}").raise_for_status().json())
            return job["status"] in ("done", "failed", "cancelled")

        wait_until(has_ended, f"job {job_id} to end", pause=0.5)
        return job

    def rows(self, path: str) -> list[Row]:
        rows: list[Row] = self.call("GET", path).raise_for_status().json()["results"]
        return rows


class Reviewer(Person):
    def __init__(
        self, name: str, port: int, told: Told, seed: int, unknown: SimpleQueue[Action]
    ) -> None:
        super().__init__(name, port, told)
        self._chance = random.Random(f"{seed} {name}")
        self._moves = itertools.cycle(self._chance.sample(MOVES, len(MOVES)))
        self._unknown = unknown
        self.after_recovery = False

    def turn(self, *, only_approve: bool = False) -> None:
        with suppress(Empty):
            self._settle(self._unknown.get_nowait())
        for review in self.rows("reviews?status=pending"):
            # After a colleague's edit, an earlier approval has to be given again.
            standing = [each for each in review["decisions"] if each["digest"] == review["digest"]]
            if self.name in {review["asked_by"], *(each["by"] for each in standing)}:
                continue
            move = "approve" if only_approve or not review["action"] else next(self._moves)
            if move == "stop":
                self._stop(review["run_id"])
            elif move == "roll back":
                self._roll_back(review["run_id"])
            else:
                self._decide(review, move)

    def _decide(self, review: Row, decision: str) -> None:
        action = review["action"] or {"action_id": None, "params": None}
        edit = {"params": {"amount": action["params"]["amount"] - 1}} if decision == "edit" else {}
        made = {
            "review_id": review["review_id"],
            "person": self.name,
            "decision": decision,
            "action_id": action["action_id"],
            "params": edit.get("params", action["params"]),
            "warned": self.after_recovery and self._is_warned(review),
            "at": time.monotonic(),
        }
        body = {"decision": decision, "digest": review["digest"], "reason": "Checked", **edit}
        if self.call("POST", f"reviews/{review['review_id']}/decisions", **body).is_success:
            self.told.decisions.append(made)

    def _is_warned(self, review: Row) -> bool:
        return bool(self.call("GET", f"reviews/{review['review_id']}").json()["released_in_gap"])

    def _stop(self, run_id: str) -> None:
        if self.call("POST", f"runs/{run_id}/stop", reason="Hold on").is_success:
            self.told.stops.append(run_id)
            self.call("POST", f"runs/{run_id}/reviews", summary="It may go on")

    def _roll_back(self, run_id: str) -> None:
        target = self._chance.choice(self.rows(f"checkpoints?run_id={run_id}"))["checkpoint_id"]
        ledger = self.rows(f"runs/{run_id}/actions")
        done = [action["action_id"] for action in ledger if action["released_at"]]
        body = {"checkpoint_id": target, "reason": "Do it again", "acknowledge": done}
        if (answer := self.call("POST", f"runs/{run_id}/rollbacks", **body)).is_success:
            self.told.jobs[answer.json()["job_id"]] = target

    def _settle(self, action: Action) -> None:
        """Look in the other system, and record what happened."""
        happened = any(go["action_id"] == action.action_id for go in self.told.gos)
        report = {"result": "done"} if happened else {"error": "It never arrived"}
        self.call("POST", f"actions/{action.action_id}/result", ok=happened, **report)
