import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.db import connection, transaction
from django.utils import timezone

from audit.actors import COMMAND_LINE
from audit.models import Entry, Leaf, Stream
from audit.seals import folder, trees
from audit.seals.sealing import CannotSeal, seal_now, start_origin
from tests.cast import Agent
from tests.records.story import command, damage, lost_afterwards
from tests.records.threads import in_thread


def test_a_log_is_sealed_when_it_grew_and_otherwise_each_hour(tenant, agent, run, seals_dir):
    first = seal_now(tenant.log)
    assert seal_now(tenant.log) == first

    agent.save(run, 2)
    second = seal_now(tenant.log)
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        third = seal_now(tenant.log)

    assert (second.size, third.size) == (first.size + 1, first.size + 1)
    files = sorted(seals_dir.rglob("*.seal"))
    assert [path.read_text() for path in files] == [first.note, second.note, third.note]
    assert files[0] == seals_dir / f"{tenant.log_id}/1/000000/000000001.seal"


def test_an_entry_has_a_proof_once_it_is_sealed(tenant, run, monkeypatch):
    monkeypatch.setattr(trees, "_BATCH", 2)
    entry = Entry.objects.latest("id")
    assert trees.tlog_proofs([entry])[0] is None

    seal = seal_now(tenant.log)

    assert seal.size == tenant.log.entries.count()
    assert trees.tlog_proofs([entry])[0].endswith(f"\n\n{seal.note}")
    assert not tenant.log.streams.exclude(unsealed_from=None)


@pytest.mark.parametrize("written", [0, 10, 100, -1])
def test_a_seal_cut_short_by_a_crash_or_a_full_disk_does_no_harm(tenant, agent, run, written):
    origin = seal_now(tenant.log).origin
    agent.save(run, 2)
    seal_now(tenant.log).delete()
    folder.write(origin, 3, folder.read(origin, 2)[:written])

    assert seal_now(tenant.log).number == 4
    assert damage() == ""


def test_cutting_short_a_seal_that_was_written_whole_is_damage(tenant, run):
    seal = seal_now(tenant.log)
    folder.path_of(seal.origin, 1).write_text(seal.note[:100])

    assert "is missing or different in the folder" in damage()


def test_a_folder_that_cannot_be_used_is_reported_until_it_can(tenant, auditor, seals_dir):
    seals_dir.touch()
    with pytest.raises(CannotSeal, match="the seals folder cannot be used"):
        seal_now(tenant.log)
    assert "The log is not being sealed" in auditor.client.get("/accounts/profile/").text

    seals_dir.unlink()
    seal_now(tenant.log)
    assert "not being sealed" not in auditor.client.get("/accounts/profile/").text


def test_after_a_recovery_a_new_origin_goes_on_under_the_same_key(tenant, agent, run):
    kept, key = seal_now(tenant.log), tenant.log.verifier_key
    old_entry = Entry.objects.latest("id")
    agent.save(run, "in the backup's tree, but in none of its seals")
    trees.extend_tree(tenant.log)
    with lost_afterwards():
        agent.save(run, "lost")
        lost = seal_now(tenant.log)

    start_origin(tenant.log, actor=COMMAND_LINE)
    new = seal_now(tenant.log)

    assert (key.open(new.note).origin, new.size) == (f"{key.name}/2", 2)
    [ended] = new.origin.leaves.get(index=0).entry.content["ended"]
    assert (ended["last_seal"], ended["kept"]) == (lost.note, kept.size)
    assert trees.tlog_proofs([old_entry], new)[0].endswith(kept.note)
    fed = command("log_feed", "--tenant", "retail", "--cursor", f"1:{lost.size}")
    assert [json.loads(line)["cursor"] for line in fed.splitlines()] == ["2:1", "2:2"]
    assert "recovered from a backup 1 time." in command("verify_log")

    kept.origin.leaves.filter(index=kept.size - 1).delete()
    assert "entries were removed" in damage()


def test_sealing_and_verifying_during_saves_with_slow_commits_miss_no_entry(
    transactional_db, tenant, agent
):
    """On PostgreSQL, each slow save commits only after a seal has covered a later entry."""
    workers = [Agent(agent.row) for _ in range(3)]
    runs = [worker.start(f"run-{number}") for number, worker in enumerate(workers)]
    quick_run = agent.start("quick")
    # SQLite has one writer at a time, so there a slow commit makes the others wait.
    hold_seconds = 60 if connection.features.has_select_for_update else 0.05
    saved, may_commit = threading.Semaphore(0), threading.Event()

    def save_slowly(worker, run):
        with transaction.atomic():
            worker.save(run, "slow").expect(201)
            saved.release()
            may_commit.wait(hold_seconds)

    with ThreadPoolExecutor(3) as pool:
        for _ in range(3):
            may_commit.clear()
            saves = [
                in_thread(pool, lambda pair=pair: save_slowly(*pair))
                for pair in zip(workers, runs, strict=True)
            ]
            assert all(saved.acquire(timeout=60) for _ in saves)
            agent.save(quick_run, "quick").expect(201)
            seal_now(tenant.log)
            may_commit.set()
            assert damage() == ""
            for save in saves:
                save.result()
        seals = [in_thread(pool, lambda: seal_now(tenant.log)) for _ in range(3)]

    assert {seal.result().size for seal in seals} == {tenant.log.entries.count()}
    for stream in Stream.objects.filter(log=tenant.log):
        leaves = Leaf.objects.filter(stream_id=stream.id).order_by("index")
        assert [leaf.seq for leaf in leaves] == list(range(1, stream.length + 1))
    assert damage() == ""
