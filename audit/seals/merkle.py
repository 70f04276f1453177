"""RFC 6962 Merkle trees, as arithmetic: nothing here needs a database.

A proof is a list of spans of leaves, each standing for its root. Making a proof and checking one
both start from those spans.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import reduce

HASH_BYTES = 32


def leaf_hash(data: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def subtrees(span: range) -> list[range]:
    """The complete subtrees that a span of the tree consists of, largest first."""
    found, start = [], span.start
    while start < span.stop:
        width = 1 << ((span.stop - start).bit_length() - 1)
        found.append(range(start, start + width))
        start += width
    return found


def join(roots: Sequence[bytes]) -> bytes:
    """Combine the roots of a span's `subtrees` into the span's root."""
    return reduce(lambda right, left: node_hash(left, right), reversed(roots))


class Frontier:
    """A growing tree, of which only the roots of its complete subtrees are kept."""

    def __init__(self, size: int = 0, roots: Iterable[bytes] = ()) -> None:
        self.size = size
        self.roots = list(roots)

    def add(self, leaf: bytes) -> list[bytes]:
        """Returns the roots of the subtrees that end in this leaf, from the leaf's own upwards."""
        completed, carry = [leaf], self.size
        while carry & 1:
            completed.append(node_hash(self.roots.pop(), completed[-1]))
            carry >>= 1
        self.roots.append(completed[-1])
        self.size += 1
        return completed

    @property
    def root(self) -> bytes:
        return join(self.roots)


def inclusion_spans(index: int, size: int) -> list[range]:
    """The siblings on the way from a leaf up to the root."""
    siblings, span = [], range(size)
    while span.stop - span.start > 1:
        left, right = _halves(span)
        span, sibling = (left, right) if index in left else (right, left)
        siblings.append(sibling)
    return siblings[::-1]


def consistency_spans(old_size: int, size: int) -> list[range]:
    """The old tree's last complete subtree, unless that is all of it, then the siblings above."""
    spans, span = [], range(size)
    while span.stop != old_size:
        left, right = _halves(span)
        span, sibling = (left, right) if old_size <= left.stop else (right, left)
        spans.append(sibling)
    return ([span] if span.start else []) + spans[::-1]


def proves_inclusion(
    proof: Sequence[bytes], *, leaf: bytes, index: int, size: int, root: bytes
) -> bool:
    if not 0 <= index < size or not _fits(proof, spans := inclusion_spans(index, size)):
        return False
    reached = leaf
    for span, sibling in zip(spans, proof, strict=True):
        reached = node_hash(*((sibling, reached) if span.start < index else (reached, sibling)))
    return len(leaf) == HASH_BYTES and reached == root


def proves_consistency(
    proof: Sequence[bytes], *, old_size: int, old_root: bytes, size: int, root: bytes
) -> bool:
    if not 0 < old_size <= size or not _fits(proof, spans := consistency_spans(old_size, size)):
        return False
    old = new = old_root
    for span, given in zip(spans, proof, strict=True):
        if span.stop == old_size:
            old = new = given
        elif span.stop < old_size:
            old, new = node_hash(given, old), node_hash(given, new)
        else:
            new = node_hash(new, given)
    return (old, new) == (old_root, root)


def _fits(proof: Sequence[bytes], spans: list[range]) -> bool:
    return len(proof) == len(spans) and all(len(each) == HASH_BYTES for each in proof)


def _halves(span: range) -> tuple[range, range]:
    middle = span.start + (1 << ((span.stop - span.start - 1).bit_length() - 1))
    return range(span.start, middle), range(middle, span.stop)
