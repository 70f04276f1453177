"""The list of runs: its search box, its pages, and what its filters suggest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from checkpoints.content.display.visible_text import visible
from checkpoints.content.masking.masker import Masker
from checkpoints.content.parsing.search_terms import whole
from checkpoints.models import Action, Checkpoint, Job, Review, Run, RunTag, SearchTerm
from checkpoints.search.queries.references import id_in, with_references
from checkpoints.visibility.masking import secrets_among
from checkpoints.web.keyset import rows_after
from tenants.models import Person, Tenant

FILTER_TAGS = ("rule", "model", "version")
PAGE = 50
_RECENT_RUNS = 500
_MOST_SUGGESTIONS = 150


def listed_runs(person: Person, tenant: Tenant) -> QuerySet[Run]:
    """The tenant's runs that the person may see, annotated with what the list shows."""
    runs = Run.objects.visible_to(person).filter(tenant=tenant).with_status_flags()
    last_step = Checkpoint.objects.filter(id=OuterRef("head")).values("label")
    runs = runs.annotate(last_step=Subquery(last_step))
    runs = runs.select_related("agent", "stream", "origin__stream")
    large = ("encrypted_plan", "encrypted_error")
    return runs.defer(*large, *(f"origin__{name}" for name in large))


def exact_matches(runs: QuerySet[Run], text: str, before: Run | None = None) -> Iterator[Run]:
    """Runs that show just this reference, or that this id belongs to, newest first."""
    named = set(runs.filter(id__in=_owners_of(found)) if (found := id_in(text)) else ())
    candidates, term = runs.filter(id__in=exact_candidates(text)), whole(text)
    for run, terms in with_references(candidates, before=before):
        if term in terms or run in named:
            yield run


def exact_candidates(text: str) -> QuerySet[Any]:
    """The ids of the exact matches, and of runs in which this reference is masked."""
    ids = SearchTerm.objects.filter(term=whole(text)).values("run")
    return ids.union(_owners_of(named)) if (named := id_in(text)) else ids


def _owners_of(named: UUID) -> QuerySet[Any]:
    owners = [kind.objects.filter(id=named) for kind in (Checkpoint, Action, Review, Job)]
    return Run.objects.filter(id=named).values("id").union(*(each.values("run") for each in owners))


def as_spelled(runs: QuerySet[Run], name: str, typed: str) -> str:
    """A tag's value as the agents wrote it, for one that was typed in another case."""
    tags = RunTag.objects.filter(name=name, run__in=runs.values("id"))
    if tags.filter(value=typed).exists():
        return typed
    values = tags.values_list("value", flat=True).distinct()
    return next((value for value in values if value.lower() == typed.lower()), typed)


def suggestions(runs: QuerySet[Run]) -> dict[str, list[str]]:
    """The rules, models and versions of recent runs. A tag that no run carries has no entry."""
    recent = runs.order_by("-created_at").values("id")[:_RECENT_RUNS]
    # Filtering on the name here would make the database start from all runs' tags.
    tags = RunTag.objects.filter(run__in=recent).values_list("name", "value").distinct()
    masker = Masker(known=secrets_among(Run.objects.filter(id__in=recent)))
    found: dict[str, list[str]] = {name: [] for name in FILTER_TAGS}
    for name, value in tags[: 40 * _RECENT_RUNS]:
        if name in found and len(found[name]) < _MOST_SUGGESTIONS and _is_plain(value, masker):
            found[name].append(value)
    carried = RunTag.objects.filter(run__in=runs)
    return {
        name: sorted(values)
        for name, values in found.items()
        if values or carried.filter(name=name).exists()
    }


def references_among(runs: Iterable[Run]) -> set[str]:
    """Which of the columns "customer" and "case" a table of these runs needs."""
    return {name for run in runs for name in ("customer", "case") if getattr(run, name)}


def _is_plain(value: str, masker: Masker) -> bool:
    """Whether masking leaves the value unchanged. Only such a value can be suggested."""
    return visible(masker.mask_text(value)) == value


@dataclass(frozen=True)
class Page:
    runs: list[Run]
    has_newer: bool
    has_older: bool


def page_of(
    runs: QuerySet[Run], before: Run | None = None, after: Run | None = None, size: int = PAGE
) -> Page:
    """Newest first. Pages are keyed by a neighbouring run, so new runs do not shift them."""
    if after:
        rows, has_newer = rows_after(runs, "created_at", (after.created_at, after.id), size)
        return Page(rows[::-1], has_newer, True)
    last = (before.created_at, before.id) if before else None
    rows, has_older = rows_after(runs, "-created_at", last, size)
    return Page(rows, before is not None, has_older)
