"""Get packs as people do, take them apart, and check them as an outside auditor does."""

import io
import json
import warnings
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.management import CommandError
from django.db import transaction

from checkpoints.models import Run, Tombstone
from checkpoints.runs.storage.deltas import zstd
from records.erasing.runs import erase_family
from tests.cast import do_jobs
from tests.records.story import command

REVEALED = {"reveal": True, "reason": "The regulator asked"}


def ask(person, run=None, **body):
    path = f"runs/{run.run_id}" if run else f"tenants/{person.tenant.slug}"
    return person.post(f"{path}/exports", **body)


def export(person, run=None, **body):
    """The job, once it has ended."""
    job = ask(person, run, **body).expect(202)
    do_jobs()
    return person.get(f"jobs/{job.job_id}").expect(200)


def download(person, job):
    assert job.download_url, job.error
    answer = person.client.get(job.download_url)
    assert (answer.status_code, answer["Content-Type"]) == (200, "application/zip")
    return answer.getvalue()


def pack_of(person, run=None, **body):
    return download(person, export(person, run, **body))


def erase(run):
    with transaction.atomic():
        erase_family([Run.objects.get(id=run.run_id)], cause=Tombstone.Cause.ERASURE, job=None)


def unzipped(pack):
    with ZipFile(io.BytesIO(pack)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def decoded(pack):
    """The files, with each compressed one read as `docs/formats.md` says."""
    files = unzipped(pack)
    for name, listed in json.loads(files["manifest.json"])["files"].items():
        if "zstd" in listed:
            base = files.get(listed["zstd"]["base"], b"")
            prefix = zstd.ZstdDict(base, is_raw=True).as_prefix if len(base) >= 8 else None
            files[name] = zstd.decompress(files[name], zstd_dict=prefix)
    return files


def zipped(files, *more, method=ZIP_DEFLATED):
    """`more` holds pairs of a name and content, which may repeat a name."""
    packed = io.BytesIO()
    with ZipFile(packed, "w", method) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in [*files.items(), *more]:
            archive.writestr(name, content)
    return packed.getvalue()


def runs_in(pack):
    return set(json.loads(unzipped(pack)["manifest.json"])["runs"])


def report_in(pack):
    return unzipped(pack)["report.html"].decode()


class Auditor:
    def __init__(self, key, folder):
        self.key = key
        self.path = folder / "pack.zip"

    def verify(self, pack, key=None):
        """What `verify_evidence` prints. It raises `CommandError` to exit with 1."""
        self.path.write_bytes(pack)
        return " ".join(command("verify_evidence", self.path, "--key", key or self.key).split())

    def fault(self, pack, key=None):
        try:
            self.verify(pack, key)
        except CommandError as error:
            return str(error)
        return ""
