"""A conversation's turns as rows: what was said, and then each call as a look-up or an action."""

from collections.abc import Iterator
from itertools import islice

from checkpoints.content.conversations.turns import Call, Turn
from checkpoints.content.display.in_full import in_full, is_larger
from checkpoints.content.display.phrases import gist, humanise
from checkpoints.content.display.sentences import Wording, line
from checkpoints.content.display.visible_text import visible
from checkpoints.content.grounds.titles import shorten
from checkpoints.content.parsing.embedded_json import unfold, unfolding
from checkpoints.content.parsing.values import Value, load, same_meaning
from checkpoints.models import Action
from checkpoints.timeline.queries.action_calls import ActionCalls
from checkpoints.timeline.queries.action_rows import action_row, wording_for
from checkpoints.timeline.queries.rows import Badge, Passage, Row

_SPEAKERS = {"system": "System", "user": "User", "assistant": "Agent"}
_LONGEST_PASSAGE = 25_000
_CHARACTERS_ON_A_PAGE = 150_000
_ALWAYS_SHOWN = 1_000
# JSON takes up to six bytes for most characters.
_NEVER_SHOWN_BYTES = 6 * _LONGEST_PASSAGE
_LINE, _ABOUT, _SHORTEST_OUTCOME = 105, 55, 40


class TurnRows:
    """On a screen, a passage that is too long is left for the reader to ask for."""

    def __init__(self, calls: ActionCalls, wording: Wording, user_id: str) -> None:
        self._calls, self._wording, self._user_id = calls, wording, user_id
        self._room = _CHARACTERS_ON_A_PAGE

    @unfolding()
    def of(self, n: int, checkpoint_url: str) -> list[Row]:
        turn = self._calls.turns[n]
        said = self._said(turn)
        rows = []
        if said.text or said.passages or said.lines or not turn.calls:
            rows.append(said)
        for index, call in enumerate(turn.calls):
            _, action = self._calls.actions.get((n, index), (None, None))
            rows.append(self._action(action, call) if action else self._lookup(call))
        rows[0].title_url = checkpoint_url
        rows[0].badges += _marks(turn)
        for row in rows:
            row.turn, row.turn_seq = n, turn.seq
            # A rollback restores the agent's memory, and an action stays as it was.
            row.superseded = turn.undone and not row.action
        return rows

    def _said(self, turn: Turn) -> Row:
        kind = "inserted" if turn.inserted else turn.role
        row = Row(_SPEAKERS["assistant" if turn.inserted else turn.role], kind=kind)
        row.name = self._wording.text(turn.name)
        row.lines = [line("Attached: ", self._wording.text(each)) for each in turn.attachments]
        if turn.reasoning:
            row.passages.append(self._passage("Reasoning", turn.reasoning, is_prose=True))
        if turn.text and kind == "system":
            row.passages.append(self._passage("Instructions", turn.text, is_prose=True))
        elif turn.text:
            row.text = self._passage("", turn.text, is_prose=True)
        if turn.other:
            row.passages.append(self._passage("Also saved", turn.other))
        for each in turn.rewrites:
            heading = f"As the agent rewrote it at checkpoint {each.seq}"
            is_prose = not (rest := _rewritten_beside_text(each, turn))
            now = each.text if is_prose else {"text": each.text, **rest}
            row.passages.append(self._passage(heading, now, is_prose=is_prose))
        return row

    def _lookup(self, call: Call) -> Row:
        row = Row(humanise(self._wording.text(call.name) or "tool"), "search", kind="call")
        row.name = self._wording.text(call.name)
        if call.arguments:
            row.passages.append(self._passage("Arguments", call.arguments))
        row.passages += self._results(call, "Result")
        row.badges += _call_marks(call)
        if not self._wording.in_full:
            arguments = self._masked(call.arguments) if self._fits(call.arguments) else None
            row.about = _about(arguments)
            if call.answered and self._fits(call.result):
                asked = list(arguments.values()) if isinstance(arguments, dict) else []
                room = max(_LINE - len(row.title + row.about), _SHORTEST_OUTCOME)
                result = unfold(self._masked(call.result))
                row.outcome = _outcome(result, [*asked, self._user_id], room)
        return row

    def _action(self, action: Action, call: Call) -> Row:
        row = self.action(action)
        if not action.document("claimed_params").equals(call.arguments):
            heading = f"The agent's call of {self._wording.text(call.name)}"
            row.passages.append(self._passage(heading, call.arguments))
        # What the agent was told can repeat a large result only if it is large too.
        is_whole = self._wording.in_full or is_larger(call.result, _ALWAYS_SHOWN)
        result = load(action.result or b"null") if is_whole else action.document("result").value
        reported = action.error or result
        is_repeat = same_meaning(unfold(call.result), unfold(reported))
        row.passages += self._results(call, "" if is_repeat else "What the agent was told")
        row.badges += [badge for badge in _call_marks(call) if badge.tone == "warning"]
        return row

    def action(self, action: Action) -> Row:
        """In a conversation, an action's parameters and result are folded like a look-up's."""
        row = action_row(action, self._wording, with_content=False)
        wording = wording_for(action, self._wording)
        row.kind = "action"
        asked = {"The agent had asked for": "claimed_params"} if action.is_edited else {}
        for heading, name in {"Parameters": "params", **asked, "Result": "result"}.items():
            if not wording.in_full and action.document(name).size > _NEVER_SHOWN_BYTES:
                row.passages.append(Passage(heading, "", is_left_out=True))
            elif (value := load(getattr(action, name) or b"null")) not in (None, {}):
                row.passages.append(self._passage(heading, value, wording=wording))
        return row

    def _results(self, call: Call, heading: str) -> Iterator[Passage]:
        if call.answered and heading:
            yield self._passage(heading, call.result)
        if call.other:
            yield self._passage("Also saved", call.other)
        for each in call.rewrites:
            heading = f"The result as the agent rewrote it at checkpoint {each.seq}"
            yield self._passage(heading, each.result)
        for each in call.undone_results:
            yield self._passage(f"A result from checkpoint {each.seq}, later undone", each.result)

    def _passage(
        self, heading: str, value: Value, *, is_prose: bool = False, wording: Wording | None = None
    ) -> Passage:
        if not self._fits(value):
            return Passage(heading, "", is_left_out=True)
        shown = self._masked(value, wording)
        self._wording.note_shown(shown)
        # JSON that a user typed stays text, so that it cannot pass for a tool's result.
        text = visible(str(shown)) if is_prose else in_full(shown)
        self._room -= len(text)
        return Passage(heading, text)

    def _fits(self, value: Value) -> bool:
        limit = max(min(self._room, _LONGEST_PASSAGE), _ALWAYS_SHOWN)
        return self._wording.in_full or not is_larger(value, limit)

    def _masked(self, value: Value, wording: Wording | None = None) -> Value:
        masker = (wording or self._wording).with_secrets_of(value).masker
        return masker.mask(value) if masker else value


