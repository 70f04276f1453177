"""What a typed reference finds, what else it might have meant, and what comes with its runs."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from checkpoints.content.display.descriptions import Point
from checkpoints.content.display.phrases import count
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.models import Hold, Run, SearchTerm
from checkpoints.search.queries.references import id_in, noun_of, runs_masking
from records.descriptions.words import Quoter, agreeing
from records.queries.holds import Filing, filings_by_run


def spelling_points(
    scope: str, typed: str, reference: str, filings: Collection[Filing], quote: Quoter
) -> Iterator[Point]:
    """`reference` is what `typed` was taken to mean, and `filings` are those of the runs found."""
    if scope == Hold.Scope.USER:
        if typed.strip() != reference.strip():
            text = f"No user is spelled {quote(typed)}, so this is for {quote(reference)}."
            yield Point("spelling", 1, text, is_warning=True)
        return
    for filing in filings:
        if filing.is_of(scope, reference) and (others := sorted(filing.spellings - {reference})):
            text = f"Runs spell it {quote(*others)}. That is the same {noun_of(scope)}."
            yield Point("spelling", len(others), text)


def mix_up_points(
    among: QuerySet[Run], scope: str, reference: str, covered: Collection[Run], *, verb: str
) -> Iterator[Point]:
    """The runs that are not covered, but have this reference as something else, or nearly."""
    covered_ids, unspaced = {run.id for run in covered}, fold(reference).replace(" ", "")
    wanted = {fold(reference), unspaced}
    runs = [run for each in wanted for run in _showing(among, each) if run.id not in covered_ids]
    quote = Quoter(runs)
    for filing in filings_by_run(runs):
        if fold(filing.reference) not in wanted:
            continue
        noun, number = noun_of(filing.scope), len(filing.run_ids)
        if filing.is_of(scope, reference):
            # Only an erasure for one agent, or as of an earlier preview, leaves these out.
            continue
        if filing.scope == scope:
            what = f"{quote(filing.reference)} is another {noun}"
        elif covered:
            what = f"{quote(filing.reference)} is also a {noun}"
        else:
            what = f"{quote(filing.reference)} is a {noun}, not a {noun_of(scope)}"
        fix = f"To {verb} {agreeing(number, 'it', 'them')}, name that {noun}."
        missed = f"with {count(number, 'run')} that this does not {verb}"
        yield Point("mix_up", number, f"{what}, {missed}. {fix}", is_warning=True)
    named = {run.id for run in runs if fold(run.name) in wanted}
    if run_id := id_in(reference):
        named |= set(among.filter(id=run_id).values_list("id", flat=True)) - covered_ids
    if named:
        text = (
            f"This is the name or id of {count(len(named), 'run')} that this does not {verb}. "
            f"To {verb} a run, open its page."
        )
        yield Point("mix_up", len(named), text, is_warning=True)


def _showing(among: QuerySet[Run], reference: str) -> list[Run]:
    """A run that masks the reference is left out, or a hint would confirm a guess."""
    if mask_text(reference) != reference:
        return []
    having = among.filter(id__in=SearchTerm.objects.filter(term=whole(reference)).values("run"))
    return list(having.exclude(id__in=[run.id for run in runs_masking(having, reference)]))


def family_points(
    runs: Collection[Run], named: Collection[object], quote: Quoter, *, done: str
) -> Iterator[Point]:
    """The originals and forks among `runs` that come along with those whose ids are `named`."""
    others = [run for run in runs if run.id not in named and not run.replay_id]
    if originals := [run.name for run in others if not run.origin_id]:
        subject = agreeing(len(originals), "The original run", "The original runs")
        text = (
            f"{subject} {quote(*originals)} {agreeing(len(originals), 'is', 'are')} {done} too, "
            f"since a fork is only ever {done} with the run that it was made from."
        )
        yield Point("originals", len(originals), text, is_warning=True)
    if forks := [run.name for run in others if run.origin_id]:
        subject = agreeing(len(forks), "The fork", "The forks")
        text = f"{subject} {quote(*forks)} {agreeing(len(forks), 'is', 'are')} {done} too."
        yield Point("forks", len(forks), text)
    if replayed := sum(bool(run.replay_id) for run in runs):
        text = (
            f"A replay made {replayed:,} of these runs as {agreeing(replayed, 'a fork', 'forks')}."
        )
        yield Point("replay_forks", replayed, text)


def named_ids(
    scope: str, reference: str, runs: Collection[Run], filings: Collection[Filing]
) -> set[object]:
    """The runs that the reference names itself, without the rest of their families."""
    if scope == Hold.Scope.RUN:
        return {run.id for run in runs if str(run.id) == reference}
    return {each for filing in filings if filing.is_of(scope, reference) for each in filing.run_ids}


def naming(scope: str, reference: str, runs: Collection[Run], quote: Quoter) -> str:
    """Such as "the case “FR-1”"."""
    if scope != Hold.Scope.RUN:
        return f"the {noun_of(scope)} {quote(reference)}"
    for run in runs:
        if str(run.id) == reference:
            return f"the {'fork' if run.origin_id else 'run'} {quote(run.name)}"
    return "one run"
