"""What the Runs page and a pasted list share: asking for masked values, and showing results."""

from collections.abc import Iterable, Iterator

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest

from checkpoints.models import Run
from checkpoints.search.queries import selections
from checkpoints.search.services.searching import Match, Search
from checkpoints.visibility.masking import masked

COLUMNS = (
    *("Run", "Customer", "Case", "User", "Agent", "Status", "Last step", "Checkpoints"),
    *("Started", "Ended", "Card data", "Restricted", "Fork", "Run id"),
)
MATCH_COLUMNS = ("Said by", "Where", "Text around the match", "Link")


def reason_field() -> forms.CharField:
    return forms.CharField(
        required=False,
        max_length=300,
        label="Reason for searching masked values",
        help_text="With a reason, card numbers, account numbers and secrets are searched too. It "
        "goes on the record of each run that is found.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )


def progress_of(search: Search, runs: QuerySet[Run]) -> dict[str, object]:
    """For `search/unindexed.html`."""
    if not (unindexed := search.unindexed()):
        return {}
    total = runs.count()
    return {
        "unindexed": unindexed,
        "indexed": total - unindexed,
        "total": total,
        "unreadable": search.unreadable(),
    }


def to_select(matches: Iterable[Match]) -> Iterator[selections.Match]:
    return (selections.Match(match.run.id, match.seq) for match in matches)


def cells_of(run: Run) -> list[object]:
    """In the order of `COLUMNS`, for a run from `search.listed_runs`."""
    flags = (run.holds_card_data, run.restricted, run.origin_id)
    return [
        *(run.name, run.customer, run.case, run.user_id, run.agent.name, run.shown_status),
        *(masked(vars(run)["last_step"] or "", run), run.head_seq),
        *(run.created_at, run.ended_at),
        *("yes" if flag else "no" for flag in flags),
        run.id,
    ]


def cells_of_match(request: HttpRequest, match: Match) -> list[object]:
    """In the order of `COLUMNS` and `MATCH_COLUMNS`, which tell of the first match."""
    cells, address = ["", "Reference", ""], match.run.get_absolute_url()
    if match.snippets:
        first = match.snippets[0]
        cells, address = [first.said_by, first.where, masked(first.text, match.run)], first.url
    return [*cells_of(match.run), *cells, request.build_absolute_uri(address)]
