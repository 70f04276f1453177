"""What a run holds beyond its timeline, such as earlier plans, ids and unfinished steps.

It goes through all that was stored and keeps what the report has not shown, so a value that a
timeline learns to leave out is listed here by itself.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from audit.chains import entries_of
from audit.keys.encryption import Damaged
from checkpoints.content.conversations.reading import read_message
from checkpoints.content.diffs.diff import Change
from checkpoints.content.display.in_full import change_in_full, in_full
from checkpoints.content.parsing.embedded_json import unfolding
from checkpoints.content.parsing.graph_changes import new_in
from checkpoints.content.parsing.graph_states import GraphState, read_task
from checkpoints.content.parsing.tags import plan_steps
from checkpoints.content.parsing.values import Value, load
from checkpoints.models import Decision, Run
from checkpoints.runs.storage.states import read_states
from records.queries.pack_files import task_outputs
from records.queries.report_wording import Names, ReportWording, leaves

_TEXTS_OF_AN_ENTRY = ("label", "key", "summary", "question", "prompt", "error", "why_not_run")
_WITH_REQUESTS = "With its steps and requests"
_REPORTS = {"report": "A reported outcome", "replaced": "An outcome that was replaced"}
# These only say who speaks in a message and what kind of part it has, as the timeline does.
_FORMAT_WORDS = {
    "role": {"system", "user", "assistant", "tool"},
    "type": {"system", "human", "ai", "tool", "text", "function", "tool_call"},
}
# The client's hash of the messages, which is new at each step.
_DIGEST = ("messages_digest",)
# Where the formats keep the part of a call's arguments that a chunk has.
_ARGUMENTS = ("args", "arguments", "input", "partial_json")
_SMALL_BYTES = 2048
# About 40 MB. What is not remembered is only parsed again.
_MOST_SEEN = 500_000
_split = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode


class Saved(NamedTuple):
    where: str
    # Masked, with a line for each value.
    text: str


class _Document(NamedTuple):
    where: str
    value: Value
    # Parameters make sense only together, so one new value brings along the others.
    is_indivisible: bool = False


def saved_beside(
    run: Run, wording: ReportWording, *, is_chat: bool, has_skipped_steps: bool = False
) -> Iterator[Saved]:
    """`wording` has written the run's timeline. Each value comes once, where it is first met."""
    states = _states(run, is_chat, has_skipped_steps)
    for source in (_entries(run), _plans(run), states, _outputs(run), _edits(run)):
        try:
            for document in source:
                if new := _new_lines(document, wording):
                    yield Saved(document.where, "\n".join(new))
        except Damaged:
            problem = "Some stored content cannot be read. Ask an operator to run verify_log."
            yield Saved("Damaged", problem)


def by_place(saved: Iterable[Saved]) -> list[Saved]:
    texts: dict[str, list[str]] = {}
    for where, text in saved:
        texts.setdefault(where, []).append(text)
    return [Saved(where, "\n".join(each)) for where, each in texts.items()]


@unfolding()
def _new_lines(document: _Document, wording: ReportWording) -> list[str]:
    shown, lines = wording.masked(document.value), []
    for names, leaf in leaves(shown):
        if _says_nothing(names, leaf) or leaf in wording.withheld or wording.has_shown(names, leaf):
            continue
        wording.note_shown(leaf, names)
        lines.append(change_in_full(Change("add", names, None, leaf)))
    return [in_full(shown)] if lines and document.is_indivisible else lines


def _says_nothing(names: Names, leaf: Value) -> bool:
    return names == _DIGEST or (bool(names) and leaf in _FORMAT_WORDS.get(names[-1], ()))


def _entries(run: Run) -> Iterator[_Document]:
    for entry in entries_of(run.stream):
        content = entry.content
        if entry.actor_kind == "agent":
            texts = {name: content[name] for name in _TEXTS_OF_AN_ENTRY if content.get(name)}
            yield _Document(_WITH_REQUESTS, texts)
        for name, what in _REPORTS.items():
            if content.get(name):
                where = f"{what}, in log entry {entry.seq}"
                yield _Document(where, load(content[name]), is_indivisible=True)
    keys = run.reviews.order_by("created_at").values_list("key", flat=True)
    yield _Document(_WITH_REQUESTS, {"key": [*keys]})


def _plans(run: Run) -> Iterator[_Document]:
    for step in run.checkpoints.exclude(encrypted_plan=b"").order_by("seq").iterator(100):
        step.run = run
        plan: list[Value] = [f"{each.step} ({each.status})" for each in plan_steps(step.plan)]
        yield _Document(f"Checkpoint {step.seq}", {"plan": plan})


def _states(run: Run, is_chat: bool, has_skipped_steps: bool) -> Iterator[_Document]:
    """Of other states than a chat's and a graph's, the timeline shows every change, or none."""
    steps = run.checkpoints.all()
    if not (is_chat or has_skipped_steps):
        steps = steps.filter(framework__gt="")
    frameworks = dict(steps.values_list("seq", "framework"))
    earlier, seen = b"{}", set[int]()
    for seq, state in read_states(run, frameworks):
        if frameworks[seq]:
            value, earlier = new_in(state, earlier, ()).view(), state
        else:
            value = _unseen(state, seen)
        yield _Document(f"Checkpoint {seq}", _without_fragments(value) if is_chat else value)


def _unseen(text: bytes, seen: set[int]) -> Value:
    """Each state of a chat repeats the messages before it, and these are not parsed again."""
    if len(text) <= _SMALL_BYTES:
        return load(text)
    if not _is_new(text, seen):
        return None
    # msgspec refuses a long text, and half an emoji in a name.
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        parts = _split(text)
        if isinstance(parts, dict):
            return {key: _unseen(bytes(part), seen) for key, part in parts.items()}
        # Only objects are dropped, since in `["--password", "x"]` masking needs both items.
        items = map(bytes, parts)
        return [load(item) for item in items if not item.startswith(b"{") or _is_new(item, seen)]
    return load(text)


def _is_new(text: bytes, seen: set[int]) -> bool:
    if (known := hash(text)) in seen:
        return False
    if len(seen) < _MOST_SEEN:
        seen.add(known)
    return True


def _without_fragments(value: Value, fragments: list[Value] | None = None) -> Value:
    """The timeline has joined a streamed message. Apart, its chunks could spell out a secret."""
    if isinstance(value, list):
        return [_without_fragments(item, fragments) for item in value]
    if not isinstance(value, dict):
        return None if fragments and value in fragments else value
    if fragments is None and (chunks := [m for m in read_message(value) if m.stream is not None]):
        fragments = [piece.value for chunk in chunks for piece in chunk.content]
    return {
        key: _without_fragments(item, fragments)
        for key, item in value.items()
        if fragments is None or key not in _ARGUMENTS
    }


def _outputs(run: Run) -> Iterator[_Document]:
    """A reducer may keep only a sum or the last of its writes, and a failed step keeps none."""
    for _, output in task_outputs(run):
        shown = GraphState(b"{}").view(read_task(output))
        if isinstance(shown, dict):
            yield _Document("Put out by a graph's steps", shown.get("pending_writes"))


def _edits(run: Run) -> Iterator[_Document]:
    edits = Decision.objects.filter(review__run=run, kind=Decision.Kind.EDIT)
    for edit in edits.select_related("person", "review__action").order_by("created_at"):
        edit.review.run = run
        assert edit.review.action is not None
        where = f"Action {edit.review.action.position}, as {edit.person.username} edited it"
        yield _Document(where, load(edit.params), is_indivisible=True)
