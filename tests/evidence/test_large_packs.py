import hashlib
import io
import json
import random
import shutil
import subprocess
import sys
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.keys.encryption import Damaged
from checkpoints.jobs.services.jobs import run_job
from checkpoints.timeline.queries import parts
from records.models import Pack, PackChunk
from records.queries import pack_contents
from records.reading import pack_format
from records.services import pack_draft, pack_job
from records.storage.chunked_files import CHUNK_BYTES, ChunkedFile
from records.tasks import remove_old_packs
from tests.cast import do_jobs
from tests.evidence.packs import (
    REVEALED,
    ask,
    decoded,
    download,
    erase,
    export,
    pack_of,
    report_in,
    unzipped,
)
from tests.records.story import damage
from tests.records.test_kept_formats import SAMPLES


def chat(agent, name, saves):
    run, messages, chance = agent.start(name), [], random.Random(1)
    for number in range(saves):
        text = f"Message {number}. {chance.randbytes(1500).hex(' ', 3)}"
        messages.append({"role": ("user", "assistant")[number % 2], "content": text})
        agent.save(run, {"messages": messages}).expect(201)
    return run


@pytest.fixture
def large(run, revealer, monkeypatch):
    """A job whose pack has several chunks, since its stylesheets are noise."""
    noise = random.Random(1).randbytes(CHUNK_BYTES).hex()
    monkeypatch.setattr(pack_contents, "_stylesheets", lambda *names: noise)
    return lambda: export(revealer, run, **REVEALED)


def test_a_chat_whose_states_add_up_to_more_than_the_limit_is_exported(
    agent, revealer, outside, settings, monkeypatch
):
    run, settings.MAX_PACK_BYTES = chat(agent, "chat", 24), 400_000
    monkeypatch.setattr(parts, "_MOST_PLACES", 5)

    pack = pack_of(revealer, run, **REVEALED)

    stored, states = (
        [content for name, content in files.items() if name.endswith("state.json.zst")]
        for files in (unzipped(pack), decoded(pack))
    )
    assert sum(map(len, states)) > 2 * settings.MAX_PACK_BYTES
    assert sum(map(len, stored)) < len(states[-1])
    timeline = report_in(pack).partition("<h3>Timeline")[2]
    assert [timeline.count(f"Message {number}. ") for number in range(24)] == [1] * 24
    assert not outside.fault(pack)


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")
def test_the_zstd_program_gives_each_state_that_the_log_binds(agent, revealer, tmp_path):
    run = chat(agent, "chat", 4)
    ZipFile(io.BytesIO(pack_of(revealer, run, **REVEALED))).extractall(tmp_path)

    for name, listed in json.loads((tmp_path / "manifest.json").read_text())["files"].items():
        if "zstd" in listed:
            base = listed["zstd"]["base"]
            patch = [f"--patch-from={base.removesuffix('.zst')}"] if base else []
            subprocess.run(["zstd", "-dq", *patch, name], cwd=tmp_path, check=True)

    folder = tmp_path / "runs" / run.run_id
    logged = [json.loads(line[33:]) for line in (folder / "contents.txt").read_text().splitlines()]
    states = sorted(folder.glob("exact/*-state.json"))
    assert len(states) == 5  # With the run's input.
    assert [hashlib.sha256(each.read_bytes()).hexdigest() for each in states] == [
        content["sha256"] for content in logged if "sha256" in content
    ]


def test_no_pack_is_given_out_with_a_state_that_was_not_logged(run, revealer, monkeypatch):
    monkeypatch.setattr("records.queries.pack_files._states", lambda run: iter([b'"forged"']))

    assert "is not what its entry logged" in export(revealer, run, **REVEALED).error


def test_a_download_reads_one_chunk_at_a_time_and_ends_with_an_erasure(large, run, revealer):
    job = large()
    with CaptureQueriesContext(connection) as queries:
        answer = revealer.client.get(job.download_url)
        first = next(answer.streaming_content)

    assert len(first) == CHUNK_BYTES < int(answer["Content-Length"]) == Pack.objects.get().size
    assert sum("records_packchunk" in query["sql"] for query in queries) == 1
    erase(run)
    with pytest.raises(Damaged):
        next(answer.streaming_content)
    remove_old_packs()
    assert not PackChunk.objects.exists()


def test_verification_finds_a_chunk_that_was_swapped_or_removed(large):
    large()
    assert not damage()
    first, second, *_ = PackChunk.objects.all()

    PackChunk.objects.filter(id=first.id).update(encrypted_content=second.encrypted_content)
    assert "does not decrypt" in damage()
    first.delete()
    assert "is missing" in damage()


@pytest.mark.parametrize("step", ["_bind", "_finish"])
@pytest.mark.usefixtures("large")
def test_the_chunks_of_a_worker_that_died_are_deleted(run, revealer, outside, monkeypatch, step):
    job = ask(revealer, run, **REVEALED).expect(202)
    with monkeypatch.context() as patch:
        patch.setattr(pack_job, step, lambda *arguments: sys.exit())
        with pytest.raises(SystemExit):
            run_job(job.job_id)
    assert PackChunk.objects.exists()

    run_job(job.job_id)

    pack = download(revealer, revealer.get(f"jobs/{job.job_id}"))
    assert not outside.fault(pack)
    assert PackChunk.objects.count() == len(pack) // CHUNK_BYTES + 1


def test_a_pack_that_the_first_release_stored_still_downloads(run, auditor):
    job, old = export(auditor, run), (SAMPLES / "pack.zip").read_bytes()
    pack = Pack.objects.get()
    pack.archive, pack.chunk_list, pack.size = old, b"", len(old)
    pack.expires_at = timezone.now() + timedelta(days=1)
    pack.save()
    PackChunk.objects.all().delete()

    assert download(auditor, job) == old
    assert not damage()


def test_a_draft_of_the_first_release_is_finished_in_its_format(run, auditor, outside, monkeypatch):
    job = ask(auditor, run).expect(202)
    pack = Pack.objects.get()
    with monkeypatch.context() as patch, ChunkedFile() as file:
        patch.setattr(pack_format, "FORMAT", 1)
        digest = pack_draft.write_draft(pack, file, lambda done: None)
        pack.archive = file.chunk(0)
    pack.save()
    pack_job.exports.log_in_runs(
        pack, [pack.job.run], "evidence.exported", actor=auditor.row, manifest_sha256=digest
    )

    do_jobs()

    finished = download(auditor, auditor.get(f"jobs/{job.job_id}"))
    assert f"runs/{run.run_id}/proofs/000001.tlog-proof" in unzipped(finished)
    assert not outside.fault(finished)


def test_a_chunked_file_acts_like_any_file_and_is_encrypted_on_disk():
    chance, plain = random.Random(2), io.BytesIO()
    with ChunkedFile() as file:
        for _ in range(30):
            at = chance.choice([file.size, chance.randrange(file.size + 1)])
            data = (b"in plain" + chance.randbytes(3)) * chance.randrange(100_000)
            for each in (file, plain):
                each.seek(at)
                each.write(data)
        file.seek(0)

        assert file.read() == plain.getvalue()
        file._disk.seek(0)
        on_disk = file._disk.read()
        assert len(on_disk) > 4 * CHUNK_BYTES
        assert b"in plain" not in on_disk
