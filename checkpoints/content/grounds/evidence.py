"""All that a run held when an action was claimed, sorted by who it came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from checkpoints.content.conversations.blocks import Piece
from checkpoints.content.conversations.finding import find_conversation
from checkpoints.content.conversations.messages import ToolResult
from checkpoints.content.conversations.results import is_error
from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.display.page_pointers import Path
from checkpoints.content.grounds.documents import Budget, Document, Result
from checkpoints.content.grounds.shown import Place
from checkpoints.content.parsing.values import Value, same_meaning

# What an agent writes beside the parameters when it keeps a copy of its request.
_AROUND_A_COPY = {"name", "action", "tool", "type", "key", "reason", "summary"}
# A framework keeps the calls that it is about to make under these keys.
_ABOUT_TO_HAPPEN = {"pending_writes", "sent_to_nodes", "paused", "paused_with", "new_messages"}


@dataclass(frozen=True, slots=True)
class Attempt:
    """An action of the same run that was released before the claim."""

    id: str
    name: str
    params: Value
    released_at_seq: int
    result: Value = None
    """None unless it was reported before the claim, and the run has not gone back past it."""
    error: str | None = None
    is_done: bool = False


@dataclass
class Evidence:
    """`turns` are those that stood at the claim."""

    name: str
    params: Value
    turns: Sequence[Turn] = ()
    state: Value = None
    seq: int = 0
    input: Value = None
    """The run's first state, if it was the input."""
    user_id: str = ""
    attempts: Sequence[Attempt] = ()
    rejected: Mapping[str, Value] = field(default_factory=dict)
    """By id, the parameters of actions of this name that a person rejected in this run."""
    unreleased: Sequence[Value] = ()
    """The parameters of its earlier claims in this run that were not released, for any reason."""
    lookup_seqs: Mapping[str, int] = field(default_factory=dict)
    """The checkpoint that saved each `run.lookup`."""
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        # What the agent put among its earlier messages is its own, whatever role it gave it.
        self.turns = [
            replace(turn, role="assistant", calls=[]) if turn.inserted else turn
            for turn in self.turns
        ]

    @cached_property
    def calls(self) -> list[tuple[Place, Call]]:
        """The calls that were answered, oldest first, without the action's own."""
        calls = [
            (Place(turn.n, call=index, name=call.name, seq=call.result_seq), call)
            for turn in self.turns
            for index, call in enumerate(turn.calls)
        ]
        alike = [each for each in calls if self.is_like(each[1].name, each[1].arguments)]
        tried = sum(self.is_like(each.name, each.params) for each in self.attempts)
        asked = max((turn.n for turn in self.turns if turn.role == "user"), default=0)
        # Some agents save a call's answer, such as "waiting for approval", before they claim.
        own = alike[-1][1] if len(alike) > tried and alike[-1][0].turn > asked else None
        return [(place, call) for place, call in calls if call.answered and call is not own]

    def is_like(self, name: str, params: Value) -> bool:
        return name == self.name and same_meaning(params, self.params)

    @cached_property
    def results(self) -> list[Result]:
        """The newest first, and look-ups before the results of actions."""
        actions = {self.name, *(each.name for each in self.attempts)}
        returned = [
            *(
                (
                    Place(name=each.name, action_id=each.id, seq=each.released_at_seq),
                    each.params,
                    each.result,
                )
                for each in self.attempts
            ),
            *((place, call.arguments, call.result) for place, call in self.calls if not call.error),
            *self._lookups(),
        ]
        prose = {
            text.lower()
            for _, call in self.calls
            if isinstance(call.arguments, dict)
            for text in call.arguments.values()
            if isinstance(text, str) and text.count(" ") > 2
        }
        results = [
            Result(
                value,
                place,
                self.budget,
                arguments=arguments,
                is_action=place.name in actions,
                agents_texts=prose,
            )
            for place, arguments, value in reversed(returned)
            if value is not None
        ]
        return sorted(results, key=lambda each: each.is_action)

    def _lookups(self) -> Iterator[tuple[Place, Value, Value]]:
        for slot, saved in lookups_in(self.state).items():
            if isinstance(saved, dict) and not _is_error(result := saved.get("result")):
                seq = self.lookup_seqs.get(slot, self.seq)
                place = Place(
                    name=str(saved.get("name", slot)), seq=seq, path=("lookups", slot, "result")
                )
                yield place, saved.get("arguments"), result

    @property
    def shows_lookups(self) -> bool:
        """Otherwise the agent may have read anything, in code that saves no trace of it."""
        return bool(self.turns or lookups_in(self.state))

    @cached_property
    def inputs(self) -> list[Document]:
        state = self.state if isinstance(self.state, dict) else {}
        named = ("input", "answers") if is_driven(state) else ("input",)
        parts = [self._part(state[key], self.seq, key) for key in named if key in state]
        if self.input is not None and not is_driven(self.input):
            parts.append(self._part(self.input, 1))
        return parts

    @cached_property
    def steps(self) -> list[Document]:
        """What the agent's own code saved, the newest first."""
        if isinstance(self.state, dict) and is_driven(self.state):
            steps = self.state["steps"]
            assert isinstance(steps, dict)
            return [
                Document(
                    steps[slot], Place(name=slot, seq=self.seq, path=("steps", slot)), self.budget
                )
                for slot in reversed(steps)
            ]
        return [self._part(self.state, self.seq, is_agents=True)]

    def _part(self, value: Value, seq: int, *path: str, is_agents: bool = False) -> Document:
        """A part of a state without its messages, which count only as turns."""

        def is_left_out(inner: Path, part: Value) -> bool:
            if inner and inner[-1] in _ABOUT_TO_HAPPEN:
                return True
            if self.turns and isinstance(part, list) and find_conversation(part[:3]):
                return True
            # Prose that is kept beside a conversation, such as a summary, is the model's.
            is_prose = bool(self.turns) and isinstance(part, str) and part.count(" ") > 5
            return is_agents and (is_prose or self._is_copy(part))

        return Document(value, Place(seq=seq, path=path), self.budget, is_left_out)

    def _is_copy(self, part: Value) -> bool:
        if isinstance(part, dict) and isinstance(self.params, dict):
            if not len(self.params) <= len(part) <= len(self.params) + len(_AROUND_A_COPY):
                return False
            part = {k: v for k, v in part.items() if k in self.params or k not in _AROUND_A_COPY}
        return isinstance(part, dict | list) and same_meaning(part, self.params)


def lookups_in(state: Value) -> dict[str, Value]:
    saved = state.get("lookups") if isinstance(state, dict) and is_driven(state) else None
    return saved if isinstance(saved, dict) else {}


def is_driven(state: Value) -> bool:
    return isinstance(state, dict) and "input" in state and isinstance(state.get("steps"), dict)


def _is_error(result: Value) -> bool:
    return is_error(ToolResult("", "", Piece(result, ())))
