from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from tqdm import tqdm

from audit.actors import COMMAND_LINE
from audit.database import process_lock
from audit.installation import Installation
from audit.keys import rotation
from tenants.management.base import RefusingCommand
from waypost.master_key import add_key


class Command(RefusingCommand):
    help = "Wrap every key under a new master key. If it is cut short, run it again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--generate",
            action="store_true",
            help="first add a new key to the key file, which every node must read",
        )

    def handle(self, *, generate: bool, **options: Any) -> None:
        with process_lock(rotation.LOCK):
            if generate:
                _generate()
            installation = rotation.start_rotation(actor=COMMAND_LINE)
            total = sum(model._default_manager.count() for model in rotation.WRAPPED)
            with tqdm(desc="Wrapping", total=total, leave=False, disable=None) as bar:
                done = rotation.finish_rotation(actor=COMMAND_LINE, advance=bar.update)
        old, new = installation.outgoing_key, installation.master_key
        names = list(settings.MASTER_KEYS.held)
        source = settings.MASTER_KEYS.file or "WAYPOST_MASTER_KEY"
        self.stdout.write(
            f"The master key is now {new}, key {names.index(new) + 1} in {source}. "
            f"Keys wrapped again: {done.count:,}.\n"
            "Store a copy of it, and take a new backup.\n"
            f"Then remove {old}, key {names.index(old) + 1}, from every node. "
            "Keep it for as long as you keep older backups, which need it."
        )
        if done.damaged:
            raise CommandError(
                f"Keys that no master key opens: {len(done.damaged):,}, such as "
                f"{done.damaged[0]}. They were left alone. Run `waypost verify_log`."
            )


def _generate() -> None:
    """Add a new key, unless an earlier, interrupted run of this command already added one."""
    keys, installation = settings.MASTER_KEYS, Installation.current()
    if keys.file is None:
        raise CommandError("--generate needs a key file. Add the new key to WAYPOST_MASTER_KEY.")
    if not installation.outgoing_key and not rotation.unused_keys(installation):
        try:
            add_key(keys.file)
        except OSError as error:
            raise CommandError(f"No key can be added to {keys.file}: {error.strerror}.") from None
        keys.read_again()
