import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.nodes import unwind_on_signals
from benchmarks.speed import (
    diff,
    erasure,
    graph_chats,
    graphs,
    grounds,
    lanes,
    large_documents,
    memory,
    packs,
    policy,
    replays,
    saves,
    scale,
    search,
    throughput,
    verify,
)
from benchmarks.speed.bench import Bench, open_bench
from benchmarks.speed.figures import HEADING, Figure

PARTS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "saves": saves.measure,
    "restores": saves.measure_restores,
    "chat": graph_chats.measure,
    "langgraph": graphs.measure,
    "throughput": throughput.measure,
    "diff": diff.measure,
    "grounds": grounds.measure,
    "policy": policy.measure,
    "scale": scale.measure,
    "erasure": erasure.measure_on_postgres,
    "erasure-sqlite": erasure.measure_on_sqlite,
    "erasure-busy": erasure.measure_busy_file,
    "search": search.measure,
    "replays": replays.measure,
    "memory": memory.measure,
    "packs": packs.measure,
    "verify": verify.measure,
    "queue": large_documents.measure_queue,
    "ledger": large_documents.measure_ledger,
    "rollbacks": lanes.measure_rollbacks,
    "large": lanes.measure_large_saves,
    "idle": lanes.measure_idle,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description="See docs/performance.md.")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    options = parser.parse_args()
    unwind_on_signals()

    missed = 0
    with (
        tempfile.TemporaryDirectory(prefix="waypost-bench-") as folder,
        open_bench(Path(folder), quick=options.quick) as bench,
    ):
        print(HEADING, flush=True)
        for name in options.only:
            for figure in PARTS[name](bench):
                print(figure.row, flush=True)
                missed += figure.missed
    if options.quick:
        return 0
    print(f"\nTargets missed: {missed}")
    return int(bool(missed))


sys.exit(main())
