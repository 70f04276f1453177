"""Find runs by whole references: a pasted list of them, or one customer, case or user."""

import re
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from audit.refusals import Invalid
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.models import Hold, Run, RunTag, SearchTerm
from checkpoints.search.pasted_lists import read_pasted

MOST_REFERENCES = 1_000
MOST_RUNS = 5_000
_LONGEST_PASTE = 1_000_000
_ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


@dataclass(frozen=True)
class Lookup:
    found: dict[str, list[Run]]
    """By reference, in the order of the list. Each has its runs oldest first."""
    missing: list[str]
    column: str

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(run for runs in self.found.values() for run in runs))


def look_up_pasted(runs: QuerySet[Run], pasted: str, *, field: str = "references") -> Lookup:
    """Match each reference to a customer, case, `user_id`, run name or run id among `runs`.

    `runs` is what the actor may see, so a hidden run counts as not found. The caller logs the
    listing. A list that cannot be used is refused as `Invalid`, under `field`.
    """
    if len(pasted) > _LONGEST_PASTE:
        raise Invalid.field(field, f"This is over the limit of {_LONGEST_PASTE:,} characters.")
    try:
        references, column = read_pasted(pasted)
    except ValueError as error:
        raise Invalid.field(field, str(error)) from None
    if not references:
        raise Invalid.field(field, "Paste at least one reference, such as a case number.")
    found = _find(runs, references, field)
    # A one-line box turns the line breaks of a paste into spaces.
    if not found and len(references) == 1 and " " in references[0]:
        words, heading = read_pasted("\n".join(references[0].split()))
        if by_word := _find(runs, words, field):
            references, column, found = words, column or heading, by_word
    return Lookup(found, [each for each in references if each not in found], column)


def _find(runs: QuerySet[Run], references: list[str], field: str) -> dict[str, list[Run]]:
    if len(references) > MOST_REFERENCES:
        problem = f"This has {len(references):,} references; the limit is {MOST_REFERENCES:,}."
        raise Invalid.field(field, f"{problem} Paste it in parts.")
    terms = SearchTerm.objects.filter(term__in=[whole(each) for each in references])
    ids = {each: named for each in references if (named := id_in(each))}
    wanted = list(runs.filter(id__in=terms.values("run"))[: MOST_RUNS + 1])
    if len(wanted) > MOST_RUNS:
        raise Invalid.field(field, f"This finds over {MOST_RUNS:,} runs. Paste it in parts.")
    by_id = {run.id: run for run in [*wanted, *runs.filter(id__in=ids.values())]}
    by_term: dict[bytes, set[UUID | None]] = defaultdict(set)
    for term, run_id in terms.values_list("term", "run"):
        by_term[bytes(term)].add(run_id)
    found = {}
    for reference in references:
        matches = [
            by_id[id_] for id_ in by_id.keys() & {*by_term[whole(reference)], ids.get(reference)}
        ]
        if matches:
            found[reference] = sorted(matches, key=lambda run: run.created_at)
    return found


def id_in(text: str) -> UUID | None:
    """The UUID in the text, which may be a bare id or a pasted URL."""
    found = _ID.search(fold(text))
    return UUID(found[0]) if found else None


def noun_of(name: str) -> str:
    """What pages call a "case", a "customer" or a "user_id"."""
    return str(Hold.Scope(name).label)


def references_of(run: Run, name: str) -> list[str]:
    """Its customers, cases or one user. The list only grows, so URLs can use a position in it."""
    if name == Hold.Scope.USER:
        return [run.user_id]
    return [tag.value for tag in run.tags.filter(name=name).order_by("id")[:200]]


def filed_under(runs: QuerySet[Run], name: str, reference: str) -> QuerySet[Run]:
    """The runs with this customer or case, however each agent spelled it, or this exact user."""
    if name == Hold.Scope.USER:
        return runs.filter(user_id=reference)
    candidates = SearchTerm.objects.filter(term=whole(reference)).values("run")
    tags = RunTag.objects.filter(run__in=candidates, name=name)
    values = tags.values_list("value", flat=True).distinct()
    spellings = [value for value in values if fold(value) == fold(reference)]
    return runs.filter(id__in=tags.filter(value__in=spellings).values("run"))


def reference_meant(runs: QuerySet[Run], name: str, typed: str, *, field: str) -> str:
    """Users who differ only in case are different users, so only a lone near match is taken."""
    if name != Hold.Scope.USER:
        return typed.strip()
    near = runs.filter(id__in=SearchTerm.objects.filter(term=whole(typed)).values("run"))
    found = near.values_list("user_id", flat=True).distinct()
    spellings = {each for each in found if fold(each) == fold(typed)}
    meant = [each for each in (typed, typed.strip()) if each in spellings][:1] or list(spellings)
    if len(meant) > 1:
        message = f"{len(meant)} users differ from this only in case or spacing. Type one exactly."
        raise Invalid.field(field, message)
    return meant[0] if meant else typed.strip()
