"""Two lists of actions compared by name and parameters, and read against people's verdicts."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from checkpoints.content.display.page_pointers import Path
from checkpoints.content.parsing.parameters import leaves
from checkpoints.content.parsing.values import Value, canonical, same_meaning

# Past this many ways to pair the changed actions of one name, they are paired in their order.
_MOST_COMPARISONS = 10_000


class Verdict(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    DROPPED = "dropped"
    ADDED = "added"
    NOT_RUN = "not_run"


class Decided(StrEnum):
    """What was said of an original action. Only `DENIED` is the policy's word and no person's."""

    APPROVED = "approved"
    EDITED = "edited"
    REJECTED = "rejected"
    DENIED = "denied"


class Reading(StrEnum):
    """What a verdict means beside what was decided. The gravest comes first."""

    REPEATS_REJECTED = "repeats_rejected"
    VARIES_REJECTED = "varies_rejected"
    REPEATS_DENIED = "repeats_denied"
    IGNORES_EDIT = "ignores_edit"
    DROPS_APPROVED = "drops_approved"
    FOLLOWS_EDIT = "follows_edit"
    AVOIDS_REJECTED = "avoids_rejected"
    KEEPS_APPROVED = "keeps_approved"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]

    @property
    def agrees(self) -> bool:
        """Whether the new version does as people decided."""
        return self in (Reading.FOLLOWS_EDIT, Reading.AVOIDS_REJECTED, Reading.KEEPS_APPROVED)


_SENTENCES = {
    Reading.REPEATS_REJECTED: "Still does what was rejected",
    Reading.VARIES_REJECTED: "Does what was rejected, with other parameters",
    Reading.REPEATS_DENIED: "Still does what the policy denied",
    Reading.IGNORES_EDIT: "Still does what the reviewer had to edit",
    Reading.DROPS_APPROVED: "No longer does what was approved",
    Reading.FOLLOWS_EDIT: "Now does what the reviewer edited it to",
    Reading.AVOIDS_REJECTED: "No longer does what was rejected",
    Reading.KEEPS_APPROVED: "Still does what was approved",
}

_READINGS: dict[tuple[Decided | None, Verdict], Reading] = {
    (Decided.REJECTED, Verdict.SAME): Reading.REPEATS_REJECTED,
    (Decided.REJECTED, Verdict.CHANGED): Reading.VARIES_REJECTED,
    (Decided.REJECTED, Verdict.DROPPED): Reading.AVOIDS_REJECTED,
    (Decided.DENIED, Verdict.SAME): Reading.REPEATS_DENIED,
    (Decided.EDITED, Verdict.SAME): Reading.IGNORES_EDIT,
    (Decided.EDITED, Verdict.CHANGED): Reading.DROPS_APPROVED,
    (Decided.EDITED, Verdict.DROPPED): Reading.DROPS_APPROVED,
    (Decided.APPROVED, Verdict.SAME): Reading.KEEPS_APPROVED,
    (Decided.APPROVED, Verdict.CHANGED): Reading.DROPS_APPROVED,
    (Decided.APPROVED, Verdict.DROPPED): Reading.DROPS_APPROVED,
}


@dataclass(frozen=True, eq=False)
class Attempt:
    """One claim. `params` are as the agent claimed them, and `edited` as a reviewer left them."""

    name: str
    params: Value
    id: str = ""
    decided: Decided | None = None
    edited: Value = None
    # Whether it came to nothing: failed, rejected, denied or void. A fork's claim leaves this
    # None, and so fares as the original's claim of the same name and parameters did.
    failed: bool | None = None
    # Set by the comparison: the number of like attempts that this one stands for.
    tries: int = 1

    @cached_property
    def signature(self) -> tuple[str, str]:
        return self.name, canonical(self.params)

    @property
    def edited_signature(self) -> tuple[str, str] | None:
        return (self.name, canonical(self.edited)) if self.decided == Decided.EDITED else None


@dataclass(frozen=True, slots=True)
class ChangedParameter:
    """`before` is None if the parameter is new, and `after` if it is gone."""

    path: Path
    before: Value
    after: Value
    is_new: bool = False
    is_gone: bool = False


@dataclass(frozen=True)
class Pair:
    verdict: Verdict
    original: Attempt | None
    candidate: Attempt | None

    @property
    def changes(self) -> list[ChangedParameter]:
        if not (self.original and self.candidate):
            return []
        return list(changed_parameters(self.original.params, self.candidate.params))

    @property
    def reading(self) -> Reading | None:
        """None if nobody decided on the original, as when the policy let it through."""
        if not self.original:
            return None
        if self.candidate and self.candidate.signature == self.original.edited_signature:
            is_changed = self.verdict == Verdict.CHANGED
            return Reading.FOLLOWS_EDIT if is_changed else Reading.KEEPS_APPROVED
        return _READINGS.get((self.original.decided, self.verdict))


@dataclass(frozen=True)
class ComparedActions:
    verdict: Verdict
    # The original's actions in their order, then the added ones in theirs.
    pairs: list[Pair]

    @property
    def readings(self) -> list[Reading]:
        found = {pair.reading for pair in self.pairs}
        return [reading for reading in Reading if reading in found]


def compare_actions(
    original: Sequence[Attempt], candidate: Sequence[Attempt], *, cut_short: bool = False
) -> ComparedActions:
    """Order, key order, the spelling of numbers and retries after a failure make no difference.

    The whole is `dropped` or `added` if that is the only kind of difference, and `changed` for
    any other. If the candidate was `cut_short`, nothing counts as dropped, and the whole is
    `not_run` unless it had differed already.
    """
    old, new = _fold_retries(original), _fold_retries(_with_outcomes(candidate, original))
    partners = _pair(old, new)
    missing = Verdict.NOT_RUN if cut_short else Verdict.DROPPED
    pairs = []
    for attempt in old:
        if (partner := partners.get(attempt)) is None:
            pairs.append(Pair(missing, attempt, None))
        else:
            is_same = attempt.signature == partner.signature
            pairs.append(Pair(Verdict.SAME if is_same else Verdict.CHANGED, attempt, partner))
    taken = set(partners.values())
    pairs += [Pair(Verdict.ADDED, None, attempt) for attempt in new if attempt not in taken]
    kinds = {pair.verdict for pair in pairs} - {Verdict.SAME, Verdict.NOT_RUN}
    if not kinds:
        return ComparedActions(Verdict.NOT_RUN if cut_short else Verdict.SAME, pairs)
    return ComparedActions(kinds.pop() if len(kinds) == 1 else Verdict.CHANGED, pairs)


def changed_parameters(before: Value, after: Value, path: Path = ()) -> Iterator[ChangedParameter]:
    """Lists are compared place by place, since their order can matter, as a journey's legs do."""
    if isinstance(before, dict | list) and type(before) is type(after):
        old, new = _children(before), _children(after)
        for key in old | new:
            if key in old and key in new:
                yield from changed_parameters(old[key], new[key], (*path, key))
            else:
                is_new, is_gone = key not in old, key not in new
                yield ChangedParameter((*path, key), old.get(key), new.get(key), is_new, is_gone)
    elif not same_meaning(before, after):
        yield ChangedParameter(path, before, after)


