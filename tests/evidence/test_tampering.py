import hashlib
import json
import os
import random
import re
import stat
import struct
import subprocess
import sys
import tracemalloc
import zlib
from zipfile import ZIP_BZIP2, ZIP_STORED, ZipInfo

import pytest

from audit.seals import signed_notes
from tests.evidence.packs import REVEALED, pack_of, unzipped, zipped
from tests.processes import ROOT


@pytest.fixture
def pack(case, revealer):
    return pack_of(revealer, case="FR-1", **REVEALED)


def test_changing_adding_or_removing_any_one_file_fails(pack, outside):
    files = unzipped(pack)
    assert not outside.fault(zipped(files))
    passed = []
    for name, content in files.items():
        middle = len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        variants = {
            "flipped": zipped(files | {name: flipped}),
            "longer": zipped(files | {name: content + b"\n"}),
            "emptied": zipped(files | {name: b""}),
            "removed": zipped({other: files[other] for other in files if other != name}),
            "twice": zipped(files, (name, content)),
        }
        passed += [(name, how) for how, each in variants.items() if not outside.fault(each)]
    assert passed == []

    folder = next(name for name in files if "/exact/" in name).partition("/exact/")[0]
    for name in ("note.txt", "../report.html", "/report.html", "REPORT.html", "runs/", "\x1b[2J"):
        fault = outside.fault(zipped(files, (name, b"")))
        assert "does not belong" in fault
        assert "\x1b" not in fault
    for name in (f"{folder}/exact/000099-state.json", f"{folder}/proofs/000099.tlog-proof"):
        assert f"{name} was added" in outside.fault(zipped(files, (name, b"{}")))


def test_a_pack_that_was_reworked_with_care_still_fails(pack, case, outside):
    files, folder = unzipped(pack), f"runs/{case.first.run_id}/"

    manifest, report = json.loads(files["manifest.json"]), b"<p>Nothing happened."
    manifest["files"]["report.html"] = {
        "sha256": hashlib.sha256(report).hexdigest(),
        "size": len(report),
    }
    reworded = files | {"report.html": report, "manifest.json": json.dumps(manifest).encode()}
    assert "manifest.json is not the one" in outside.fault(zipped(reworded))

    without_a_run = {name: files[name] for name in files if not name.startswith(folder)}
    assert "was taken out" in outside.fault(zipped(without_a_run))

    lines = files[f"{folder}entries.jsonl"].splitlines(keepends=True)
    proofs = re.split(rb"(?m)^(?=c2sp)", files[f"{folder}proofs.txt"])[1:]
    for gone, complaint in ((len(lines) - 1, "cut short"), (1, "does not follow")):
        shorter = files | {f"{folder}proofs.txt": b"".join(proofs[:gone] + proofs[gone + 1 :])}
        shorter[f"{folder}entries.jsonl"] = b"".join(lines[:gone] + lines[gone + 1 :])
        assert complaint in outside.fault(zipped(shorter))


def test_a_pack_of_a_later_format_is_named_as_that_whatever_it_holds(pack, outside):
    files = unzipped(pack)
    later = files["manifest.json"].replace(b'"format": 2', b'"format": 3')

    fault = outside.fault(zipped(files | {"manifest.json": later, "new.txt": b""}))

    assert "says that it is in format 3, which takes a newer version of Waypost" in fault


def test_signing_it_again_with_another_key_fails(pack, tenant, other_tenant, outside):
    files, key = unzipped(pack), tenant.log.verifier_key
    seal, seed = files["seal.txt"], b"another key".ljust(32)
    forged = signed_notes.sign(key.open(seal.decode()), key.name, seed).encode()
    signed_again = zipped({name: content.replace(seal, forged) for name, content in files.items()})
    cosigned = seal + forged.splitlines(keepends=True)[-1]

    assert not outside.fault(signed_again, str(signed_notes.VerifierKey.of(key.name, seed)))
    assert "valid signature" in outside.fault(signed_again)
    assert "valid signature" in outside.fault(zipped(files | {"seal.txt": cosigned}))
    assert "valid signature" in outside.fault(pack, str(other_tenant.log.verifier_key))


