"""Make a run findable by its whole references, as holds, erasures and pasted lists need."""

from audit.statements import inserting, write
from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import Run, SearchTerm


def index_references(run: Run, *references: str) -> None:
    terms = (SearchTerm(run_id=run.id, term=term) for term in set(map(whole, references)))
    write(inserting(*terms, ignore_conflicts=True))
