"""Back up under a workload, work on, lose the database, recover, and do every case again."""

import time
from contextlib import closing

from benchmarks.cluster import Installation, http_client
from benchmarks.faults.checker import check_recovery
from benchmarks.faults.crashes import SHARE_OF_ANSWERS_DROPPED, stop_and_read
from benchmarks.faults.history import Gap, Told
from benchmarks.faults.proxy import Proxy
from benchmarks.faults.workload import Workload, taking_turns
from benchmarks.nodes import Stuck, free_ports, wait_until


def run_recovery(target: Installation, releases: int, seed: int) -> list[str]:
    """Print the figures and return the findings. The gap lasts for that many releases."""
    target.bring_up()
    [port] = free_ports(1)
    with closing(Proxy(port, target.web_ports, seed)) as proxy:
        workload = Workload(port, target.key, seed)
        told = workload.told
        try:
            proxy.share_to_drop = SHARE_OF_ANSWERS_DROPPED
            first_save, revoked = _work_past_a_backup(target, workload, releases)
            proxy.share_to_drop = 0
            saves, seconds = len(told.saves), _lose_and_recover(target)
            ended_at = time.monotonic()
            target.bring_up()
            _try_revoked_key(port, revoked, told)
            workload.take_up_after_recovery()
            gap = Gap(first_save, saves, ended_at, state_ended_at=time.monotonic())
            workload.end_recovered_state()
            with taking_turns(workload.pauses, told):
                _await_releases(told, releases)
            workload.clear_up()
        except Stuck as stuck:
            return [str(stuck), *told.surprises]
    stored = stop_and_read(target, told)
    kept = {row["checkpoint_id"] for row in stored.checkpoints}
    lost = sum(save["checkpoint_id"] not in kept for save in told.saves)
    again = len(told.gos) - len({(go["run_id"], go["name"]) for go in told.gos})
    print(
        f"Saves: {first_save:,} before the backup, {saves - first_save:,} during and after it "
        f"({lost:,} lost), {len(told.saves) - saves:,} after the recovery",
        f"Recovery: {seconds:.0f} s",
        f"Actions: {sum(go['at'] < ended_at for go in told.gos):,} released before the loss, "
        f"{again:,} of them again",
        sep="\n",
    )
    if not again:
        told.surprises.append("no action was claimed again, so the run proves too little")
    return check_recovery(told, stored, gap)


def _work_past_a_backup(target: Installation, workload: Workload, releases: int) -> tuple[int, str]:
    """How many saves came before the backup, and a key that was revoked after it."""
    told, key = workload.told, target.inside("benchmarks.cast", "spare_key()")
    with taking_turns(workload.pauses, told):
        _await_releases(told, releases)
        first_save = len(told.saves)
        _command(target, "backup", "waypost.backup")
        target.inside("benchmarks.cast", "revoke_newest_key()")
        _await_releases(told, releases)
    return first_save, key


def _lose_and_recover(target: Installation) -> float:
    target.kill_servers()
    target.lose_database()
    began = time.monotonic()
    _command(target, "recover", "waypost.backup")
    return time.monotonic() - began


def _try_revoked_key(port: int, key: str, told: Told) -> None:
    with http_client(port) as http:
        answer = http.get("/api/v1/runs", headers={"Authorization": f"Bearer {key}"})
    if "was revoked" not in answer.text:
        told.surprises.append(f"a key that was revoked in the gap got {answer.status_code}")


def _await_releases(told: Told, count: int) -> None:
    enough = len(told.gos) + count
    wait_until(lambda: len(told.gos) >= enough, "actions to be released")


def _command(target: Installation, *arguments: str) -> None:
    if (done := target.waypost(*arguments)).returncode:
        raise Stuck(f"waypost {arguments[0]} failed: {done.stderr}")