def test_a_zip_that_other_programs_might_read_differently_fails(pack, outside):
    files = unzipped(pack)
    report = files.pop("report.html")
    link, renamed = ZipInfo("report.html"), ZipInfo("report.html")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    renamed.extra = struct.pack("<HHBI", 0x7075, 6, 1, zlib.crc32(b"report.html")) + b"x"
    longer = report + b"<p>And more."
    understated = zipped(files, ("report.html", longer))
    for stated, real in ((zlib.crc32(report), zlib.crc32(longer)), (len(report), len(longer))):
        understated = understated.replace(struct.pack("<I", real), struct.pack("<I", stated))

    assert "report.html is damaged" in outside.fault(understated)
    for irregular in (
        zipped({"report.html": b"Another"}) + pack,
        pack + b"more",
        zipped(files, (link, report)),
        zipped(files, (renamed, report)),
        zipped(files, ("report.html", report), method=ZIP_BZIP2),
    ):
        assert "as it was downloaded" in outside.fault(irregular)


def test_a_bomb_is_refused_in_little_memory(pack, case, outside):
    files, huge = unzipped(pack), bytes(33 * 1024 * 1024)
    names = ("manifest.json", f"runs/{case.first.run_id}/entries.jsonl", "report.html")
    bombs = [zipped(files | {name: huge}) for name in names]
    bombs.append(huge + struct.pack("<4s4xHHIIH", b"PK\5\6", 1, 1, len(huge), 0, 0))

    tracemalloc.start()
    try:
        faults = [outside.fault(bomb) for bomb in bombs]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert all("FAILED" in fault for fault in faults)
    assert peak < 5 * 1024 * 1024


def test_a_damaged_zip_gets_a_verdict_and_never_a_crash(pack, outside):
    files, chance = unzipped(pack), random.Random(6)
    originals = [pack, zipped(files, method=ZIP_STORED)]
    for _ in range(400):
        damaged = bytearray(chance.choice(originals))
        headers = [found.start() for found in re.finditer(rb"PK[\1\3\5]", damaged)]
        at = chance.choice(headers) + chance.randrange(46)
        at = chance.choice([at, at, len(damaged) - chance.randrange(23), chance.randrange(at + 1)])
        noise = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(1), chance.randbytes(4)])
        damaged[at : at + chance.choice([len(noise)] * 6 + [0, 10**6])] = noise

        # It may pass if only a file's date was hit, say.
        if not outside.fault(damaged):
            assert unzipped(damaged) == files


def test_the_key_is_taken_as_people_paste_it_or_from_a_file(pack, outside, tmp_path):
    key, kept = outside.key, tmp_path / "key.txt"
    kept.write_text(f"Retail, from the first visit:\r\n{key}\r\n", "utf-8-sig")
    mistyped = key[:-9] + ("A" if key[-9] != "A" else "B") + key[-8:]

    for given in (str(kept), f' "{key}"\n', f"{key[:60]}\r\n  {key[60:]}"):
        assert not outside.fault(pack, given)
    assert "has a character wrong" in outside.fault(pack, mistyped)
    for given in (key[:-3], "no/such/file", str(outside.path)):
        assert "holds no verifier key" in outside.fault(pack, given)


def test_the_command_needs_no_installation_and_makes_none(pack, outside, tmp_path):
    desk = tmp_path / "desk"
    desk.mkdir()
    (desk / "whole.zip").write_bytes(pack)
    (desk / "cut.zip").write_bytes(pack[:-100])
    variables = {"PYTHONPATH": str(ROOT), "DATABASE_URL": "wrong", "WAYPOST_MASTER_KEY": "wrong"}

    def verify(name):
        command = [sys.executable, "-m", "waypost", "verify_evidence", name, "--key", outside.key]
        environment = os.environ | variables | {"WAYPOST_DATA_DIR": str(desk / "data")}
        return subprocess.run(command, cwd=desk, env=environment, capture_output=True, text=True)

    whole, cut = verify("whole.zip"), verify("cut.zip")

    assert (whole.returncode, whole.stderr) == (0, "")
    assert whole.stdout.startswith("The pack is whole.")
    assert (cut.returncode, cut.stderr.count("\n")) == (1, 1)
    assert sorted(path.name for path in desk.iterdir()) == ["cut.zip", "whole.zip"]
