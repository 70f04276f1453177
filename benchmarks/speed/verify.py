"""`verify_log` on a log that is ten times as long as another. All of both is real and sealed."""

from collections import defaultdict
from collections.abc import Iterator

from benchmarks.cluster import TENANT
from benchmarks.speed.bench import Bench
from benchmarks.speed.databases import Database, new_database
from benchmarks.speed.figures import Figure

# A fifth of the 16 times that it took at 1,550 entries a second.
_MOST_TIMES_BARE = 3.2


def measure(bench: Bench) -> Iterator[Figure]:
    runs = bench.sized(200, 1)
    seconds, megabytes = defaultdict(list), defaultdict(list)
    with new_database(bench.cluster, "short") as short:
        few = _fill(short, range(runs))
        with new_database(bench.cluster, "long", like=short) as long:
            many = _fill(long, range(runs, runs * 10))
            for database in [short, long] * bench.sized(3, 1):
                taken, peak = database.inside("benchmarks.speed.verifying", f"verify({TENANT!r})")
                seconds[database].append(taken)
                megabytes[database].append(peak)
            bare = [
                long.inside("benchmarks.speed.verifying", "bare_hashing()") for _ in seconds[long]
            ]
            daily = long.inside("benchmarks.speed.verifying", f"daily({TENANT!r})")
    work, peer = f"`verify_log` of {many:,} entries", f"{few:,} entries"
    yield Figure(work, seconds[long], peer, seconds[short], "s", at_most=11)
    yield Figure("The same", seconds[long], "bare hashing", bare, "s", at_most=_MOST_TIMES_BARE)
    yield Figure("Its peak memory", megabytes[long], peer, megabytes[short], "MB", at_most=1.1)
    # A seventh of the work, on one core in place of two.
    yield Figure("Its daily check", [daily], "a full one", seconds[long], "s", at_most=0.4)


def _fill(database: Database, cases: range) -> int:
    entries: int = database.inside("benchmarks.speed.casework", f"work_and_seal({cases})")
    database.settle()
    return entries
