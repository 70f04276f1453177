"""One turn with all that later checkpoints did to it, and the turn as it stood at any of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

from checkpoints.content.conversations.turns import Call, SavedResult, Turn
from checkpoints.content.parsing.values import Value, same_meaning

# Whether a checkpoint, given by its `seq`, is on the line of history that is being read.
Line: TypeAlias = Callable[[int], bool]

# A system prompt may change at every step. The checkpoints hold the versions in between.
MOST_SYSTEM_REWRITES = 10


class Answer(NamedTuple):
    call: int
    saved: SavedResult
    is_rewrite: bool


class Growth(NamedTuple):
    """A streamed turn grew at `seq`. The rest is how long its parts were until then."""

    seq: int
    text: int
    reasoning: int
    calls: int


@dataclass(slots=True)
class TurnHistory:
    turn: Turn
    answers: list[Answer] = field(default_factory=list)
    rewrites: list[Turn] = field(default_factory=list)
    growth: list[Growth] = field(default_factory=list)
    # The checkpoints at which the agent's state lost it (False) or had it again (True).
    held: list[tuple[int, bool]] = field(default_factory=list)

    def as_of(self, line: Line) -> Turn:
        """The turn with only what the checkpoints on `line` did to it."""
        turn = replace(self.turn, calls=[replace(call) for call in self.turn.calls])
        for call in turn.calls:
            call.rewrites, call.undone_results = [], []
        for number, saved, is_rewrite in self.answers:
            call = turn.calls[number]
            if line(saved.seq) and (is_rewrite or call.answered):
                call.rewrites.append(saved)
            elif line(saved.seq):
                call.result, call.error, call.result_seq = saved.result, saved.error, saved.seq
                call.answered, call.other, call.handed_in = True, saved.other, saved.handed_in
        if cut := next((each for each in self.growth if not line(each.seq)), None):
            turn.text, turn.reasoning = turn.text[: cut.text], turn.reasoning[: cut.reasoning]
            del turn.calls[cut.calls :]
        turn.rewrites = [each for each in self.rewrites if line(each.seq)]
        seq, is_held = next((each for each in reversed(self.held) if line(each[0])), (0, True))
        turn.trimmed_seq = 0 if is_held else seq
        return turn

    def with_undone(self, line: Line, until: int) -> Turn:
        """Like `as_of`, but what was undone up to checkpoint `until` is there, and marked."""
        if not line(self.turn.seq):
            return replace(self.as_of(lambda seq: seq <= until), undone=True)
        turn = self.as_of(line)
        for number, saved, _ in self.answers:
            if saved.seq <= until and not line(saved.seq) and number < len(turn.calls):
                turn.calls[number].undone_results.append(saved)
        return turn

    def rewrite(self, turn: Turn, seq: int) -> None:
        self.rewrites.append(replace(turn, n=self.turn.n, seq=seq))
        if self.turn.role == "system" and not self.turn.inserted:
            del self.rewrites[:-MOST_SYSTEM_REWRITES]

    def grows_into(self, new: Turn) -> bool:
        """Whether `new` is this turn, streamed further. An answered call is complete."""
        old, answered = self.turn, {each.call for each in self.answers}
        return (
            new.text.startswith(old.text)
            and (new.reasoning.startswith(old.reasoning) or bool(old.text or old.calls))
            and len(new.calls) >= len(old.calls)
            and all(
                after.name.startswith(before.name)
                and before.id in ("", after.id)
                and (same_meaning if at in answered else _is_start_of)(
                    before.arguments, after.arguments
                )
                for at, (before, after) in enumerate(zip(old.calls, new.calls, strict=False))
            )
        )

    def grow(self, turn: Turn, seq: int) -> None:
        """Take what a streamed message has gained, or the ids and fields that any has."""
        own = self.turn
        reasoning = turn.reasoning if turn.reasoning.startswith(own.reasoning) else own.reasoning
        before = Growth(seq, len(own.text), len(own.reasoning), len(own.calls))
        if before != (seq, len(turn.text), len(reasoning), len(turn.calls)):
            self.growth.append(before)
        own.text, own.reasoning, own.calls = turn.text, reasoning, turn.calls
        own.attachments, own.name = turn.attachments, turn.name or own.name
        own.other = own.other | turn.other

    def packed(self) -> list[Any]:
        """What `unpacked` reads, once it has been through `values.dump` and `values.load`."""
        answers = [
            [number, saved.seq, saved.result, saved.error, saved.other, saved.handed_in, is_rewrite]
            for number, saved, is_rewrite in self.answers
        ]
        return [_packed(self.turn), answers, [*map(_packed, self.rewrites)], self.growth, self.held]

    @classmethod
    def unpacked(cls, n: int, packed: Any) -> Self:
        turn, answers, rewrites, growth, held = packed
        return cls(
            _unpacked(n, turn),
            [
                Answer(int(number.text), SavedResult(int(seq.text), *saved), is_rewrite)
                for number, seq, *saved, is_rewrite in answers
            ],
            [_unpacked(n, each) for each in rewrites],
            [Growth(*(int(number.text) for number in each)) for each in growth],
            [(int(seq.text), is_held) for seq, is_held in held],
        )


def _is_start_of(old: Value, new: Value) -> bool:
    """Streamed arguments are JSON that is cut short, or as much of it as could be parsed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and _is_start_of(item, new[name]) for name, item in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) <= len(new) and all(map(_is_start_of, old, new))
    if isinstance(old, str):
        return new.startswith(old) if isinstance(new, str) else old[:1] in ("", "{")
    return old is None or old == new


def _packed(turn: Turn) -> list[Any]:
    calls = [[call.id, call.name, call.arguments] for call in turn.calls]
    said = [turn.role, turn.text, turn.reasoning, calls, turn.attachments, turn.other, turn.name]
    return [*said, turn.seq, turn.inserted]


def _unpacked(n: int, packed: Any) -> Turn:
    role, text, reasoning, calls, attachments, other, name, seq, inserted = packed
    calls = [Call(*each) for each in calls]
    return Turn(
        role, text, reasoning, calls, attachments, other, name, n, int(seq.text), inserted=inserted
    )
