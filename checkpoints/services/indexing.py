"""Make a run findable from the search box."""

from audit.statements import insert_missing
from checkpoints.models import Run, SearchTerm
from checkpoints.reading.terms import label_terms, reference_terms


def index_references(run: Run, *references: str) -> None:
    _add(run, set().union(*map(reference_terms, references)))


def index_label(run: Run, label: str) -> None:
    _add(run, label_terms(label))


def _add(run: Run, terms: set[bytes]) -> None:
    insert_missing([SearchTerm(run_id=run.id, term=term) for term in terms])
