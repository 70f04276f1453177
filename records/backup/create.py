"""Take a backup, while Waypost runs."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.forms import model_to_dict
from django.utils import timezone

from audit.actors import Actor
from audit.database import process_lock
from audit.dumps import dumper
from audit.installation import Installation
from audit.keys import rotation
from audit.models import Log, Origin
from audit.recording import installation_stream, record
from audit.seals import folder, trees
from records.backup import archive
from records.backup.archive import Manifest, Unusable
from records.events import Event
from records.journal import files
from tenants.models import SentForm

# A session's id would let whoever reads the backup sign in. A sent form ends with its session.
_EMPTIED = (Installation._meta.db_table, Session._meta.db_table, SentForm._meta.db_table)


def take_backup(path: Path, *, actor: Actor) -> Manifest:
    """Until the whole file is on the disk, `path` stays as it was."""
    if path.is_dir():
        raise Unusable(f"{path} is a folder. Name a file, such as {path / 'waypost.backup'}.")
    if path.exists() and not archive.is_backup(path):
        raise Unusable(f"{path} exists and is not a Waypost backup. Choose another name.")
    if path.is_relative_to(settings.SEALS_DIR):
        raise Unusable(f"{path} is in the seals folder, which is backed up. Choose another place.")
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        dump, draft = Path(scratch, "dump"), Path(scratch, "draft")
        with process_lock(rotation.LOCK):
            manifest = _describe()
            dumper().dump(dump, emptied=_EMPTIED)
        # List the seal files after the dump, so that each seal in the dump has its file.
        taken_at = datetime.fromisoformat(manifest.taken_at)
        seals = [
            (archive.SEALS + name, file)
            for log_id in Log.objects.values_list("id", flat=True)
            for name, file in seal_files(log_id, taken_at)
        ]
        archive.write(draft, manifest, [(archive.DATABASE, dump), *seals])
        draft.replace(path)
    folder.fsync_folder(path.parent)
    content = {"path": str(path), "master_keys": manifest.master_keys}
    record(installation_stream(), Event.BACKUP_TAKEN, actor=actor, content=content)
    return manifest


def seals_are_missing() -> bool:
    """As when the command was given another seals folder than the worker."""
    lasts = (trees.last_seal(origin) for origin in Origin.objects.all())
    return any(seal and not folder.read(seal.origin, seal.number) for seal in lasts)


def _describe() -> Manifest:
    installation = Installation.current()
    installation.require_keys()
    return Manifest(
        taken_at=timezone.now().isoformat(),
        database=connection.display_name,
        migrations=[".".join(name) for name in MigrationRecorder(connection).applied_migrations()],
        installation=model_to_dict(installation),
        master_keys=installation.needed_keys,
        logs={str(log.id): log.verifier_key.public.hex() for log in Log.objects.all()},
    )


def seal_files(log_id: UUID | str, taken_at: datetime) -> Iterator[tuple[str, Path]]:
    """The files of a log's folder that a backup includes, each with its relative name.

    Journal files of earlier days are left out: they are many, and the dump has their changes.
    """
    first_day = f"{taken_at - timedelta(days=1):%Y-%m-%d}"

    def below(parent: Path) -> Iterator[Path]:
        """`Path.rglob` would pass over a folder that it may not read."""
        for path in sorted(parent.iterdir()):
            if not (parent.name.startswith(files.FOLDER) and path.name < first_day):
                yield from below(path) if path.is_dir() else [path]

    if (top := settings.SEALS_DIR / str(log_id)).exists():
        for path in below(top):
            yield path.relative_to(settings.SEALS_DIR).as_posix(), path
