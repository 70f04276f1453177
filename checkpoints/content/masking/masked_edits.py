"""Putting hidden values back into an edit that was made on their masked form."""

from collections import Counter

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.masking.credentials import DOT
from checkpoints.content.parsing import pointers
from checkpoints.content.parsing.values import Value, dump


def restore(original: Value, shown: Value, edited: Value, path: Path) -> Value:
    if edited == shown:
        return original
    if isinstance(edited, dict):
        known = {}
        if isinstance(original, dict) and isinstance(shown, dict):
            known = {name: (key, shown[name]) for key, name in zip(original, shown, strict=True)}
        restored = {}
        for name, item in edited.items():
            if name in known and isinstance(original, dict):
                key, seen = known[name]
                restored[key] = restore(original[key], seen, item, (*path, name))
            else:
                _refuse_masks(name, (*path, name))
                restored[name] = restore(None, None, item, (*path, name))
        return restored
    if isinstance(edited, list):
        if isinstance(original, list) and isinstance(shown, list):
            return _restore_items(original, shown, edited, path)
        return _restore_items([], [], edited, path)
    if isinstance(edited, str):
        _refuse_masks(edited, path)
    return edited


def _restore_items(
    original: list[Value], shown: list[Value], edited: list[Value], path: Path
) -> list[Value]:
    """Restore items that may have moved. It never guesses, since that could pay the wrong card."""
    originals: dict[bytes, dict[bytes, Value]] = {}
    for item, seen in zip(original, shown, strict=True):
        originals.setdefault(dump(seen), {})[dump(item)] = item
    looks = [dump(item) for item in edited]
    left_alone = set(looks)
    in_place = len(edited) == len(shown) and all(
        look == dump(seen) or look not in originals for look, seen in zip(looks, shown, strict=True)
    )
    changed = [at for at, seen in enumerate(shown) if dump(seen) not in left_alone]
    changed_masks = Counter(_masks(shown[at]) for at in changed)
    restored = []
    for at, (item, look) in enumerate(zip(edited, looks, strict=True)):
        alike = originals.get(look, {})
        # The masks do not show whether the item was moved here or edited to look like another.
        doubtful = (
            len(edited) == len(shown)
            and look != dump(shown[at])
            and bool(_masks(item) & _masks(shown[at]))
        )
        if len(alike) == 1 and not doubtful:
            restored.append(next(iter(alike.values())))
        elif in_place and (alike or changed_masks[_masks(shown[at])] <= 1):
            restored.append(restore(original[at], shown[at], item, (*path, at)))
        else:
            restored.append(restore(None, None, item, (*path, at)))
    return restored


def _masks(value: Value) -> frozenset[str]:
    if isinstance(value, dict):
        return _masks([*value, *value.values()])
    if isinstance(value, list):
        return frozenset().union(*map(_masks, value))
    return frozenset([value] if isinstance(value, str) and DOT in value else [])


def _refuse_masks(text: str, path: Path) -> None:
    if DOT * 2 in text:
        raise ValueError(
            f"{pointers.join(path) or 'The value'} was changed or moved but still holds mask "
            f"characters ({DOT * 4}). Leave it exactly as shown, or type the whole value."
        )
