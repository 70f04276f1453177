"""The first page of a search among 100,000 chats, beside a chat's page, on both databases.

`copied_chats` says how they are filled.
"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks.cluster import REVIEWERS, TENANT, signed_in
from benchmarks.speed.bench import Bench
from benchmarks.speed.databases import new_database
from benchmarks.speed.figures import Figure, interleaved

_PAGE = 50
# By its kind, what a search is called, and how many results its first page must have.
_KINDS = {
    "rare word": ("a rare word", 1),
    "common word": ("a common word", _PAGE),
    "phrase": ("a phrase of common words", _PAGE),
    "absent": ("a phrase of common words that is in no run", 0),
}


def measure(bench: Bench) -> Iterator[Figure]:
    if not (folder := os.environ.get("WAYPOST_TEST_DATA")):
        print("Searches are not measured without WAYPOST_TEST_DATA.", file=sys.stderr)
        return
    cluster, runs = bench.cluster, bench.sized(100_000, 600)
    path = str(Path(folder, "tau-airline", "runs.json").resolve())
    fill = ("benchmarks.speed.copied_chats", f"fill({path!r}, {bench.sized(50, 8)}, {runs})")
    embedded = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    embedded["WAYPOST_DATA_DIR"] = str(cluster.folder / "embedded-chats")
    with new_database(cluster, "chats") as database:
        sites = {"PostgreSQL": database.variables, "SQLite": embedded}
        with ThreadPoolExecutor() as pool:
            filled = list(pool.map(lambda each: cluster.inside(*fill, **each), sites.values()))
        database.settle()
        for (name, variables), each in zip(sites.items(), filled, strict=True):
            yield from _figures(bench, name, variables, each, runs)


def _figures(
    bench: Bench, name: str, variables: dict[str, str], filled: Any, runs: int
) -> Iterator[Figure]:
    with (
        bench.cluster.fresh_web(f"chats-on-{name}", 1, **variables) as (_, port),
        closing(signed_in(REVIEWERS[0], port)) as reviewer,
    ):
        works = {
            kind: partial(_search, reviewer, filled["searches"][kind], found)
            for kind, (_, found) in _KINDS.items()
        }
        works["page"] = partial(_open, reviewer, filled["originals"])
        # A new node has yet to load its templates and open its connections.
        interleaved(works, 1)
        taken = interleaved(works, bench.sized(10, 1))
    for kind, (words, _) in _KINDS.items():
        work = f"Search {runs:,} chats on {name} for {words}"
        yield Figure(work, taken[kind], "a chat's page", taken["page"], at_most=8)
    index, rest = ([filled[part] / len(filled["originals"]) / 1000] for part in ("index", "rest"))
    work = f"A chat's search index on {name}"
    yield Figure(work, index, "the rest of it", rest, unit="KB", at_most=0.2, is_share=True)


def _search(reviewer: httpx.Client, texts: list[str], found: int, number: int) -> None:
    body = {"text": texts[number % len(texts)], "limit": _PAGE}
    page = reviewer.post(f"/api/v1/tenants/{TENANT}/searches", json=body).raise_for_status().json()
    counts = len(page["results"]), page["unindexed"]
    assert counts == (found, 0), (body, counts)
    assert bool(page["cursor"]) == (found == _PAGE), body
    assert all(each["snippets"] for each in page["results"])


def _open(reviewer: httpx.Client, ids: list[str], number: int) -> None:
    page = reviewer.get(f"/runs/{ids[number % len(ids)]}/").raise_for_status()
    assert 'id="turn-2"' in page.text
