"""A pack's ZIP in the database: chunks, and in the pack's row their list and their key.

Each chunk is written, read and deleted by a statement of its own. It counts only once the list
names it, and nobody can read it once the list is gone, so neither step needs a long transaction.
"""

import secrets
from collections.abc import Callable
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from audit.database import plain_rows
from audit.keys.encryption import Damaged, decrypt, encrypt
from records.models import Pack, PackChunk
from records.storage.chunked_files import CHUNK_BYTES, ChunkedFile


class ChunkList(msgspec.Struct):
    key: bytes
    size: int
    ids: list[UUID]

    def dump(self) -> bytes:
        return msgspec.json.encode(self)


def chunk_list_of(pack: Pack) -> ChunkList | None:
    return msgspec.json.decode(text, type=ChunkList) if (text := pack.chunk_list) else None


def open_archive(pack: Pack) -> ChunkedFile:
    """Writing to it does not change the pack. Reading raises `Damaged` once the pack is gone."""
    if listed := chunk_list_of(pack):
        return ChunkedFile(listed.size, lambda number: _read_chunk(pack, listed, number))
    # The first release stored the ZIP in the pack's row.
    if not (whole := pack.archive):
        raise Damaged(f"pack {pack.id} has no content")
    return ChunkedFile(len(whole), lambda n: whole[n * CHUNK_BYTES : (n + 1) * CHUNK_BYTES])


def _read_chunk(pack: Pack, listed: ChunkList, number: int) -> bytes:
    kept = Pack.objects.filter(id=pack.id, removed="").values("id")
    rows = PackChunk.objects.filter(id=listed.ids[number], pack_id__in=kept)
    for (blob,) in plain_rows(rows.values_list("encrypted_content")):
        return decrypt(listed.key, blob, associated_data=_associated_data(listed.ids[number]))
    raise Damaged(f"chunk {number} of pack {pack.id} is missing")


def store_chunks(pack: Pack, file: ChunkedFile, advance: Callable[[], None]) -> ChunkList:
    """Store what the pack lacks of `file`, which is new or else came from `open_archive`."""
    before = chunk_list_of(pack) or ChunkList(secrets.token_bytes(32), 0, [])
    ids = []
    for number in file.chunk_numbers:
        if number < len(before.ids) and number not in file.changed:
            ids.append(before.ids[number])
            continue
        advance()
        row = PackChunk(pack_id=pack.id)
        bound_to = _associated_data(row.id)
        row.encrypted_content = encrypt(before.key, file.chunk(number), associated_data=bound_to)
        row.save(force_insert=True)
        ids.append(row.id)
    return ChunkList(before.key, file.size, ids)


def is_stored(listed: ChunkList) -> bool:
    return PackChunk.objects.filter(id__in=listed.ids).count() == len(listed.ids)


def delete_unlisted_chunks(pack: Pack) -> None:
    """Those that a killed worker left, and the end of a draft that has been completed."""
    listed = chunk_list_of(pack)
    _delete(PackChunk.objects.filter(pack_id=pack.id).exclude(id__in=listed.ids if listed else []))


def delete_chunks_of_removed_packs() -> None:
    _delete(PackChunk.objects.exclude(pack_id__in=Pack.objects.filter(removed="").values("id")))


def _delete(chunks: QuerySet[PackChunk]) -> None:
    for chunk_id in list(chunks.values_list("id", flat=True)):
        PackChunk.objects.filter(id=chunk_id).delete()


def _associated_data(chunk_id: UUID) -> str:
    return f"pack chunk {chunk_id}"
