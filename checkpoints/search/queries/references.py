"""Find runs by whole references: a pasted list of them, or one customer, case or user."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from audit.refusals import Invalid
from checkpoints.content.display.phrases import cut
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.models import Hold, Run, RunTag, SearchTerm
from checkpoints.search.pasted_lists import Pasted, read_pasted
from checkpoints.visibility.masking import masked
from checkpoints.web.keyset import rows_after

MOST_REFERENCES = 1_000
MOST_RUNS = 5_000
_BATCH = 100
_LONGEST_PASTE = 1_000_000
_ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


@dataclass(frozen=True)
class Lookup:
    found: dict[str, list[Run]]
    """By reference, in the order of the list. Each has its runs oldest first."""
    missing: list[str]

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(run for runs in self.found.values() for run in runs))


def look_up_pasted(runs: QuerySet[Run], text: str, *, reveal: bool = False) -> Lookup:
    """Match each reference to a customer, case, `user_id`, run name or run id among `runs`.

    This is for a caller who cannot be shown a table to pick from. `runs` is what the actor may
    see, so a hidden run counts as not found. The caller logs the listing, and any reveal.
    """
    pasted = read_list(text)
    fix = "Paste only the column of references."
    if pasted.is_table and not pasted.column:
        problem = "This has several columns, and no heading such as “Case” tells which to read."
        raise Invalid.field("references", f"{problem} {fix}")
    if short := pasted.short_lines:
        line = cut(mask_text(" ".join(short[0].split())), 60)
        problem = f"The line “{line}” does not reach the column “{pasted.heading}”."
        raise Invalid.field("references", f"{problem} {fix}")
    references = references_in(pasted, runs, reveal=reveal)
    found = runs_by_reference(runs, references, reveal=reveal)
    return Lookup(found, [each for each in references if each not in found])


def read_list(text: str, *, column: str = "", header: int | None = None) -> Pasted:
    if len(text) > _LONGEST_PASTE:
        raise Invalid.field(
            "references", f"This is over the limit of {_LONGEST_PASTE:,} characters."
        )
    return read_pasted(text, column=column, header=header)


def references_in(pasted: Pasted, runs: QuerySet[Run], *, reveal: bool = False) -> list[str]:
    """What to look for. A list with nothing in it, or too much, is refused."""
    references = pasted.references
    # A one-line box turns the line breaks of a paste into spaces.
    if len(references) == 1 and " " in references[0] and not pasted.column:
        words = read_pasted("\n".join(mask_text(references[0]).split())).references
        known = runs_by_reference(runs, [*references, *words[:MOST_REFERENCES]], reveal=reveal)
        if known and references[0] not in known:
            references = words
    if not references:
        raise Invalid.field("references", "Paste at least one reference, such as a case number.")
    if len(references) > MOST_REFERENCES:
        problem = f"This has {len(references):,} references; the limit is {MOST_REFERENCES:,}."
        raise Invalid.field("references", f"{problem} Paste it in parts.")
    return references


def too_many_runs() -> Invalid:
    return Invalid.field("references", f"This finds over {MOST_RUNS:,} runs. Paste it in parts.")


def runs_by_reference(
    runs: QuerySet[Run], references: list[str], *, reveal: bool = False
) -> dict[str, list[Run]]:
    """Each reference's runs, oldest first. One that finds none is left out."""
    ids = {each: named for each in references if (named := id_in(each))}
    terms = {each: whole(each) for each in references}
    filed = SearchTerm.objects.filter(term__in=terms.values()).values("run")
    wanted, by_term, count = set(terms.values()), defaultdict(list), 0
    for run, own in with_references(runs.filter(id__in=filed), reveal=reveal):
        count += not wanted.isdisjoint(own)
        if count > MOST_RUNS:
            raise too_many_runs()
        for term in own:
            by_term[term].append(run)
    by_id = {run.id: [run] for run in runs.filter(id__in=ids.values())}
    found = {
        each: {*by_term[terms[each]], *(by_id.get(ids[each], ()) if each in ids else ())}
        for each in references
    }
    return {
        each: sorted(matches, key=lambda run: run.created_at)
        for each, matches in found.items()
        if matches
    }


def with_references(
    runs: QuerySet[Run], *, before: Run | None = None, reveal: bool = False
) -> Iterator[tuple[Run, set[bytes]]]:
    """The runs, newest first, each with the search terms of the references that it shows.

    A reference that is masked in whole or in part must not find its run, or it could be guessed.
    """
    runs, more = runs.select_related("stream", "origin__stream"), True
    while more:
        last = (before.created_at, before.id) if before else None
        batch, more = rows_after(runs, "-created_at", last, _BATCH)
        references = {run.id: [run.user_id, run.name] for run in batch}
        tags = RunTag.objects.filter(run__in=references, name__in=["customer", "case"])
        for run_id, value in tags.values_list("run", "value"):
            references[run_id].append(value)
        for run in batch:
            shown = (each for each in references[run.id] if reveal or masked(each, run) == each)
            yield run, {*map(whole, shown)}
            before = run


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


def findable_by(runs: QuerySet[Run], typed: str, *, field: str) -> QuerySet[Run]:
    """Without a reveal, a typed reference finds no run that masks it, or it could be guessed.

    The refusal depends on the text alone, so it does not tell whether any run has it.
    """
    if mask_text(typed) != typed:
        problem = "This looks like a card number, an account number or a secret."
        fix = "Only someone who may reveal can use it, with a reason for the reveal."
        raise Invalid.field(field, f"{problem} {fix}")
    return runs.exclude(id__in=[run.id for run in runs_masking(runs, typed)])


def runs_masking(runs: QuerySet[Run], reference: str) -> list[Run]:
    """Those that have this reference, in any spelling, and do not show it."""
    term = whole(reference)
    filed = runs.filter(id__in=SearchTerm.objects.filter(term=term).values("run"))
    return [run for run, shown in with_references(filed) if term not in shown]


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
