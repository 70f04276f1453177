import argparse
import shutil
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.cluster import Cluster, Embedded
from benchmarks.faults.crashes import BRISK, run_crashes
from benchmarks.faults.oversize import run_oversize
from benchmarks.faults.recovery import run_recovery
from benchmarks.nodes import unwind_on_signals
from benchmarks.small_disk import CannotMount, SmallDisk

DATABASES: dict[str, type[Cluster | Embedded]] = {"postgres": Cluster, "sqlite": Embedded}
PARTS = ("crashes", "recovery", "oversize")
DISK_MEGABYTES = 512


def main() -> int:
    parser = argparse.ArgumentParser(prog="make faults", description="See docs/faults.md.")
    parser.add_argument("--kills", type=int, default=200, help="at least; default: %(default)s")
    parser.add_argument(
        "--releases", type=int, default=30, help="in a recovery's gap; default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--only", choices=PARTS, help="default: all")
    parser.add_argument("--database", choices=DATABASES, help="default: both")
    options = parser.parse_args()
    unwind_on_signals()

    folder = Path(tempfile.mkdtemp(prefix="waypost-faults-"))
    # PostgreSQL may run as another user.
    folder.chmod(0o711)
    print(f"Seed {options.seed}. Logs are in {folder}, and stay if something is found.", flush=True)
    findings = []
    for database in [options.database] if options.database else DATABASES:
        for part in [options.only] if options.only else PARTS:
            print(f"\n== {part.capitalize()} on {database}", flush=True)
            found = _run(part, database, folder / f"{part}-{database}", options)
            findings += [f"{part} on {database}: {finding}" for finding in found]
    print(*findings[:50], f"Findings: {len(findings)}", sep="\n")
    if not findings:
        shutil.rmtree(folder)
    return int(bool(findings))


def _run(part: str, database: str, folder: Path, options: argparse.Namespace) -> list[str]:
    """On an installation of its own."""
    folder.mkdir()
    with ExitStack() as stack:
        disk = None
        if part == "crashes":
            try:
                disk = stack.enter_context(closing(SmallDisk(folder / "data", DISK_MEGABYTES)))
            except CannotMount as refusal:
                print(f"The full data folder is left out, since it needs a tmpfs: {refusal}")
        target = DATABASES[database](folder, **BRISK)
        stack.callback(target.close)
        target.install()
        if part == "crashes":
            return run_crashes(target, disk, options.kills, options.seed)
        if part == "recovery":
            return run_recovery(target, options.releases, options.seed)
        return run_oversize(target)


sys.exit(main())
