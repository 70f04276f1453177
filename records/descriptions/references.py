"""What a typed reference finds, what else it might have meant, and what comes with its runs."""

from collections.abc import Iterator

from django.db.models import QuerySet

from checkpoints.content.display.descriptions import Point
from checkpoints.content.display.phrases import count
from checkpoints.content.masking.masker import mask_text
from checkpoints.content.parsing.search_terms import fold, whole
from checkpoints.models import Hold, Run, RunTag, SearchTerm
from checkpoints.search.queries.references import filed_under, id_in, noun_of, runs_masking
from records.descriptions.words import Quoter, agreeing
from records.queries.holds import filings_by_run


def named_by(scope: str, reference: str, runs: QuerySet[Run]) -> QuerySet[Run]:
    """The runs that the reference names itself, without the rest of their families."""
    if scope == Hold.Scope.RUN:
        return runs.filter(id=reference)
    return filed_under(runs, scope, reference)


def naming(scope: str, reference: str, runs: QuerySet[Run], quote: Quoter) -> str:
    """Such as "the case “FR-1”"."""
    if scope != Hold.Scope.RUN:
        return f"the {noun_of(scope)} {quote(reference)}"
    for run in named_by(scope, reference, runs):
        return f"the {'fork' if run.origin_id else 'run'} {quote(run.name)}"
    return "one run"


def spelling_points(
    scope: str, typed: str, reference: str, runs: QuerySet[Run], quote: Quoter
) -> Iterator[Point]:
    """`reference` is what `typed` was taken to mean, and `runs` are those that it found."""
    if scope == Hold.Scope.USER:
        if typed.strip() != reference.strip():
            text = f"No user is spelled {quote(typed)}, so this is for {quote(reference)}."
            yield Point("spelling", 1, text, is_warning=True)
        return
    tags = RunTag.objects.filter(run__in=runs.values("id")).values_list("name", "value").distinct()
    spellings = {value for name, value in tags if name == scope and fold(value) == fold(reference)}
    if others := sorted(spellings - {reference}):
        who = "Some runs" if reference in spellings else "Runs"
        text = f"{who} spell it {quote(*others)}. That is the same {noun_of(scope)}."
        yield Point("spelling", len(others), text)


def mix_up_points(
    among: QuerySet[Run], scope: str, reference: str, covered: QuerySet[Run], *, verb: str
) -> Iterator[Point]:
    """The runs that are not covered, but have this reference as something else, or nearly."""
    among = among.exclude(id__in=covered.values("id"))
    wanted = {fold(reference), fold(reference).replace(" ", "")}
    runs = [run for each in wanted for run in _showing(among, each)]
    quote = Quoter(Run.objects.filter(id__in=[run.id for run in runs]))
    for filing in filings_by_run(runs):
        if fold(filing.reference) not in wanted:
            continue
        noun, number = noun_of(filing.scope), len(filing.run_ids)
        if filing.is_of(scope, reference):
            # Only an erasure for one agent, or as of an earlier preview, leaves these out.
            continue
        if filing.scope == scope:
            what = f"{quote(filing.reference)} is another {noun}"
        elif covered.exists():
            what = f"{quote(filing.reference)} is also a {noun}"
        else:
            what = f"{quote(filing.reference)} is a {noun}, not a {noun_of(scope)}"
        fix = f"To {verb} {agreeing(number, 'it', 'them')}, name that {noun}."
        missed = f"with {count(number, 'run')} that this does not {verb}"
        yield Point("mix_up", number, f"{what}, {missed}. {fix}", is_warning=True)
    named = {run.id for run in runs if fold(run.name) in wanted}
    if run_id := id_in(reference):
        named |= set(among.filter(id=run_id).values_list("id", flat=True))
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
    runs: QuerySet[Run], named: QuerySet[Run], quote: Quoter, *, done: str
) -> Iterator[Point]:
    """The originals and forks among `runs` that come along with the `named` ones."""
    found = runs.filter(replay=None).exclude(id__in=named.values("id"))
    others = sorted(found, key=lambda run: run.created_at)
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
    if replayed := runs.exclude(replay=None).count():
        text = (
            f"A replay made {replayed:,} of these runs as {agreeing(replayed, 'a fork', 'forks')}."
        )
        yield Point("replay_forks", replayed, text)
