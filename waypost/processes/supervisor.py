"""Keep child processes running, and leave none behind, however the supervisor itself ends."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from waypost.processes.frozen import STILL_SECONDS, LockWatch

TICK_SECONDS = 0.05
# Once all is up, there is only a child's death or a signal to notice.
IDLE_TICK_SECONDS = 0.25
FIRST_DELAY_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 30
# A child that lived this long was healthy, so its next restart is quick again.
STEADY_SECONDS = 30
GRACE_SECONDS = 8

# Leads a child's process group and waits on a pipe from the supervisor. The kernel closes that
# pipe even after a SIGKILL, and the guard then takes the whole group with it.
GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]


def _say(words: str) -> None:
    # The output may go to a disk that is full, which must not end the supervisor.
    with suppress(OSError):
        print(words, file=sys.stderr)


class Child:
    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name = name
        self._command = command
        self._environment = environment
        self._delay = FIRST_DELAY_SECONDS
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)  # noqa: S603
        self._process = subprocess.Popen(  # noqa: S603
            self._command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            process_group=self._guard.pid,
        )
        self._started_at = time.monotonic()
        self._restart_at = None

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self._restart_at is not None:
            if now >= self._restart_at:
                self._start()
        elif (code := self._process.poll()) is not None:
            self.kill()
            if now - self._started_at >= STEADY_SECONDS:
                self._delay = FIRST_DELAY_SECONDS
            ending = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            _say(f"The {self.name} {ending}. Restarting in {self._delay:g} s.")
            self._restart_at = now + self._delay
            self._delay = min(2 * self._delay, LONGEST_DELAY_SECONDS)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def includes(self, pid: int) -> bool:
        with suppress(ProcessLookupError):
            return self.running and os.getpgid(pid) == self._guard.pid
        return False

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        """End the child and all that it started."""
        # Until the guard is reaped, no other process can be given the group's id.
        if self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self._process.wait()


class Supervisor:
    """Leaving the `with` block stops every child. A second signal cuts their grace short."""

    def __init__(self, sqlite_files: Sequence[Path] = ()) -> None:
        self._locks = LockWatch(sqlite_files)
        self._next_look = 0.0
        self._children: list[Child] = []
        self._signals = 0

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._count_signal)
        return self

    def _count_signal(self, *signal_and_frame: object) -> None:
        self._signals += 1

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._children.append(Child(name, command, environment))

    def watch(self, until: Callable[[], bool] | None = None) -> bool:
        """Restart children that die. True once `until` holds, False once told to stop."""
        while not self._signals:
            if until and until():
                return True
            for child in self._children:
                child.keep_alive()
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + 1
                self._end_frozen_lock_holders()
            time.sleep(TICK_SECONDS if until else IDLE_TICK_SECONDS)
        return False

    def _end_frozen_lock_holders(self) -> None:
        trouble = f"stands still, and has kept others out of the database for {STILL_SECONDS} s."
        for pid in self._locks.look():
            if child := next((each for each in self._children if each.includes(pid)), None):
                _say(f"The {child.name} {trouble}")
                child.kill()
            else:
                _say(f"Process {pid} {trouble} Let it go on, or end it.")

    def __exit__(self, *exception: object) -> None:
        for child in self._children:
            child.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while any(child.running for child in self._children):
            if self._signals > 1 or time.monotonic() > deadline:
                break
            time.sleep(TICK_SECONDS)
        for child in self._children:
            child.kill()