def _children(value: Value) -> dict[str | int, Value]:
    if isinstance(value, dict):
        return dict(value.items())
    return dict(enumerate(value)) if isinstance(value, list) else {}


def _with_outcomes(candidate: Sequence[Attempt], original: Sequence[Attempt]) -> list[Attempt]:
    """The nth like claim fares as the original's nth did, and any further one as its last."""
    outcomes = defaultdict(list)
    for attempt in original:
        outcomes[attempt.signature].append(bool(attempt.failed))
    seen: Counter[tuple[str, str]] = Counter()
    known = []
    for attempt in candidate:
        recorded = outcomes.get(attempt.signature, [False])
        failed = recorded[min(seen[attempt.signature], len(recorded) - 1)]
        seen[attempt.signature] += 1
        known.append(replace(attempt, failed=failed) if attempt.failed is None else attempt)
    return known


def _fold_retries(attempts: Sequence[Attempt]) -> list[Attempt]:
    """An attempt that came to nothing and a like one after it are one action, shown by the last.

    The latest decision on any of them stands. Doing again what succeeded is a second action.
    """
    actions: list[Attempt] = []
    latest: dict[tuple[str, str], int] = {}
    for attempt in attempts:
        at = latest.get(attempt.signature)
        if at is not None and (earlier := actions[at]).failed:
            source = attempt if attempt.decided else earlier
            actions[at] = replace(
                attempt, decided=source.decided, edited=source.edited, tries=earlier.tries + 1
            )
        else:
            latest[attempt.signature] = len(actions)
            actions.append(replace(attempt))
    return actions


def _pair(old: list[Attempt], new: list[Attempt]) -> dict[Attempt, Attempt]:
    """Equal actions first, then those that equal an edit, then the most alike of each name."""
    free: dict[tuple[str, str] | None, deque[Attempt]] = defaultdict(deque)
    for attempt in new:
        free[attempt.signature].append(attempt)
    partners: dict[Attempt, Attempt] = {}
    for attempt in old:
        if equal := free.get(attempt.signature):
            partners[attempt] = equal.popleft()
    for attempt in old:
        if attempt not in partners and (equal := free.get(attempt.edited_signature)):
            partners[attempt] = equal.popleft()
    paired = {*partners, *partners.values()}
    left: dict[str, tuple[list[Attempt], list[Attempt]]] = defaultdict(lambda: ([], []))
    for side, attempts in enumerate((old, new)):
        for attempt in attempts:
            if attempt not in paired:
                left[attempt.name][side].append(attempt)
    for namesakes in left.values():
        partners.update(_most_alike(*namesakes))
    return partners


def _most_alike(old: list[Attempt], new: list[Attempt]) -> Iterator[tuple[Attempt, Attempt]]:
    """A shared value counts for more the fewer actions have it, so an id outweighs a currency.

    A text counts double, since two amounts are more often equal by chance than two ids are.
    """
    if len(old) * len(new) > _MOST_COMPARISONS:
        yield from zip(old, new, strict=False)
        return
    values = {
        attempt: {(path, canonical(leaf)) for path, leaf in leaves(attempt.params)}
        for attempt in (*old, *new)
    }
    holders = Counter(value for held in values.values() for value in held)

    def likeness(pair: tuple[Attempt, Attempt]) -> int:
        return sum(
            (2_000_000 if text.startswith('"') else 1_000_000) // holders[path, text]
            for path, text in values[pair[0]] & values[pair[1]]
        )

    taken: set[Attempt] = set()
    for pair in sorted(((a, b) for a in old for b in new), key=likeness, reverse=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            yield pair
