"""Runs on an auditor's own computer, so nothing that it imports may need settings or models."""

import textwrap
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from audit.seals.signed_notes import VerifierKey, base64
from checkpoints.content.display.phrases import count
from checkpoints.content.display.visible_text import visible
from records.reading.pack_archive import open_file
from records.reading.pack_checking import Proved, check_pack
from records.reading.pack_format import BadPack

_LONGEST_KEY_FILE = 10_000


class Command(BaseCommand):
    help = "Check an evidence pack against the key that an auditor keeps. Needs no installation."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("pack", type=Path, help="the ZIP, as it was downloaded")
        parser.add_argument(
            "--key", required=True, help="what `waypost verifier_key` printed, or a file with it"
        )

    def handle(self, *, pack: Path, key: str, **options: Any) -> str:
        trusted = _key(key)
        try:
            with open_file(pack) as file:
                proved = check_pack(file, trusted)
        except OSError as error:
            raise CommandError(f"{pack} cannot be read: {error.strerror}.") from None
        except BadPack as problem:
            raise CommandError(f"The pack FAILED the check. Do not rely on it. {problem}") from None
        return "\n".join(
            [
                "The pack is whole.\n\nThis proves:",
                *map(_point, _proved(proved, trusted)),
                "\nIt cannot prove:",
                *map(_point, _not_proved(proved)),
            ]
        )


def _key(given: str) -> VerifierKey:
    try:
        try:
            with Path(given).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
                return VerifierKey.parse(file.read(_LONGEST_KEY_FILE))
        except (OSError, RuntimeError):
            return VerifierKey.parse(given)
    except ValueError as problem:
        raise CommandError(
            f"--key {problem}. Give what `waypost verifier_key` printed, or a file with it."
        ) from None


def _point(text: str) -> str:
    return textwrap.fill(
        text, 80, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
    )


def _proved(proved: Proved, key: VerifierKey) -> Iterator[str]:
    seal = proved.seal
    yield (
        f"Your key, {key.name}, signed the seal. It is dated {seal.at:%Y-%m-%d %H:%M:%S} UTC, "
        f"covers {seal.size:,} entries of the log, and has the root {base64(seal.root)}"
    )
    yield (
        f"The {proved.entries:,} entries of {count(proved.runs, 'run')} are sealed. From the start "
        "of each run to its export, none was changed, removed, added or reordered."
    )
    yield (
        f"The pack's {proved.files:,} files, the report among them, are those that "
        f"{visible(proved.exported_by)} exported on {visible(proved.exported_at[:10])}. "
        "None was changed, removed or added."
    )
    if proved.revealed:
        yield (
            f"The entries' contents, and {count(proved.exact_files, 'file')} of exact states, "
            "task outputs, plans, parameters and results, are what was logged at the time."
        )


def _not_proved(proved: Proved) -> Iterator[str]:
    yield (
        "That these are all the runs that matter. A pack covers only what its exporter asked for "
        "and may see, and nothing that happened later."
    )
    if proved.unreported:
        yield (
            "That the report tells of every entry. It leaves out those logged while the pack was "
            f"being made, which number {proved.unreported:,}."
        )
    yield "That the report tells the entries' contents rightly. " + (
        "You can compare it with contents.txt."
        if proved.revealed
        else "This pack is masked, so they stay closed. A revealed pack opens them."
    )
    yield (
        "That an entry is true. It shows what an agent or a person told Waypost, at the time on "
        "the server's clock. An agent's code can act without asking."
    )
    yield (
        "That the holder of the master key did not rewrite the whole log and seal it again. To "
        "rule that out, check this seal's consistency with one that you got earlier."
    )
    if proved.earlier_origins:
        yield (
            "That nothing was lost. The log was recovered from an older backup, and entries "
            "written after that backup are gone. Ask what happened."
        )
