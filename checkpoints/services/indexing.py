"""Make a run findable from the search box."""

from audit.statements import Write, inserting, write
from checkpoints.models import Run, SearchTerm
from checkpoints.reading.terms import label_terms, reference_terms


def index_references(run: Run, *references: str) -> None:
    write(_adding(run, set().union(*map(reference_terms, references))))


def indexing_label(run: Run, label: str) -> Write | None:
    return _adding(run, label_terms(label))


def _adding(run: Run, terms: set[bytes]) -> Write | None:
    return inserting(*(SearchTerm(run_id=run.id, term=term) for term in terms), unless_there=True)
