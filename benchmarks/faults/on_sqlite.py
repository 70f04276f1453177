"""Faults for `waypost up` on SQLite. Its own supervisor starts the children again."""

import itertools
import random
import secrets
import signal
import sqlite3
import time
from contextlib import closing, suppress

from benchmarks.cluster import Embedded, http_client
from benchmarks.faults.saboteur import FULL, Processes, Saboteur
from benchmarks.nodes import have_ended, send, wait_until

# One of these ends each volley. The supervisor waits ever longer before it starts a child that
# keeps dying, and forgets that when it is killed itself.
LAST_IN_A_VOLLEY = ("worker", "beat", "up")
LONGEST_PAUSE_SECONDS = 0.6


class EmbeddedSaboteur(Saboteur):
    _target: Embedded

    def _web_processes(self) -> Processes:
        return self._child("web")

    def _child(self, kind: str) -> Processes:
        wait_until(lambda: self._target.child(kind), f"the supervisor to start the {kind}")
        return self._target.child(kind)

    def _kill_each(self) -> None:
        for last in LAST_IN_A_VOLLEY:
            self._volley(last)

    def _keep_killing(self, kills: int) -> None:
        endings = itertools.cycle(LAST_IN_A_VOLLEY)
        while len(self.kills) < kills:
            self._volley(next(endings))

    def _volley(self, last: str) -> None:
        """Several kills among processes that are all at work, which then start side by side."""
        chance = random.Random(f"{self._seed} {len(self.kills)}")
        for kind in [*chance.sample(["web", "lane", "lane", "lane"], 4), last]:
            time.sleep(chance.uniform(0, LONGEST_PAUSE_SECONDS))
            if kind == "lane":
                self._kill_a_lane(self._child("worker"), chance)
            else:
                self._kill(kind)
        self._await_work()
        self._await_a_seal()

    def _kill(self, kind: str) -> None:
        if kind == "up":
            self._expect(self._target.up.kill(), "the supervisor ended by itself")
            self._target.bring_up()
        else:
            doomed = self._child(kind)
            send(signal.SIGKILL, doomed)
            wait_until(lambda: have_ended(doomed), f"the {kind} to go", pause=0.02)
        self._note_kill(kind)

    def _freeze(self, kind: str) -> None:
        """It stays frozen, with the write lock, until the supervisor ends it."""
        frozen = self._child(kind)
        with self._frozen(frozen, self._is_locked) as began:
            wait_until(lambda: have_ended(frozen), f"the supervisor to end the frozen {kind}")
        seconds = time.monotonic() - began
        self._await_work()
        self.freezes.append(
            f"{kind}: ended after {seconds:.0f} s, "
            f"and saves were taken again after {time.monotonic() - began:.0f} s"
        )
        self._await_a_seal()

    def _is_locked(self) -> bool:
        """For longer than a process that runs would keep the lock."""
        with closing(sqlite3.connect(self._target.database, timeout=0)) as database:
            deadline = time.monotonic() + 3
            while time.monotonic() < deadline:
                with suppress(sqlite3.OperationalError):
                    database.execute("BEGIN IMMEDIATE")
                    return False
                time.sleep(0.005)
        return True

    def _try_saving_while_full(self) -> None:
        # More than the write-ahead log may still have room for.
        body = {"user_id": "large", "state": secrets.token_urlsafe(6_000_000)}
        headers = {"Authorization": f"Bearer {self._target.key}"}
        with http_client(self._target.web_ports[0]) as http:
            answer = http.post("/api/v1/checkpoints", json=body, headers=headers)
        self._expect(
            answer.status_code == 503 and FULL in answer.text,
            f"a save on a full disk got {answer.status_code}: {answer.text[:200]}",
        )
