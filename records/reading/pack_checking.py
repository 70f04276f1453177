"""Check an evidence pack against an auditor's key. Nothing here needs a database.

Trust runs from the key to the seal, the entries, the manifest and the files, and no JSON is
parsed before it has been reached that way.
"""

import hashlib
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from audit.seals import merkle, signed_notes
from records.reading import pack_format as files
from records.reading.pack_archive import Archive
from records.reading.pack_format import BadPack, Manifest
from records.reading.pack_states import decoded_files

_SIGNATURE = "— ".encode()
_LONGEST_TEXT = 16 * 1024
_LONGEST_CONTENT = 16 * 1024 * 1024
_LONGEST_MANIFEST = 32 * 1024 * 1024


@dataclass(frozen=True)
class Proved:
    seal: signed_notes.Statement
    exported_by: str
    exported_at: str
    revealed: bool
    runs: int
    entries: int
    files: int
    exact_files: int
    # Logged while the pack was being made, so proved but not in the report.
    unreported: int
    # Entries from before a recovery are proved against these origins' last seals.
    earlier_origins: list[str]


def check_pack(file: io.BufferedIOBase, key: signed_notes.VerifierKey) -> Proved:
    """Raises `BadPack` at the first thing that is wrong."""
    try:
        return _Check(Archive(file), key).everything()
    except BadPack:
        raise
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise BadPack("The pack is signed with this key, but is not in Waypost's format.") from None


