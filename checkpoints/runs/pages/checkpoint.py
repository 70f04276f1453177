"""The Checkpoint page: one state, with its tags, plan, notes and changes."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from audit.keys.encryption import Damaged
from checkpoints.content.diffs.comparison import compare
from checkpoints.content.diffs.in_words import Words, in_words
from checkpoints.content.diffs.raw_view import raw_json
from checkpoints.content.display.document import document
from checkpoints.content.display.page_pointers import find
from checkpoints.content.display.phrases import cut, humanise
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.tags import PlanStep, plan_steps, tag_values
from checkpoints.content.parsing.values import Value
from checkpoints.models import Checkpoint, Note
from checkpoints.runs.pages.checkpoint_picker import Picker, rollback_url
from checkpoints.runs.pages.reveal import is_revealed
from checkpoints.runs.queries.states import previous_of, readable_state
from checkpoints.runs.queries.steps import comparison_url, plan_at, steps_around
from checkpoints.runs.services.notes import add_note
from checkpoints.runs.services.viewing import view_checkpoint, view_comparison
from checkpoints.visibility.lookups import checkpoints_for, find_checkpoint
from checkpoints.visibility.masking import secrets_of
from checkpoints.web.pages.parts import is_htmx, part_or_404, requested_part, trail
from tenants.access import Right
from tenants.pages.current import posted_with, signed_in, switch_to
from tenants.pages.forms import PageForm, form_page, prose_field, redirect_saying

# Past this, the changes are a click away, so that the page need not read a second large state.
_COMPARED_UP_TO_BYTES = 1024 * 1024
_MOST_PLAN_STEPS, _MOST_NOTES = 40, 10
_NOTE_CHARACTERS = 2000


class NoteForm(PageForm):
    text = prose_field(label="Add a note")


@dataclass(frozen=True)
class Step:
    """All that one checkpoint's page shows."""

    state: Value
    tags: dict[str, list[str]]
    plan: list[PlanStep]
    notes: list[Note]
    masker: Masker | None

    def show(self, value: Value) -> Value:
        return self.masker.lazily(value) if self.masker else value

    def text(self, text: str, limit: int = 500) -> str:
        return cut(str(self.show(text)), limit)


def read_step(checkpoint: Checkpoint, *, revealed: bool) -> Step:
    state, tags = readable_state(checkpoint), tag_values(checkpoint.tags)
    plan = plan_steps(plan_at(checkpoint))
    notes = checkpoint.run.notes.filter(checkpoint=checkpoint).select_related("person")
    newest = list(notes.order_by("-position")[: _MOST_NOTES + 1])
    masker = None if revealed else Masker(state, known=secrets_of(checkpoint))
    return Step(state, tags, plan, newest, masker)


@form_page
def checkpoint_page(request: HttpRequest, checkpoint_id: UUID) -> HttpResponse:
    person = signed_in(request)
    checkpoint = find_checkpoint(person, checkpoint_id)
    run, address = checkpoint.run, checkpoint.get_absolute_url()
    switch_to(request, run.tenant_id)
    form = NoteForm(posted_with(request, Right.ANNOTATE, run.tenant_id, run.stream))
    if form.is_valid():
        with form.showing_refusals(request):
            text = form.cleaned_data["text"]
            add_note(run, actor=person, text=text, checkpoint_id=checkpoint.id)
            return redirect_saying(request, "Your note is on the record.", address)

    part, is_raw = requested_part(request), request.GET.get("view") == "raw"
    is_whole = not (part.pointer or part.offset)
    view_checkpoint(checkpoint, actor=person, did="" if is_whole else "read more of")
    revealed = is_revealed(request, run, f"checkpoint {checkpoint.seq}", checkpoint.id)
    step = read_step(checkpoint, revealed=revealed)
    shown = step.show(step.state)
    with part_or_404():
        node = (
            raw_json(find(shown, part.pointer), part.offset, part.pointer)
            if is_raw
            else document(shown, *part, reveal=True)
        )
    context: dict[str, Any] = {"node": node, "more_url": address + "?view=raw" * is_raw}
    if is_htmx(request):
        return render(request, "content/node.html", context)

    around = steps_around(checkpoint)
    base = previous_of(checkpoint)
    context |= _beside(step) | {
        "run": run,
        "checkpoint": checkpoint,
        "label": step.text(checkpoint.label),
        "form": form,
        "revealed": revealed,
        "is_raw": is_raw,
        "part": part,
        "trail": trail(shown, part.pointer),
        "picker": Picker("open", run, around, checkpoint, mask=step.text),
        "base": base,
        "earlier": next((one for one in around if one.seq < checkpoint.seq), None),
        "later": next((one for one in reversed(around) if one.seq > checkpoint.seq), None),
        "source": _source(request, checkpoint),
        "words": _changes(request, base, checkpoint, step) if is_whole and not is_raw else None,
        "compare_url": comparison_url(base.id if base else None, checkpoint.id),
        "rollback_url": rollback_url(checkpoint),
    }
    return render(request, "runs/checkpoint.html", context, status=form.http_status)


def _beside(step: Step) -> dict[str, object]:
    tags = step.show({name: [*values] for name, values in step.tags.items()})
    assert isinstance(tags, dict)
    return {
        "tags": [
            (humanise(name), [cut(str(one), 255) for one in values])
            for name, values in tags.items()
            if isinstance(values, list)
        ],
        "plan": [(step.text(item.step, 200), item.status) for item in step.plan[:_MOST_PLAN_STEPS]],
        "plan_rest": max(len(step.plan) - _MOST_PLAN_STEPS, 0),
        "notes": [
            (note, step.text(note.text, _NOTE_CHARACTERS), len(note.text) > _NOTE_CHARACTERS)
            for note in reversed(step.notes[:_MOST_NOTES])
        ],
        "has_older_notes": len(step.notes) > _MOST_NOTES,
    }


def _source(request: HttpRequest, checkpoint: Checkpoint) -> Checkpoint | None:
    """The checkpoint whose state this one holds a copy of."""
    is_fork = checkpoint.kind == Checkpoint.Kind.FORKED
    source_id = checkpoint.run.forked_from_id if is_fork else checkpoint.restored_from_id
    return checkpoints_for(signed_in(request)).filter(id=source_id).first() if source_id else None


def _changes(
    request: HttpRequest, earlier: Checkpoint | None, checkpoint: Checkpoint, step: Step
) -> Words | None:
    if earlier is None or max(earlier.size, checkpoint.size) > _COMPARED_UP_TO_BYTES:
        return None
    view_comparison(
        earlier, checkpoint, actor=signed_in(request), did="was shown the changes between"
    )
    try:
        before = readable_state(earlier)
    except Damaged:
        return None  # Only the earlier state is damaged, which the Compare page reports.
    known = secrets_of(checkpoint)
    return in_words(compare(before, step.state, reveal=not step.masker, known=known))
