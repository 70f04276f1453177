"""Find a process that stands still while it holds one of SQLite's locks.

PostgreSQL ends such a session. SQLite's locks end only with their process. This reads Linux's
/proc, and finds nothing on other systems.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# Less than writers wait for the lock, so that their requests still succeed.
STILL_SECONDS = 10


class LockWatch:
    def __init__(self, databases: Sequence[Path]) -> None:
        self._databases = databases
        self._looks: Counter[tuple[int, str]] = Counter()

    def look(self) -> list[int]:
        """Call this once a second. Returns the ids of lock holders that just reached the idle
        limit."""
        seen = [(pid, _processor_time(pid)) for pid in self._holders()]
        self._looks = Counter({each: self._looks[each] + 1 for each in seen})
        return [pid for (pid, _), looks in self._looks.items() if looks == STILL_SECONDS]

    def _holders(self) -> set[int]:
        blocking = set()
        for database in self._databases:
            # Without a write-ahead log, a reader keeps writers out too.
            readers_block = not Path(f"{database}-wal").exists()
            for file in (
                database,
                Path(f"{database}-shm"),
                *database.parent.glob(f"{database.name}.*.lock"),
            ):
                with suppress(OSError):
                    inode = str(file.stat().st_ino)
                    blocking.add(("WRITE", inode))
                    if readers_block and file == database:
                        blocking.add(("READ", inode))
        holders = set()
        with suppress(OSError):
            # As in "1: POSIX ADVISORY WRITE 4711 08:01:1234 120 120". A waiter's line has an arrow.
            for line in Path("/proc/locks").read_text().splitlines():
                _, _, _, kind, pid, where, *_ = line.split()
                if "->" not in line and (kind, where.rpartition(":")[2]) in blocking:
                    holders.add(int(pid))
        return holders


def _processor_time(pid: int) -> str:
    with suppress(OSError):
        after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return " ".join(after_name[11:13])
    return ""
