"""Checkpoints as rows, each with a line on what changed."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import OuterRef, Subquery

from audit.encryption import Damaged
from checkpoints.models import Checkpoint, Run
from checkpoints.queries.course import Turn, comparison_url
from checkpoints.queries.states import readable_states
from checkpoints.queries.timeline.rows import Badge, Row
from checkpoints.reading.comparison import Comparison, compare
from checkpoints.reading.phrases import count, cut
from checkpoints.reading.sentences import Line, Piece, Wording, line, value
from checkpoints.reading.tags import tag_values
from checkpoints.reading.values import Value
from checkpoints.reading.words import in_words

_LINE = 170
_TAGS_SHOWN = {"source": "Source", "rule": "Rule", "decision": "Decision"}


class Budget:
    """The bytes of state that one timeline may read, so that large states do not slow it."""

    def __init__(self, total: float) -> None:
        self.left, self.largest = total, total / 4

    def take(self, size: int) -> bool:
        if size > min(self.left, self.largest):
            return False
        self.left -= size
        return True


def step_rows(
    run: Run, ids: list[UUID], turns: list[Turn], wording: Wording, budget: Budget
) -> dict[UUID, Row]:
    earlier = run.checkpoints.filter(seq__lt=OuterRef("seq"), namespace=OuterRef("namespace"))
    wanted = Checkpoint.objects.filter(id__in=ids).defer("encrypted_plan").order_by("-seq")
    steps = list(wanted.annotate(base_seq=Subquery(earlier.order_by("-seq").values("seq")[:1])))
    bases = run.checkpoints.filter(seq__in=[step.base_seq for step in steps])
    before = {seq: (id_, size) for seq, id_, size in bases.values_list("seq", "id", "size")}
    turn_at = {turn.after.seq: turn for turn in turns}

    rows: dict[int, Row] = {}
    compared: dict[int, int | None] = {}
    for step in steps:
        step.run = run
        row = rows[step.seq] = _row(step, turn_at.get(step.seq), wording)
        base_id, base_size = before.get(step.base_seq, (None, 0))
        row.url = comparison_url(base_id, step.id) if base_id else step.get_absolute_url()
        row.url_words = "See what changed" if base_id else "First state"
        if budget.take(max(step.size, base_size)):
            compared[step.seq] = step.base_seq
        else:
            row.lines.append(line(f"A state of {step.size:,} bytes, not summarised here"))
    try:
        for seq, comparison in _comparisons(run, dict(compared), wording):
            _describe(rows[seq], comparison, wording, is_first=compared.pop(seq) is None)
    except Damaged:
        for seq in compared:
            rows[seq].badges.append(Badge("Not read", "danger"))
            rows[seq].lines.append(line("A stored state at or near this step is damaged."))
    return {step.id: rows[step.seq] for step in steps}


def _row(step: Checkpoint, turn: Turn | None, wording: Wording) -> Row:
    row = Row(wording.say(step.label) or f"Checkpoint {step.seq}", seq=step.seq)
    row.title_url = step.get_absolute_url()
    if step.superseded_by_id:
        row.superseded = True
        row.badges.append(Badge("Superseded"))
    if step.id == step.run.head_id:
        row.badges.append(Badge("Head"))
    tags = tag_values(step.tags)
    if turn:
        del tags["decision"]
        row.badges.append(Badge("Changed course", "accent"))
        was, now = (value(wording.say(each.decision)) for each in (turn.before, turn.after))
        row.lines.append(line("Decision: ", was, f" at checkpoint {turn.before.seq} became ", now))
    if tagged := [
        f"{heading}{'s' * (len(tags[name]) > 1)}: {wording.listing(tags[name])}"
        for name, heading in _TAGS_SHOWN.items()
        if tags.get(name)
    ]:
        row.lines.append(line(" · ".join(tagged)))
    return row


def _comparisons(
    run: Run, base_of: dict[int, int | None], wording: Wording
) -> Iterator[tuple[int, Comparison]]:
    needed = {seq for seq in base_of.values() if seq}
    bases: dict[int | None, Value] = {}
    for seq, state in readable_states(run, {*base_of, *needed}):
        if seq in base_of:
            yield seq, compare(bases.pop(base_of[seq], {}), state, reveal=wording.reveal)
        if seq in needed:
            bases[seq] = state


def _describe(row: Row, comparison: Comparison, wording: Wording, *, is_first: bool) -> None:
    total = len(comparison.differences)
    if not is_first:
        row.url_words = count(total, "change") if total else "No change"
    if total:
        row.lines.insert(0, _changes(comparison, row.title, _LINE * (10 if wording.in_full else 1)))


def _changes(comparison: Comparison, label: str, room: int) -> Line:
    """As many changes as fit in `room` characters. The row's link counts them all."""
    pieces: list[Piece] = []
    said = 0
    for sentence in in_words(comparison).sentences:
        if pieces and len(sentence.text) > room:
            break
        # An agent often keeps a step's result under the step's label.
        name = "" if sentence.name == label and not pieces else f"{sentence.name}: "
        pieces.append(Piece(f"; {name}" if pieces else name))
        pieces += [
            Piece(cut(part.text, _LINE), "plain" if part.style == "plain" else "value")
            for part in sentence.parts
        ]
        room, said = room - len(sentence.text), said + 1
    rest = len(comparison.differences) - said
    return line(*pieces, f"; and {rest:,} more" if rest else "")
