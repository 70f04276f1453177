"""What a person adds to a run: notes, and the customer or case that it belongs to."""

from uuid import UUID

from audit.recording import record
from audit.refusals import Invalid, find_one
from audit.transactions import service
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.events import Event
from checkpoints.models import Note, Run, RunTag
from checkpoints.runs.services.locks import lock_run_for
from checkpoints.runs.services.saving import index_tags
from tenants import text as limits
from tenants.access import Caller, Right
from tenants.models import Person


@service
def add_note(run: Run, *, actor: Caller, text: str, checkpoint_id: UUID | None = None) -> Note:
    run = lock_run_for(run, actor, Right.ANNOTATE)
    assert isinstance(actor, Person)
    note = Note(run=run, person=actor, position=run.notes.count() + 1)
    note.text = limits.prose("text", text, required=True)
    if checkpoint_id:
        note.checkpoint = find_one(
            run.checkpoints.filter(id=checkpoint_id), "checkpoint in this run"
        )
    content = {"text": note.text, "seq": note.checkpoint.seq if note.checkpoint else None}
    entry = record(run.stream, Event.NOTE_ADDED, actor=actor, subject=note.id, content=content)
    note.created_at = entry.at
    note.save(force_insert=True)
    return note


@service
def add_references(run: Run, *, actor: Caller, customer: str = "", case: str = "") -> Run:
    """File a run under a customer, a case or both. What it was filed under before stays."""
    run = lock_run_for(run, actor, Right.ANNOTATE)
    given = {name: typed for name, typed in (("customer", customer), ("case", case)) if fold(typed)}
    if not given:
        raise Invalid.field("customer", "Give a customer, a case or both.")
    for name, typed in given.items():
        value = _as_spelled_before(run, actor, name, limits.reference(name, typed.strip()))
        if run.tags.filter(name=name, value=value).exists():
            continue
        # It would be masked wherever it is shown, so nobody could tell which customer or case it
        # is.
        if mask_text(value) != value and not _tags_seen(run, actor, name, value):
            problem = "This looks like a card number, an account number or a secret."
            raise Invalid.field(name, f"{problem} Use the {name}'s own reference.")
        run.change(**index_tags(run, {name: [value]}, run.head_seq))
        content = {"name": name, "value": value}
        record(run.stream, Event.REFERENCE_ADDED, actor=actor, subject=run.id, content=content)
    return run


def _as_spelled_before(run: Run, actor: Caller, name: str, typed: str) -> str:
    """Reuse an existing spelling, so that `c-20418` and `C-20418` do not become two cases."""
    spellings = _tags_seen(run, actor, name, typed)
    return spellings.pop() if len(spellings) == 1 else typed


def _tags_seen(run: Run, actor: Caller, name: str, typed: str) -> set[str]:
    runs = Run.objects.visible_to(actor).filter(tenant=run.tenant_id, terms__term=whole(typed))
    values = RunTag.objects.filter(run__in=runs, name=name).values_list("value", flat=True)
    return {value for value in values.distinct() if fold(value) == fold(typed)}
