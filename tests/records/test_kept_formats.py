"""What a release stored must open in every later one. Add to these samples, never edit.

`format_1/` holds files that Waypost wrote from made-up data. `KEY` is their master key and MAC key.
"""

import re
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

from celery import current_app
from django.apps import apps

from audit.content import EncryptedBytes, EncryptedText
from audit.keys.encryption import decrypt, encrypt
from audit.keys.keyed_hashes import disclose
from audit.keys.master_keys import MasterKeys
from audit.models import Log, Stream
from checkpoints.gate.queries.recovery_gap import ActionHashes
from checkpoints.models import ErasedId, Note
from records.backup.archive import Backup
from records.erasing.journal import read_journal
from records.journal.files import Line
from records.reading.sentences import SENTENCES
from tenants.services.single_sign_on import PROVIDER
from tests.processes import ROOT
from tests.records.story import command

SAMPLES = Path(__file__).parent / "format_1"
KEY = bytes(32)

# These words are each blob's associated data, so stored content decrypts only with them.
ENCRYPTED = {
    "checkpoints.action": "claimed_params edited_params error other_report result summary",
    "checkpoints.actionmark": "reason",
    "checkpoints.checkpoint": "plan sha256",
    "checkpoints.decision": "answer params reason",
    "checkpoints.hold": "reason release_reason",
    "checkpoints.job": "error reason request",
    "checkpoints.note": "text",
    "checkpoints.qualitymark": "reason",
    "checkpoints.review": "question salt summary",
    "checkpoints.rollback": "reason",
    "checkpoints.run": "error plan secret_list",
    "records.pack": "archive chunk_list reason scope",
    "tenants.webhook": "old_secret secret secret_address",
}
# A job's row names its task, and its entry binds that name.
TASKS = {
    "checkpoints.tasks.change_tenant",
    "checkpoints.tasks.roll_back",
    "checkpoints.tasks.work_through_runs",
    "records.tasks.change_retention",
    "records.tasks.erase",
    "records.tasks.make_pack",
}


def test_a_pack_with_its_seal_entries_and_proofs_still_verifies():
    said = command("verify_evidence", SAMPLES / "pack.zip", "--key", SAMPLES / "key.txt")

    assert said.startswith("The pack is whole.")


def test_a_backup_still_opens(settings, tmp_path):
    settings.MASTER_KEYS = MasterKeys(lambda: [KEY])
    path = SAMPLES / "waypost.backup"

    with path.open("rb") as file:
        Backup(path, file).check_and_unpack_database(tmp_path / "dump")

    assert (tmp_path / "dump").read_text() == "A dump"


def test_a_journal_still_opens():
    log = Log()
    log.mac_key = KEY

    assert list(read_journal(log, SAMPLES / "erased.journal")) == [("runs", UUID(int=2))]


def test_a_line_of_the_safety_journal_still_opens_and_matches_its_claim():
    log = Log()
    log.mac_key = KEY
    run = SimpleNamespace(agent=SimpleNamespace(name="triage"), user_id="Müller")
    params = '{"amount": 4e1, "to": ["é", null]}'.encode()
    claim = SimpleNamespace(run=run, key="k", name="refund", claimed_params=params, params=params)

    line = Line.verified(log, (SAMPLES / "safety.journal").read_bytes(), name="sample")

    assert line.facts["claim_hash"] == ActionHashes.of(log, claim).claimed
    assert disclose(log, line.facts["idempotency_key"]) == str(UUID(int=3))


def test_a_blob_still_decrypts():
    blob = bytes.fromhex("010766ebc41052094c3addb44496e97ccf4cb3e38453e3fe09b52b56888fdce159")

    assert decrypt(KEY, blob, associated_data="note 1 text") == b"kept"


def test_encrypted_columns_keep_their_associated_data(monkeypatch):
    stream = Stream()
    stream.key = KEY
    for label, names in ENCRYPTED.items():
        model = apps.get_model(label)
        monkeypatch.setattr(model, "stream", stream, raising=False)
        row = model.__new__(model)
        row.id, row.own_stream_id = UUID(int=1), None
        for name in names.split():
            associated_data = f"{label.partition('.')[2]} {row.id} {name}"
            setattr(
                row, f"encrypted_{name}", encrypt(KEY, b"kept", associated_data=associated_data)
            )
            assert getattr(row, name) in ("kept", b"kept")


def test_content_still_reads_after_its_model_and_attribute_are_renamed():
    class Remark:
        wording = EncryptedText(associated_data=Note.text.associated_data)

    stream = Stream()
    stream.key = KEY
    note = SimpleNamespace(id=UUID(int=1), stream=stream)
    Note.text.__set__(note, "kept")
    remark = Remark()
    vars(remark).update(id=note.id, stream=stream, encrypted_wording=note.encrypted_text)

    assert remark.wording == "kept"


def test_each_encrypted_attribute_has_a_column_and_associated_data_of_its_own():
    found = [
        (model, each)
        for model in apps.get_models()
        for each in vars(model).values()
        if isinstance(each, EncryptedText | EncryptedBytes)
    ]

    assert len({each.associated_data for _, each in found}) == len(found) > 0
    for model, each in found:
        assert "{id}" in each.associated_data
        assert model._meta.get_field(each.column)


def test_erased_ids_keep_their_kinds():
    kinds = {"action", "checkpoint", "hold", "job", "note", "review", "run"}

    assert kinds <= set(ErasedId.KINDS.values())


def test_stored_jobs_still_find_their_tasks():
    current_app.loader.import_default_modules()

    assert TASKS - current_app.tasks.keys() == set()


def test_the_events_are_those_that_the_docs_list():
    """Entries never change, so an event may be added to both, and never taken from either."""
    section = (ROOT / "docs/formats.md").read_text().split("\n## Events\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)\.` \| (.+) \|$", section, re.MULTILINE)

    listed = {f"{first}.{last}" for first, cell in rows for last in re.findall(r"`(\w+)`", cell)}

    assert listed == SENTENCES.keys()


def test_roles_that_a_group_gave_are_still_told_from_the_others():
    assert PROVIDER.name == "single sign-on"
