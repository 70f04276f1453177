"""Checkpoints as rows, each with a line on what changed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import OuterRef, Subquery

from audit.keys.encryption import Damaged
from checkpoints.content.diffs.comparison import Comparison, compare
from checkpoints.content.diffs.in_words import Sentence, Words, in_words
from checkpoints.content.display.in_full import change_in_full
from checkpoints.content.display.phrases import Part, count, cut
from checkpoints.content.display.sentences import Line, Piece, Wording, line, value
from checkpoints.content.parsing.tags import tag_values
from checkpoints.content.parsing.values import Value
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.queries.states import readable_states
from checkpoints.runs.queries.steps import comparison_url
from checkpoints.timeline.queries.decision_changes import DecisionChange
from checkpoints.timeline.queries.other_fields import states_without_messages
from checkpoints.timeline.queries.places import Chat
from checkpoints.timeline.queries.rows import Badge, Row

_LINE = 110
_LONGEST_PART = 170
_SAMPLE_OF_A_LIST = re.compile(r"^([\d,]+ items), the first: .*")
_TAGS_SHOWN = {"source": "Source", "rule": "Rule", "decision": "Decision"}


class Budget:
    """The bytes of state that one timeline may read, so that large states do not slow it."""

    def __init__(self, total: float) -> None:
        self.total, self.left, self.largest = total, total, total / 4

    def take(self, size: int) -> bool:
        if size > min(self.left, self.largest):
            return False
        self.left -= size
        return True


def step_rows(
    run: Run,
    ids: list[UUID],
    decisions: list[DecisionChange],
    wording: Wording,
    budget: Budget,
    chat: Chat | None,
) -> dict[UUID, Row | None]:
    """With `chat`, its messages are left out, and so is a row that would say nothing else."""
    earlier = run.checkpoints.filter(seq__lt=OuterRef("seq"), namespace=OuterRef("namespace"))
    wanted = Checkpoint.objects.filter(id__in=ids).defer("encrypted_plan").order_by("-seq")
    steps = list(wanted.annotate(base_seq=Subquery(earlier.order_by("-seq").values("seq")[:1])))
    bases = run.checkpoints.filter(seq__in=[step.base_seq for step in steps])
    before = {seq: (id_, size) for seq, id_, size in bases.values_list("seq", "id", "size")}
    change_at = {change.after.seq: change for change in decisions}

    rows: dict[int, Row] = {}
    compared: dict[int, int | None] = {}
    for step in steps:
        step.run = run
        row = rows[step.seq] = _row(step, change_at.get(step.seq), wording)
        base_id, base_size = before.get(step.base_seq, (None, 0))
        row.url = comparison_url(base_id, step.id) if base_id else step.get_absolute_url()
        row.url_words = "See what changed" if base_id else "First state"
        # In a report, a chat's states count only for what they hold beside their messages.
        if (chat and wording.in_full) or budget.take(max(step.size, base_size)):
            compared[step.seq] = step.base_seq
    changes: dict[int, Words] = {}
    is_damaged = False
    try:
        for seq, comparison in _comparisons(
            _states(run, compared, chat, budget, wording), compared, wording
        ):
            if wording.in_full:
                for change in (one for each in comparison.differences for one in each.changes):
                    wording.note_shown(change.after, change.path)
                    rows[seq].lines.append(line(change_in_full(change)))
            changes[seq] = (
                Words((), len(comparison.differences), None)
                if wording.in_full
                else in_words(comparison)
            )
    except Damaged:
        is_damaged = True
    routine = _routine(changes.values())
    for step in steps:
        row = rows[step.seq]
        if words := changes.get(step.seq):
            if step.base_seq and not chat:
                row.url_words = count(words.total, "change") if words.total else "No change"
            if told := _briefly(words, step, routine):
                row.lines.insert(0, _changes(told, words.total, row.title, _LINE))
        elif is_damaged and step.seq in compared:
            row.badges.append(Badge("Not read", "danger"))
            row.lines.append(line("A stored state at or near this step is damaged."))
        else:
            row.lines.append(line(f"A state of {step.size:,} bytes, not summarised here"))
    is_talk = chat is not None and chat.is_mostly_talk
    return {
        step.id: None if is_talk and _says_nothing(step, rows[step.seq]) else rows[step.seq]
        for step in steps
    }


def _says_nothing(step: Checkpoint, row: Row) -> bool:
    goes_back = step.kind in (Checkpoint.Kind.RESTORED, Checkpoint.Kind.ROLLED_BACK)
    # A graph labels every checkpoint with its nodes, and an input has a stock label.
    is_named = step.label and not step.framework and step.kind != Checkpoint.Kind.INPUT
    return not (row.lines or goes_back or is_named)


def _row(step: Checkpoint, change: DecisionChange | None, wording: Wording) -> Row:
    row = Row(wording.text(step.label) or f"Checkpoint {step.seq}", seq=step.seq)
    row.title_url, row.is_labelled = step.get_absolute_url(), bool(step.label)
    if step.superseded_by_id:
        row.superseded = True
        row.badges.append(Badge("Superseded"))
    if step.id == step.run.head_id:
        row.badges.append(Badge("Head"))
    tags = tag_values(step.tags)
    if change:
        del tags["decision"]
        row.badges.append(Badge("Changed course", "accent"))
        was, now = (value(wording.text(each.decision)) for each in (change.before, change.after))
        row.lines.append(
            line("Decision: ", was, f" at checkpoint {change.before.seq} became ", now)
        )
    if tagged := [
        f"{heading}{'s' * (len(tags[name]) > 1)}: {wording.listing(tags[name])}"
        for name, heading in _TAGS_SHOWN.items()
        if tags.get(name)
    ]:
        row.lines.append(line(" · ".join(tagged)))
    return row


def _states(
    run: Run, base_of: dict[int, int | None], chat: Chat | None, budget: Budget, wording: Wording
) -> Iterator[tuple[int, Value]]:
    seqs = {*base_of, *filter(None, base_of.values())}
    if not chat:
        yield from readable_states(run, seqs)
        return
    left = budget.total
    for seq, state, size in states_without_messages(run, seqs):
        wording.note_parsed(size)
        yield seq, state
        if (left := left - size) < 0:
            return


def _comparisons(
    states: Iterable[tuple[int, Value]], base_of: dict[int, int | None], wording: Wording
) -> Iterator[tuple[int, Comparison]]:
    needed = set(base_of.values())
    bases: dict[int | None, Value] = {}
    for seq, state in states:
        if seq in base_of:
            base = bases.pop(base_of[seq], {})
            yield seq, compare(base, state, reveal=wording.reveal, known=wording.secrets)
        if seq in needed:
            bases[seq] = state


def _routine(changes: Collection[Words]) -> set[str]:
    """The fields that nearly every step changes, such as a counter. Summaries omit them."""
    set_anew = Counter(
        sentence.path
        for words in changes
        for sentence in words.sentences
        if sentence.parts[-1].style == "new"
    )
    return {path for path, steps in set_anew.items() if steps >= max(3, 0.8 * len(changes))}


def _briefly(words: Words, step: Checkpoint, routine: set[str]) -> list[Sentence]:
    """The changes, less routine fields and those shown as tags, with lists reduced to counts."""
    tagged = {
        (name, *texts) for name, texts in tag_values(step.tags).items() if name in _TAGS_SHOWN
    }
    telling = [
        sentence
        for sentence in words.sentences
        if sentence.path not in routine and (sentence.path, sentence.parts[-1].text) not in tagged
    ]
    return [
        replace(sentence, parts=tuple(map(_counted, sentence.parts)))
        for sentence in telling or words.sentences
    ]


def _counted(part: Part) -> Part:
    return Part(_SAMPLE_OF_A_LIST.sub(r"\1", part.text)) if part.style == "plain" else part


def _changes(sentences: Sequence[Sentence], total: int, label: str, room: int) -> Line:
    """As many changes as fit in `room` characters. The row's link counts them all."""
    pieces: list[Piece] = []
    said = 0
    for sentence in sentences:
        if pieces and len(sentence.text) > room:
            continue
        # An agent often keeps a step's result under the step's label.
        name = "" if sentence.name == label and not pieces else f"{sentence.name}: "
        pieces.append(Piece(f" · {name}" if pieces else name))
        pieces += [
            Piece(cut(part.text, _LONGEST_PART), "plain" if part.style == "plain" else "value")
            for part in sentence.parts
        ]
        room, said = room - len(sentence.text), said + 1
    return line(*pieces, f" · {total - said:,} more" if total > said else "")
