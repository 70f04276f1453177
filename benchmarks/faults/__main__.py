import argparse
import shutil
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.faults.cluster import Cluster
from benchmarks.faults.crashes import run_crashes
from benchmarks.faults.oversize import run_oversize

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def interrupt(*signal_and_frame: object) -> None:
    """Unwind, which stops the nodes. A second signal must not cut that short."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit("Interrupted.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make faults", description="See docs/faults.md.")
    parser.add_argument("--kills", type=int, default=200, help="at least; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--only", choices=["crashes", "oversize"], help="default: both")
    options = parser.parse_args()
    for number in ENDING_SIGNALS:
        signal.signal(number, interrupt)

    folder = Path(tempfile.mkdtemp(prefix="waypost-faults-"))
    print(f"Seed {options.seed}. Logs are in {folder}, and stay if something is found.", flush=True)
    findings = []
    with closing(Cluster(folder)) as cluster:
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
