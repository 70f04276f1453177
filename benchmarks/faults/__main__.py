import argparse
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.cluster import Cluster
from benchmarks.faults.crashes import BRISK, run_crashes
from benchmarks.faults.oversize import run_oversize
from benchmarks.nodes import unwind_on_signals


def main() -> int:
    parser = argparse.ArgumentParser(prog="make faults", description="See docs/faults.md.")
    parser.add_argument("--kills", type=int, default=200, help="at least; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--only", choices=["crashes", "oversize"], help="default: both")
    options = parser.parse_args()
    unwind_on_signals()

    folder = Path(tempfile.mkdtemp(prefix="waypost-faults-"))
    print(f"Seed {options.seed}. Logs are in {folder}, and stay if something is found.", flush=True)
    findings = []
    with closing(Cluster(folder, **BRISK)) as cluster:
        cluster.install()
        if options.only != "oversize":
            findings += run_crashes(cluster, options.kills, options.seed)
        if options.only != "crashes":
            findings += run_oversize(cluster)
    print(*findings[:50], f"Findings: {len(findings)}", sep="\n")
    if not findings:
        shutil.rmtree(folder)
    return int(bool(findings))


sys.exit(main())
