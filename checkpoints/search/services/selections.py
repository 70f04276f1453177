"""Keep a selection for its preview, and forget it."""

import json
from collections.abc import Iterable

from django.utils import timezone

from audit.transactions import service
from checkpoints.models import Run, SavedSelection
from checkpoints.search.queries.selections import References, Selection
from tenants.models import Person


@service
def save_selection(
    selection: Selection, references: References | None, *, actor: Person
) -> SavedSelection:
    saved = SavedSelection(tenant=selection.tenant, person=actor, source=selection.scope.kind)
    saved.matches = "\n".join(map(str, selection.matches))
    saved.references = json.dumps(references, default=str).encode() if references else b""
    saved.save(force_insert=True)
    return saved


def erase_references_to(runs: Iterable[Run]) -> None:
    """A pasted list that found a run may name its customer."""
    pasted = SavedSelection.objects.exclude(encrypted_references=b"")
    for run in runs:
        pasted.filter(matches__contains=str(run.id)).update(encrypted_references=b"")


def forget_old_selections() -> None:
    SavedSelection.objects.filter(created_at__lte=timezone.now() - SavedSelection.LIFETIME).delete()
