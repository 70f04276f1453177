"""Make a run findable from the search box, but never by a part of what is masked."""

from collections.abc import Collection

from audit.statements import Write, inserting, write
from checkpoints.content.masking.masker import Masker, mask_text
from checkpoints.content.parsing.search_terms import label_terms, whole
from checkpoints.models import Run, SearchTerm
from checkpoints.visibility.masking import secrets_of


def index_references(run: Run, *references: str) -> None:
    write(_adding(run, {*map(whole, references), *_words(run, references)}))


def indexing_label(run: Run, label: str) -> Write | None:
    return _adding(run, _words(run, [label]))


def unindex_secrets(run: Run, secrets: Collection[str]) -> None:
    """Otherwise a search by prefix could spell out a secret that an earlier label holds."""
    masker = Masker(known=secrets)
    for each in (run, *run.descendants.select_related("stream")):
        # The texts are joined, since masking one long text is far quicker than many short ones.
        texts = "\n".join(_indexed_texts(each))
        if masker.mask_text(texts) != mask_text(texts):
            index_words(each)


def index_words(run: Run) -> None:
    """Rebuild the run's word terms. The terms for whole references stay."""
    run.terms.filter(term__startswith=b"").delete()
    terms = [SearchTerm(run=run, term=term) for term in _words(run, _indexed_texts(run))]
    SearchTerm.objects.bulk_create(terms, batch_size=400, ignore_conflicts=True)


def _indexed_texts(run: Run) -> list[str]:
    labels = run.checkpoints.values_list("label", flat=True).distinct()
    subjects = run.tags.filter(name__in=["customer", "case"]).values_list("value", flat=True)
    return [run.user_id, run.name, *subjects, *labels]


def _words(run: Run, texts: Collection[str]) -> set[bytes]:
    if not any(texts):
        return set()
    masker = Masker(*texts, known=secrets_of(run))
    return {term for text in texts for term in label_terms(masker.mask_text(text))}


def _adding(run: Run, terms: set[bytes]) -> Write | None:
    return inserting(
        *(SearchTerm(run_id=run.id, term=term) for term in terms), ignore_conflicts=True
    )
