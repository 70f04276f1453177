"""Sign a log's tree, and never one that contradicts an earlier seal."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from audit.actors import Actor
from audit.columns import save_columns
from audit.keys.encryption import Damaged
from audit.models import Log, Origin, Seal, Stream
from audit.recording import open_stream, record
from audit.seals import folder, merkle, signed_notes, trees

ORIGIN_STARTED = "log.origin_started"
_IDLE_INTERVAL = timedelta(hours=1)
# Even an idle log is sealed each hour.
OVERDUE_AFTER = 2 * _IDLE_INTERVAL


class CannotSeal(Exception):
    """The message is also kept in the log's `sealing_trouble`."""


def seal_now(log: Log) -> Seal | None:
    """Seal all committed entries. Returns None for an empty log. Call this outside a transaction.

    The tree commits before its seal is written, so that no crash leaves a seal without its tree.
    """
    try:
        with transaction.atomic(durable=True):
            _refuse_contradiction(trees.lock_origin(log))
        trees.extend_tree(log)
        with transaction.atomic(durable=True):
            seal = _sign(trees.lock_origin(log))
    except (Damaged, OSError) as error:
        cause = error
        if isinstance(error, OSError):
            cause = Damaged(f"the seals folder cannot be used ({error.strerror})")
        Log.objects.filter(id=log.id).update(sealing_trouble=str(cause))
        raise CannotSeal(str(cause)) from error
    Log.objects.filter(id=log.id).exclude(sealing_trouble="").update(sealing_trouble="")
    return seal


def _sign(origin: Origin) -> Seal | None:
    """Seal the tree if it grew, and otherwise once an hour, to show that sealing still runs."""
    _refuse_contradiction(origin)
    last, now = trees.last_seal(origin), timezone.now()
    if not origin.size or (
        last and last.size == origin.size and abs(now - last.at) < _IDLE_INTERVAL
    ):
        return last
    [root] = trees.roots(origin, [range(origin.size)])
    statement = signed_notes.Statement(origin.name, origin.size, root, now)
    note = signed_notes.sign(statement, origin.log.key_name, origin.log.signing_key)
    number = max(folder.last_number(origin), last.number if last else 0) + 1
    folder.write(origin, number, note)
    return origin.seals.create(number=number, size=origin.size, at=now, note=note)


def _refuse_contradiction(origin: Origin) -> None:
    """Check the tree against the last seal in the folder and, in case that was emptied, the
    database."""
    if max(folder.origin_numbers(origin.log), default=0) > origin.number:
        raise Damaged("the seals folder has a later origin, so the database is an older copy")
    stored = trees.last_seal(origin)
    earlier = {folder.newest(origin), (stored.number, stored.note) if stored else None}
    for number, note in filter(None, earlier):
        try:
            said = origin.log.verifier_key.open(note)
        except signed_notes.BadSeal as problem:
            raise Damaged(f"seal {number} {problem}") from None
        if said.size > origin.size:
            raise Damaged(f"the tree is shorter than seal {number} says, as in an older copy")
        [root] = trees.roots(origin, [range(origin.size)])
        proof = trees.consistency_proof(origin, said.size, origin.size)
        if not merkle.proves_consistency(
            proof, old_size=said.size, old_root=said.root, size=origin.size, root=root
        ):
            raise Damaged(f"the tree contradicts seal {number}")


@transaction.atomic
def start_origin(log: Log, *, actor: Actor, backup_at: datetime | None = None) -> Origin:
    """Go on in a new tree, because the database has lost entries that were sealed.

    Sealed entries stay in their tree, under the same key. The new tree's first entry gives, for
    each earlier origin, its last seal and how much of it was kept, so the gap is on the record.
    """
    old = trees.lock_origin(log)
    _drop_unsealed_leaves(old)
    known = {origin.number: origin for origin in log.origins.all()}
    numbers = sorted({*known, *folder.origin_numbers(log)})
    ended = [_ending(known.get(number) or Origin(log=log, number=number)) for number in numbers]
    origin = log.origins.create(number=numbers[-1] + 1)
    content = {"origin": origin.name, "ended": ended, "backup_at": backup_at}
    entry = record(open_stream(log.id, "origin"), ORIGIN_STARTED, actor=actor, content=content)
    trees.add_leaves(origin, [entry])
    return origin


def _ending(origin: Origin) -> dict[str, object]:
    _, note = folder.newest(origin) or (0, "")
    sealed = origin.log.verifier_key.open(note).size if note else origin.size
    return {"origin": origin.name, "last_seal": note, "sealed": sealed, "kept": origin.size}


def _drop_unsealed_leaves(origin: Origin) -> None:
    """An ended tree gets no more seals, so move its unsealed entries back to await the next
    tree."""
    last = trees.last_seal(origin)
    save_columns(origin, size=last.size if last else 0)
    unsealed = origin.leaves.filter(index__gte=origin.size)
    for stream_id, first in unsealed.values_list("stream_id").annotate(Min("entry")):
        Stream.objects.filter(id=stream_id).update(unsealed_from=first)
    unsealed.delete()
