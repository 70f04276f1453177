"""Keep a log's Merkle tree in the database, and prove things from it.

A cursor such as `id > last` would skip a transaction that commits late. So new entries are those
without a leaf, and each stream's `unsealed_from`, which commits with its entry, says how far back
to look for them.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, Max, Min, OuterRef, QuerySet

from audit.columns import save_columns
from audit.keys.encryption import Damaged
from audit.models import Entry, Leaf, Log, Origin, Seal, Stream
from audit.seals import merkle, signed_notes

_BATCH = 1000


def current_origin(log: Log) -> Origin:
    if origin := log.origins.order_by("-number").first():
        return origin
    raise Damaged(f"log {log.id} has no tree")


def lock_origin(log: Log) -> Origin:
    """Take the lock for extending, sealing or ending a tree. It does not block new entries."""
    Log.objects.select_for_update(no_key=True).get(id=log.id)
    return current_origin(log)


def not_in_tree(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    return entries.filter(~Exists(Leaf.objects.filter(entry=OuterRef("id"))))


def extend_tree(log: Log) -> None:
    """Add every entry that had committed when this was called, each stream's in their order."""
    last = log.entries.aggregate(id=Max("id"))["id"]
    first = _unsealed(log).aggregate(id=Min("unsealed_from"))["id"]
    while last and first:
        with transaction.atomic(durable=True):
            origin = lock_origin(log)
            new = not_in_tree(log.entries.filter(id__range=(first, last)))
            entries = list(new.defer("encrypted_content").order_by("id")[:_BATCH])
            add_leaves(origin, entries)
        first = entries[-1].id + 1 if len(entries) == _BATCH else None
    _advance_unsealed_from(log)


def add_leaves(origin: Origin, entries: Sequence[Entry]) -> None:
    """The caller holds `lock_origin`."""
    if not entries:
        return
    tree = merkle.Frontier(origin.size, roots(origin, merkle.subtrees(range(origin.size))))
    Leaf.objects.bulk_create(
        Leaf(
            entry_id=entry.id,
            origin=origin,
            index=tree.size,
            stream_id=entry.stream_id,
            seq=entry.seq,
            hashes=b"".join(tree.add(merkle.leaf_hash(entry.canonical()))),
        )
        for entry in entries
    )
    save_columns(origin, size=tree.size)


def _unsealed(log: Log) -> QuerySet[Stream]:
    return log.streams.filter(unsealed_from__isnull=False)


def _advance_unsealed_from(log: Log) -> None:
    """Advance `unsealed_from`. A locked stream is skipped, which only lengthens the next scan."""
    marked = list(_unsealed(log).order_by("unsealed_from").values_list("id", "unsealed_from"))
    if not marked:
        return
    lowest = min(mark or 0 for _, mark in marked)
    for start in range(0, len(marked), _BATCH):
        with transaction.atomic():
            batch = Stream.objects.filter(id__in=dict(marked[start : start + _BATCH]))
            idle = batch.select_for_update(skip_locked=True, no_key=True)
            locked = set(idle.values_list("id", flat=True))
            waiting = not_in_tree(log.entries.filter(id__gte=lowest))
            firsts = dict(waiting.values_list("stream").annotate(Min("id")))
            Stream.objects.filter(id__in=locked - firsts.keys()).update(unsealed_from=None)
            for stream_id in locked & firsts.keys():
                Stream.objects.filter(id=stream_id).update(unsealed_from=firsts[stream_id])


def roots(origin: Origin, spans: Sequence[range]) -> list[bytes]:
    """The root of each span of leaves, with one query."""
    parts = [merkle.subtrees(span) for span in spans]
    ends = {subtree[-1] for subtrees in parts for subtree in subtrees}
    stored = dict(origin.leaves.filter(index__in=ends).values_list("index", "hashes"))
    if missing := ends - stored.keys():
        raise Damaged(f"leaf {min(missing)} of the tree {origin.name} is missing")

    def root_of(subtree: range) -> bytes:
        start = (len(subtree).bit_length() - 1) * merkle.HASH_BYTES
        return bytes(stored[subtree[-1]][start : start + merkle.HASH_BYTES])

    return [merkle.join([root_of(subtree) for subtree in subtrees]) for subtrees in parts]


def inclusion_proof(origin: Origin, index: int, size: int) -> list[bytes]:
    return roots(origin, merkle.inclusion_spans(index, size))


def consistency_proof(origin: Origin, old_size: int, size: int) -> list[bytes]:
    return roots(origin, merkle.consistency_spans(old_size, size))


def last_seal(origin: Origin) -> Seal | None:
    return origin.seals.order_by("-number").first()


def tlog_proofs(entries: Sequence[Entry], seal: Seal | None = None) -> list[str | None]:
    """Each entry's C2SP proof, or None if it is not sealed yet. Takes up to a few hundred entries.

    A proof is made against `seal` if that is of the entry's tree, else against that tree's last.
    """
    leaves = list(Leaf.objects.select_related("origin").filter(entry__in=entries))
    proofs = {}
    for origin in {leaf.origin for leaf in leaves}:
        if not (under := seal if seal and seal.origin_id == origin.id else last_seal(origin)):
            continue
        paths = {
            leaf: merkle.inclusion_spans(leaf.index, under.size)
            for leaf in leaves
            if leaf.origin == origin and leaf.index < under.size
        }
        spans = list({span for path in paths.values() for span in path})
        root_of = dict(zip(spans, roots(origin, spans), strict=True))
        for leaf, path in paths.items():
            proof = [root_of[span] for span in path]
            proofs[leaf.entry_id] = signed_notes.proof_text(leaf.index, proof, under.note)
    return [proofs.get(entry.id) for entry in entries]
