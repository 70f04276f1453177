"""The backup file: a ZIP of the database and the seals folder, vouched for by the master key.

Restoring a dump runs the SQL in it, so nothing is used that the manifest's MAC does not cover.
"""

import hashlib
import hmac
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings

FORMAT = 1
DATABASE = "database"
SEALS = "seals/"
_MANIFEST = "waypost-backup.json"
_MAC = "waypost-backup.mac"
_LONGEST_MANIFEST = 16 * 1024 * 1024


class Unusable(Exception):
    """Its message is for the operator."""


@dataclass(frozen=True)
class Manifest:
    taken_at: str
    database: str
    migrations: list[str]
    # The columns of the installation's row, which the dump leaves out.
    installation: dict[str, object]
    # Fingerprints. The first key makes the MAC.
    master_keys: list[str]
    # Each log's public key, in hex.
    logs: dict[str, str]
    sha256: str = ""
    format: int = FORMAT


def write(path: Path, manifest: Manifest, files: Iterable[tuple[str, Path]]) -> None:
    digest = hashlib.sha256()
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, source in files:
                with (
                    source.open("rb") as plain,
                    archive.open(name, "w", force_zip64=True) as packed,
                ):
                    digest.update(_copy(name, plain, packed))
            text = json.dumps(asdict(replace(manifest, sha256=digest.hexdigest())), default=str)
            archive.writestr(_MANIFEST, text)
            archive.writestr(_MAC, _mac(text.encode(), manifest.master_keys[0]))
        file.flush()
        os.fsync(file.fileno())


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except (BadZipFile, OSError):
        return False


class Backup:
    """An open backup file whose manifest is genuine."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path = path
        with self._reading():
            self._archive = ZipFile(file)
            text, mac = (
                self._archive.open(name).read(_LONGEST_MANIFEST) for name in (_MANIFEST, _MAC)
            )
            fields = json.loads(text)
            if fields["format"] != FORMAT:
                raise Unusable(
                    f"{path} is in format {fields['format']:d}, which takes a newer version of "
                    "Waypost."
                )
            self.manifest = Manifest(**fields)
            self._require_master_keys()
            if not hmac.compare_digest(mac, _mac(text, self.manifest.master_keys[0])):
                raise BadZipFile

    def check_and_unpack_database(self, to: Path) -> None:
        digest = hashlib.sha256()
        with self._reading():
            for member in self._archive.infolist():
                if (name := member.filename) not in (_MANIFEST, _MAC):
                    target = to if name == DATABASE else Path(os.devnull)
                    with self._archive.open(member) as packed, target.open("wb") as plain:
                        digest.update(_copy(name, packed, plain))
            if digest.hexdigest() != self.manifest.sha256:
                raise BadZipFile

    def seal_names(self) -> list[str]:
        """Paths in the seals folder. Trust them only after the check."""
        names = self._archive.namelist()
        return [name.removeprefix(SEALS) for name in names if name.startswith(SEALS)]

    def read_seal(self, name: str) -> bytes:
        return self._archive.read(SEALS + name)

    def _require_master_keys(self) -> None:
        keys = settings.MASTER_KEYS
        for name in self.manifest.master_keys:
            if not keys.find(name):
                raise Unusable(
                    f"{self.path} needs the master key with the fingerprint {name!s:.12}, but "
                    f"{keys.file or 'WAYPOST_MASTER_KEY'} holds {', '.join(keys.held)}. Give the "
                    "key that was in force when the backup was taken. If it never was yours, the "
                    "backup is another installation's."
                )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, EOFError, LookupError, RuntimeError, TypeError, ValueError, zlib.error):
            raise Unusable(
                f"{self.path} is damaged or cut short, or is not a Waypost backup."
            ) from None


def _copy(name: str, source: IO[bytes], target: IO[bytes]) -> bytes:
    """Returns the file's line in the list whose hash the manifest holds."""
    digest = hashlib.sha256()
    while chunk := source.read(1024 * 1024):
        digest.update(chunk)
        target.write(chunk)
    return f"{digest.hexdigest()} {name}\0".encode()


def _mac(text: bytes, key_name: str) -> bytes:
    key = hmac.digest(settings.MASTER_KEYS.held[key_name], b"backup", "sha256")
    return hmac.digest(key, text, "sha256").hex().encode()
