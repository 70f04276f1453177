"""The seals folder. Files are made once, and never changed, renamed or removed.

LOG/ORIGIN/THOUSAND/NUMBER.seal keeps every folder short, so the newest seal is quick to find.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from audit.models import Log, Origin

# Room for many witnesses' signatures.
_LONGEST_SEAL = 100_000
_LINES_IN_A_SEAL = 7


def origin_numbers(log: Log) -> list[int]:
    return [number for number, _ in _numbered(settings.SEALS_DIR / str(log.id))]


def path_of(origin: Origin, number: int) -> Path:
    return _folder_of(origin) / f"{number // 1000:06}" / f"{number:09}.seal"


def seals_of(
    origin: Origin, *, newest_first: bool = False, first: int = 0
) -> Iterator[tuple[int, str]]:
    """Each seal's number and text. The text is empty if the file is incomplete."""
    for thousands, folder in _numbered(_folder_of(origin), reverse=newest_first):
        if thousands >= first // 1000:
            for number, _ in _numbered(folder, ".seal", reverse=newest_first):
                if number >= first:
                    yield number, read(origin, number)


def newest(origin: Origin) -> tuple[int, str] | None:
    return next((seal for seal in seals_of(origin, newest_first=True) if seal[1]), None)


def last_number(origin: Origin) -> int:
    return next((number for number, _ in seals_of(origin, newest_first=True)), 0)


def read(origin: Origin, number: int) -> str:
    """Empty if there is no such file, or if a crash or a full disk cut it short."""
    try:
        with path_of(origin, number).open("rb") as file:
            note = file.read(_LONGEST_SEAL).decode(errors="replace")
    except FileNotFoundError:
        return ""
    begins_as_a_seal = origin.name.startswith(note.partition("\n")[0])
    return "" if begins_as_a_seal and note.count("\n") < _LINES_IN_A_SEAL else note


def write(origin: Origin, number: int, note: str) -> None:
    write_once(path_of(origin, number), note.encode())


def write_once(path: Path, content: bytes) -> None:
    """`path` is three folders below the seals folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    # Sync the folders too, so that a power cut cannot lose the new file's directory entry.
    for parent in path.parents[:4]:
        fsync_folder(parent)


def fsync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _folder_of(origin: Origin) -> Path:
    return settings.SEALS_DIR / str(origin.log_id) / str(origin.number)


def _numbered(folder: Path, suffix: str = "", *, reverse: bool = False) -> list[tuple[int, Path]]:
    paths = folder.iterdir() if folder.is_dir() else ()
    found = [(path.stem, path) for path in paths if path.suffix == suffix]
    return sorted(((int(stem), path) for stem, path in found if stem.isdecimal()), reverse=reverse)
