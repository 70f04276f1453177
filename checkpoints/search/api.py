from typing import Annotated, Any, Required, TypedDict, Unpack
from uuid import UUID

from django.conf import settings

from checkpoints.content.search.passages import Place
from checkpoints.models import Checkpoint, Run
from checkpoints.runs.api.runs import RunFilters
from checkpoints.runs.queries.filters import filter_runs
from checkpoints.search.services.searching import SAID_BY, Match, Search, Snippet
from checkpoints.web.api.answers import Answer
from checkpoints.web.api.endpoint import Endpoint, route
from checkpoints.web.api.parameters import Limits, OneOf
from tenants.access import find_tenant

_DEFAULT_LIMIT = 50


class SearchBody(RunFilters, total=False):
    text: Required[Annotated[str, 'Words, identifiers and "phrases", all of which a run must hold']]
    said_by: Annotated[str, OneOf(SAID_BY)]
    cursor: Annotated[str, "From the last answer"]
    limit: Annotated[int, Limits(1, 200)]
    reveal_reason: Annotated[str, "Also finds and shows masked values, which is logged"]


class SnippetData(TypedDict):
    text: str
    marks: list[list[int]]
    said_by: str | None
    where: str
    url: str
    checkpoint_id: UUID | None
    action_id: UUID | None


class SearchResultData(TypedDict):
    run_id: UUID
    snippets: list[SnippetData]


class SearchData(TypedDict):
    results: list[SearchResultData]
    cursor: str | None
    unindexed: int
    unreadable: list[UUID]


class Searches(Endpoint):
    @route(body="NewSearch", answers={200: SearchData}, only_reads=True)
    def post(self, slug: str, **body: Unpack[SearchBody]) -> Answer:
        """Find runs by what was said and done in them, newest first

        Ask again with `cursor` until it is null. `unindexed` counts the runs that hold something
        which cannot be found yet. `unreadable` names some that are damaged or failed to be indexed.
        """
        filters: dict[str, Any] = dict(body)
        text, cursor = filters.pop("text"), filters.pop("cursor", "")
        limit = filters.pop("limit", _DEFAULT_LIMIT)
        options = {name: filters.pop(name, "") for name in ("said_by", "reveal_reason")}
        tenant = find_tenant(self.actor, slug)
        reveal = bool(options["reveal_reason"].strip())
        runs = filter_runs(Run.objects.filter(tenant=tenant), self.actor, reveal=reveal, **filters)
        search = Search(tenant, runs, actor=self.actor, **options)
        page = search.page(text, cursor=cursor, limit=limit)
        return Answer(
            SearchData(
                results=_results(page.matches),
                cursor=page.cursor,
                unindexed=search.unindexed(),
                unreadable=search.unreadable(),
            )
        )


def _results(matches: list[Match]) -> list[SearchResultData]:
    seqs = {snippet.seq for match in matches for snippet in match.snippets}
    saved = Checkpoint.objects.filter(run__in=[match.run for match in matches], seq__in=seqs)
    ids = {(run_id, seq): id_ for run_id, seq, id_ in saved.values_list("run", "seq", "id")}

    def data(run: Run, snippet: Snippet) -> SnippetData:
        is_action = snippet.place == Place.ACTION
        return SnippetData(
            text=snippet.text,
            marks=[[*span] for span in snippet.spans],
            said_by=snippet.said_by or None,
            where=snippet.where,
            url=settings.WAYPOST_URL + snippet.url,
            checkpoint_id=None if is_action else ids.get((run.id, snippet.seq or 0)),
            action_id=UUID(snippet.key) if is_action else None,
        )

    return [
        SearchResultData(run_id=each.run.id, snippets=[data(each.run, s) for s in each.snippets])
        for each in matches
    ]
