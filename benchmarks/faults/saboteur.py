"""The faults that are the same for both kinds of installation."""

import random
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from benchmarks.cluster import Installation, http_client
from benchmarks.faults.history import Told
from benchmarks.faults.proxy import Proxy
from benchmarks.nodes import have_ended, send, wait_until
from benchmarks.small_disk import SmallDisk

FULL_FOR_SECONDS = 6
FULL = "The disk of the data folder is full"
KILLS_FOR_EACH_ROUND = 250
KILLS_FOR_EACH_REPORT = 20

Processes = list[psutil.Process]


class Saboteur(ABC):
    def __init__(
        self, target: Installation, disk: SmallDisk | None, proxy: Proxy, told: Told, seed: int
    ) -> None:
        self._target, self._disk, self._proxy = target, disk, proxy
        self._told, self._seed = told, seed
        self.kills: list[str] = []
        self.exits: list[str] = []
        self.full_disks: list[str] = []
        self.freezes: list[str] = []
        self._began, self._goal = time.monotonic(), 0

    def strike_until(self, kills: int) -> None:
        """Each round has every kind of fault once, and then kills."""
        self._goal = kills
        while len(self.kills) < kills:
            enough = min(len(self.kills) + KILLS_FOR_EACH_ROUND, kills)
            self._await_work()
            self._kill_each()
            for kind in ("web", "worker"):
                self._await_work()
                self._freeze(kind)
            self._fill_data_folder()
            self._keep_killing(enough)
            self._target.bring_up()

    @abstractmethod
    def _web_processes(self) -> Processes: ...

    @abstractmethod
    def _kill_each(self) -> None: ...

    @abstractmethod
    def _keep_killing(self, kills: int) -> None: ...

    @abstractmethod
    def _freeze(self, kind: str) -> None: ...

    @abstractmethod
    def _try_saving_while_full(self) -> None: ...

    def _note_kill(self, kind: str) -> None:
        self.kills.append(kind)
        if len(self.kills) % KILLS_FOR_EACH_REPORT == 0:
            print(self._progress(), flush=True)

    def _progress(self) -> str:
        told, kills, minutes = self._told, len(self.kills), (time.monotonic() - self._began) / 60
        left = minutes / kills * max(self._goal - kills, 0)
        return (
            f"{kills:,} of {self._goal:,} kills in {minutes:.1f} min, about {left:.0f} min to go: "
            f"{len(told.saves):,} saves, {told.differences.count('stale_base'):,} on a stale base, "
            f"{len(told.steps):,} graph steps, {len(told.packs):,} packs, "
            f"{len(told.erasures):,} erasures, {len(told.surprises):,} surprises"
        )

    def _kill_a_lane(self, worker: Processes, chance: random.Random) -> None:
        """The worker forks it again. It has none while it is starting itself."""
        with suppress(psutil.NoSuchProcess):
            if lanes := worker[0].children() if worker else []:
                lane = chance.choice(lanes)
                doomed = [lane, *lane.children()]
                if not have_ended([lane]):
                    send(signal.SIGKILL, doomed)
                    wait_until(lambda: have_ended(doomed), "a lane to go", pause=0.02)
                    self._note_kill("lane")

    def _expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self._told.surprises.append(otherwise)

    def _await_work(self) -> None:
        """A fault proves little unless clients are being served when it lands."""
        enough = len(self._told.saves) + 3
        wait_until(lambda: len(self._told.saves) >= enough, "saves to be taken again")

    def _await_a_seal(self) -> None:
        """That takes beat, the broker, a worker and the seals folder."""
        before = len(self._seal_sizes())
        wait_until(lambda: len(self._seal_sizes()) > before, "sealing to go on")

    def _seal_sizes(self) -> list[int]:
        return [seal.stat().st_size for seal in self._target.data_dir.glob("seals/*/*/*/*.seal")]

    @contextmanager
    def _frozen(self, processes: Processes, holds_a_lock: Callable[[], object]) -> Iterator[float]:
        """Stop them again and again, until they are caught in a write. Yields when that was."""
        stopped_at = 0.0

        def is_caught() -> bool:
            nonlocal stopped_at
            send(signal.SIGSTOP, processes)
            stopped_at = time.monotonic()
            if holds_a_lock():
                return True
            send(signal.SIGCONT, processes)
            return False

        try:
            wait_until(is_caught, "a freeze inside a transaction", pause=0.01)
            yield stopped_at
        finally:
            send(signal.SIGCONT, processes)

    def _fill_data_folder(self) -> None:
        if not self._disk:
            return
        self._await_work()
        web = self._web_processes()
        with self._disk.full():
            for port in self._target.web_ports:
                with http_client(port) as http:
                    self._expect(FULL in http.get("/readyz").text, "/readyz missed a full disk")
                    self._expect(http.get("/healthz").is_success, "/healthz failed on a full disk")
            self._try_saving_while_full()
            time.sleep(FULL_FOR_SECONDS)
        self._expect(not any(have_ended([each]) for each in web), "a full disk ended a web node")
        self.full_disks.append("data folder")
        self._target.bring_up()
        self._await_work()
        self._await_a_seal()