class _Check:
    def __init__(self, archive: Archive, key: signed_notes.VerifierKey) -> None:
        self.archive, self.key = archive, key
        self.unchecked = set(archive.members)
        self.seals: dict[str, signed_notes.Statement] = {}
        self.commitments: dict[str, list[str]] = {}
        self.note = self._read(files.SEAL, _LONGEST_TEXT).decode(errors="replace")
        self.seal = self._open(self.note, files.SEAL)

    def everything(self) -> Proved:
        manifest_bytes = self._read(files.MANIFEST, _LONGEST_MANIFEST)
        names = [found for name in self.archive.members if (found := files.NAME.fullmatch(name))]
        runs = sorted({name["run"] for name in names if name["run"]})
        if not runs:
            raise BadPack("The pack holds no run.")
        manifest_sha256 = hashlib.sha256(manifest_bytes).hexdigest()
        for run in runs:
            last = self._chain(run)
            self._binding(run, last, manifest_sha256)

        manifest: Manifest = json.loads(manifest_bytes)
        if missing := manifest["runs"].keys() - set(runs):
            raise BadPack(f"Run {min(missing)} was taken out of the pack.")
        self._listed_files(manifest)
        if self.unchecked:
            raise BadPack(f"{min(self.unchecked)} was added to the pack.")

        exact: dict[str, dict[int, list[re.Match[str]]]] = {run: defaultdict(list) for run in runs}
        for name in names:
            if name["seq"]:
                exact[name["run"]][int(name["seq"])].append(name)
        for run in runs if manifest["revealed"] else ():
            self._contents(run, exact[run], manifest)
        entries = sum(map(len, self.commitments.values()))
        return Proved(
            seal=self.seal,
            exported_by=str(last["actor"]["name"]),
            exported_at=str(last["at"]),
            revealed=manifest["revealed"],
            runs=len(runs),
            entries=entries,
            files=len(names),
            exact_files=sum(bool(name["seq"]) for name in names),
            unreported=entries - len(runs) - sum(manifest["runs"].values()),
            earlier_origins=sorted(
                {each.origin for each in self.seals.values()} - {self.seal.origin}
            ),
        )

    def _read(self, name: str, most: int) -> bytes:
        self.unchecked.discard(name)
        return self.archive.read(name, most)

    def _open(self, note: str, name: str) -> signed_notes.Statement:
        if note not in self.seals:
            try:
                said = self.key.open(note, alone=True)
            except signed_notes.BadSeal as problem:
                raise BadPack(
                    f"The seal in {name} {problem}. It was changed, or the key is another log's."
                ) from None
            if not f"{said.origin}/".startswith(f"{self.key.name}/"):
                raise BadPack(f"The seal in {name} is of another log.")
            if any(said.origin == other.origin for other in self.seals.values()):
                raise BadPack(f"The seal in {name} is not the one in {files.SEAL}.")
            self.seals[note] = said
        return self.seals[note]

    def _chain(self, run: str) -> dict[str, Any]:
        """Returns the last entry."""
        name, previous = files.entries_file(run), ""
        self.unchecked.discard(name)
        self.commitments[run] = []
        entry: dict[str, Any] = {}
        proofs = self._proofs(run)
        for seq, line in enumerate(self.archive.lines(name, _LONGEST_TEXT), 1):
            sealed_by = self._proof(run, seq, line[:-1], *next(proofs))
            entry = json.loads(line)
            if (entry["stream"], entry["seq"], entry["previous"]) != (run, seq, previous):
                raise BadPack(f"Entry {seq} of run {run} does not follow from the one before.")
            previous = hashlib.sha256(line[:-1]).hexdigest()
            self.commitments[run].append(entry["commitment"])
        if entry.get("event") != files.EXPORTED:
            raise BadPack(f"The entries of run {run} were cut short: the last is not its export.")
        if files.proofs_file(run) in self.archive.members and (more := next(proofs))[1]:
            raise BadPack(f"{more[0]} holds more than the proofs of the run's entries.")
        if sealed_by != self.seal:
            raise BadPack(f"The export of run {run} is not under the seal in {files.SEAL}.")
        return entry

    def _proofs(self, run: str) -> Iterator[tuple[str, bytes]]:
        """Each entry's proof in order, with its file's name. After the last comes an empty one."""
        name = files.proofs_file(run)
        if name not in self.archive.members:
            for seq in count(1):
                name = files.proof_file(run, seq)
                yield name, self._read(name, _LONGEST_TEXT)
        self.unchecked.discard(name)
        proof = b""
        for line in self.archive.lines(name, _LONGEST_TEXT):
            proof += line
            if line.startswith(_SIGNATURE) or len(proof) > _LONGEST_TEXT:
                yield name, proof
                proof = b""
        yield name, proof

    def _proof(
        self, run: str, seq: int, canonical: bytes, name: str, text: bytes
    ) -> signed_notes.Statement:
        proof = signed_notes.read_proof(text.decode(errors="replace"))
        if proof is None:
            raise BadPack(f"{name} has no proof of entry {seq}.")
        index, hashes, note = proof
        seal, leaf = self._open(note, name), merkle.leaf_hash(canonical)
        if not merkle.proves_inclusion(
            hashes, leaf=leaf, index=index, size=seal.size, root=seal.root
        ):
            raise BadPack(f"Entry {seq} of run {run}, or its proof, is not what was sealed.")
        return seal

    def _binding(self, run: str, export: dict[str, Any], manifest_sha256: str) -> None:
        name = files.binding_file(run)
        content = _opened(self._read(name, _LONGEST_TEXT), export["commitment"], name)
        if content["manifest_sha256"] != manifest_sha256:
            raise BadPack(f"{files.MANIFEST} is not the one that run {run} was exported with.")

    def _listed_files(self, manifest: Manifest) -> None:
        for name, listed in manifest["files"].items():
            self.unchecked.discard(name)
            # The size comes first, so that no more is unpacked than Waypost packed.
            same_size = self.archive.size(name) == listed["size"]
            if not same_size or self.archive.sha256(name) != listed["sha256"]:
                raise BadPack(f"{name} was changed.")

    def _contents(
        self, run: str, exact: dict[int, list[re.Match[str]]], manifest: Manifest
    ) -> None:
        """The manifest shows what was exported. This shows that it is what was logged earlier."""
        name, listed = files.contents_file(run), manifest["files"]
        compressed: dict[str, str] = {}
        for seq, line in enumerate(self.archive.lines(name, _LONGEST_CONTENT), 1):
            content = _opened(line, self.commitments[run][seq - 1], f"Line {seq} of {name}")
            for found in exact.pop(seq, ()):
                path, kind, position = found[0], found["kind"], found["position"]
                if not kind:
                    hashes = content["writes"] if position else [content["sha256"]]
                    compressed[path] = hashes[int(position or 0)]
                elif listed[path]["sha256"] != files.logged_hash(content, kind):
                    raise BadPack(f"{path} is not what entry {seq} logged.")
        if exact:
            raise BadPack(f"{name} lacks the content of entry {min(exact)}.")
        decodings = {path: listed[path]["zstd"] for path in compressed}
        for path, decoded in decoded_files(self.archive, decodings):
            digest, how = hashlib.sha256(), decodings[path]
            if "framework_id" in how:
                digest.update(f"{how['namespace']}\0{how['framework_id']}\0".encode())
            digest.update(decoded)
            if digest.hexdigest() != compressed.pop(path):
                raise BadPack(f"{path} is not what its entry logged.")
        if compressed:
            raise BadPack(f"{min(compressed)} builds on a state that is not in the pack.")


def _opened(line: bytes, commitment: str, where: str) -> dict[str, Any]:
    found = files.OPENING.fullmatch(line)
    salted = bytes.fromhex(found["salt"].decode()) + found["content"] if found else b""
    if not found or hashlib.sha256(salted).hexdigest() != commitment:
        raise BadPack(f"{where} is not what its entry committed to.")
    content: dict[str, Any] = json.loads(found["content"])
    return content