def _marks(turn: Turn) -> Iterator[Badge]:
    if turn.inserted:
        yield Badge("Inserted by the agent", "warning")
    if turn.rewrites:
        yield Badge("Rewritten later", "" if turn.role == "system" else "warning")
    if turn.undone:
        yield Badge("Undone")
    elif turn.trimmed_seq:
        yield Badge(f"Trimmed at checkpoint {turn.trimmed_seq}")


def _call_marks(call: Call) -> Iterator[Badge]:
    if call.error:
        yield Badge("Error", "danger")
    if not call.answered:
        yield Badge("No result")
    if call.rewrites:
        yield Badge("Result rewritten later", "warning")


def _rewritten_beside_text(now: Turn, was: Turn) -> dict[str, Value]:
    def parts(turn: Turn) -> dict[str, Value]:
        calls: list[Value] = [{"name": c.name, "arguments": c.arguments} for c in turn.calls]
        named: dict[str, Value] = {"role": turn.role, "reasoning": turn.reasoning, "calls": calls}
        return named | {"attachments": [*turn.attachments], "other": turn.other}

    before = parts(was)
    return {name: part for name, part in parts(now).items() if part != before[name]}


def _about(arguments: Value) -> str:
    """A text speaks for itself, and any other value needs its name."""
    if not isinstance(arguments, dict):
        return shorten(gist(arguments, 4 * _ABOUT), _ABOUT) if arguments else ""
    words = [
        gist(item if isinstance(item, str) else {key: item}, 4 * _ABOUT)
        for key, item in islice(arguments.items(), 10)
        if item not in (None, "")
    ]
    return shorten(", ".join(words), _ABOUT)


def _outcome(result: Value, known: list[Value], room: int) -> str:
    """A record's first short values, less those that are `known`, and how many more it has."""
    if not isinstance(result, dict) or not result:
        return shorten(gist(result, 4 * room), room) if result != "" else ""
    rest = {key: item for key, item in result.items() if item not in known} or result
    flat = {key: item for key, item in rest.items() if not isinstance(item, dict | list)}
    told: dict[str, Value] = {}
    for key, item in (flat or rest).items():
        if told and gist(told | {key: item}, room).endswith("…"):
            break
        told[key] = item
    more = len(rest) - len(told)
    return shorten(gist(told, 4 * room), room) + f", and {more:,} more" * (more > 0)
