"""Someone holds the database and has dropped its triggers. Some hold the master key too."""

import hashlib
import shutil

import pytest

from audit.actors import SYSTEM
from audit.chains import ERASED
from audit.keys.encryption import encrypt
from audit.models import Entry, Leaf, Origin, Seal, Stream
from audit.recording import record
from audit.seals import trees
from checkpoints.models import Checkpoint, Run, RunGrant, SearchTerm
from tests.records.chains import chain_faults
from tests.records.story import command, damage, lost_afterwards, seal


def entry(story, seq):
    return Entry.objects.filter(stream=story.run, seq=seq)


def test_an_untouched_record_is_whole_with_entries_that_wait_for_a_seal(story, agent):
    agent.start("not-sealed-yet")

    assert "retail: whole. Last sealed at" in command("verify_log", "--tenant", " Retail ")


def test_an_edited_entry(story):
    entry(story, 2).update(actor_name="someone else")

    found = damage()
    assert f"run {story.run}: entry 2 (checkpoint.saved) was changed" in found
    assert f"run {story.run}: entry 2 is not the one that was sealed" in found


def test_a_deleted_entry(story):
    entry(story, 3).delete()

    assert f"run {story.run}: entry 3 is missing" in damage()


def test_an_inserted_entry(story):
    forged = Entry.objects.filter(stream=story.run).latest("seq")
    forged.id, forged.seq, forged.previous_hash = None, forged.seq + 1, forged.hash()
    forged.save()
    Stream.objects.filter(id=story.run).update(length=forged.seq, last_hash=forged.hash())

    found = damage()
    assert f"entry {forged.seq} ({forged.event}) was changed, or was not written by" in found
    assert f"run {story.run}: entry {forged.seq} is in no seal" in found


def test_reordered_entries(story):
    for before, after in ((2, 999), (3, 2), (999, 3)):
        entry(story, before).update(seq=after)

    found = damage()
    assert all(f"run {story.run}: entry {seq} is not the one that was" in found for seq in (2, 3))


def test_a_cut_tail_whose_chain_looks_whole(story):
    *_, kept, cut = Entry.objects.filter(stream=story.run).order_by("seq")
    cut.delete()
    Stream.objects.filter(id=story.run).update(length=kept.seq, last_hash=kept.hash())

    assert chain_faults(Stream.objects.get(id=story.run)) == []
    assert f"run {story.run}: entry {cut.seq} had been sealed, and can no longer" in damage()


def test_a_whole_run_removed(agent, story):
    run = agent.start("inconvenient")
    seal()
    Run.objects.filter(id=run.run_id).update(head=None)
    for table in (Checkpoint, SearchTerm):
        table.objects.filter(run=run.run_id).delete()
    Run.objects.filter(id=run.run_id).delete()
    assert f"run {run.run_id} is in the log, but its row is gone" in damage()

    Entry.objects.filter(stream=run.run_id).delete()
    Stream.objects.filter(id=run.run_id).delete()
    assert f"{run.run_id}: entries 1 to 3 had been sealed, and can no longer be found" in damage()

    Leaf.objects.filter(stream_id=run.run_id).delete()
    assert "entries were removed, or the database is an older copy" in damage()


def test_a_history_rewritten_with_the_master_key(story, tenant, auditor):
    """The run was never restricted, says the new history, with a tree and tables to match."""
    stream, previous = Stream.objects.get(id=story.secret), b""
    for each in stream.entries.order_by("seq"):
        if each.event == "run.restricted":
            salted = bytes(16) + b"{}"
            each.event, each.commitment = "run.read", hashlib.sha256(salted).digest()
            each.encrypted_content = encrypt(
                stream.key, salted, associated_data=each.associated_data
            )
        each.previous_hash = previous
        previous = each.hash()
        each.mac = stream.log.mac(previous)
        each.save()
    Stream.objects.filter(id=stream.id).update(last_hash=previous)
    Run.objects.update(restricted=False)
    RunGrant.objects.all().delete()
    Seal.objects.filter(origin__log=tenant.log).delete()
    Leaf.objects.filter(origin__log=tenant.log).delete()
    Origin.objects.filter(log=tenant.log).update(size=0)
    tenant.log.streams.update(unsealed_from=1)
    trees.extend_tree(tenant.log)

    found = damage()
    assert f"seal 1 of waypost/{tenant.log_id}" in found
    assert "history was rewritten" in found
    assert "DAMAGED, with 1 finding." in found
    seal()
    assert auditor.get("tenants/retail/verification").sealing_trouble.endswith("contradicts seal 1")


def test_the_database_replaced_by_an_older_copy(story, agent, auditor, tenant, seals_dir):
    with lost_afterwards():
        agent.start("lost")
        seal()

    assert f"seal 2 of waypost/{tenant.log_id}" in damage()
    for number in range(3):
        agent.start(f"enough-to-catch-up-{number}")
        seal()
    assert "the database is an older copy" in damage()
    assert "older copy" in auditor.get("tenants/retail/verification").sealing_trouble
    assert len(list(seals_dir.glob(f"{tenant.log_id}/**/*.seal"))) == 2


def test_a_changed_tree(story, tenant):
    leaf = Leaf.objects.get(origin__log=tenant.log, index=3)
    leaf.hashes = bytes(leaf.hashes[:32]) + bytes(64)
    leaf.save()

    assert "was changed at leaf 3" in damage()


def test_a_seal_that_was_edited_or_removed(story, tenant, seals_dir):
    [path] = seals_dir.glob(f"{tenant.log_id}/**/*.seal")
    path.write_text(path.read_text().replace("time 2", "time 1"))
    assert "does not bear a valid signature" in damage()

    shutil.rmtree(seals_dir)
    assert f"seal 1 of waypost/{tenant.log_id} is missing or different in the folder" in damage()


@pytest.mark.parametrize("logged", [True, False])
def test_a_destroyed_key_is_damage_unless_an_erasure_is_on_the_record(story, logged):
    if logged:
        record(Stream.objects.get(id=story.secret), ERASED, actor=SYSTEM)
    Stream.objects.filter(id=story.secret).update(wrapped_key=b"")

    assert ("no erasure is on the record" in damage()) is not logged
    assert (f"run {story.secret} was erased, but its rows are not" in damage()) is logged
    Entry.objects.filter(stream=story.secret, seq=1).update(actor_name="someone else")
    assert f"run {story.secret}: entry 1 (run.started) was changed" in damage()
